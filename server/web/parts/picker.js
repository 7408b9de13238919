// Finding a class among thousands, by the server's search.

import { pause } from "../api.js";
import { fill, h } from "../dom.js";
import { count, NONE_OF_THESE, quoted } from "../words.js";
import { modal } from "./dialogs.js";
import { icon } from "./icons.js";

const SHOWN = 8;
const TYPING_SECONDS = 0.12;
let lists = 0;

/** Calls `search(text, signal)` when typing pauses, and aborts the call before. */
export function whileTyping(input, search, onError) {
  let latest = new AbortController();
  input.addEventListener("input", async () => {
    latest.abort();
    const { signal } = (latest = new AbortController());
    await pause(TYPING_SECONDS);
    if (!signal.aborted) search(input.value.trim(), signal).catch((error) => signal.aborted || onError?.(error));
  });
}

/** A text input for a label, and the list that suggests existing ones. `exists` says if there are any to ask for. */
export function labelInput(api, exists, properties) {
  const suggestions = h("datalist", { id: `labels-${++lists}` });
  const input = h("input", { required: true, maxLength: 200, autocomplete: "off", pattern: ".*\\S.*", ...properties });
  input.setAttribute("list", suggestions.id);
  whileTyping(input, async (search, signal) => {
    const found = search && exists() ? await api.get("/v1/classes", { query: { search, limit: SHOWN }, signal }) : null;
    fill(
      suggestions,
      found?.classes.map(({ label }) => new Option(label)),
    );
  });
  return [input, suggestions];
}

/** Resolves to a class, to { label } for a new one if `fresh`, to NONE_OF_THESE if `none`, or to null. */
export function pickClass({ api, photos, title, except, fresh = false, none = false }) {
  return modal(title, (close) => {
    const prompt = fresh ? "Search, or name a new class" : "Search the classes";
    const input = h("input", { type: "search", maxLength: 200, placeholder: prompt, "aria-label": prompt });
    const choices = h(".choices");
    const choice = (value, picture, text, note) =>
      h("button", { type: "button", onclick: () => close(value) }, picture, h("span", {}, text), h("small", {}, note));
    const symbol = (name) => h("span.thumbnail", {}, icon(name));
    const failed = (error) => fill(choices, h("p.problem", { role: "alert" }, error.message));

    async function search(text, signal) {
      const find = async (query) => (await api.get("/v1/classes", { query, signal })).classes;
      const [[exact], partly] = await Promise.all([
        text ? find({ label: text }) : [],
        find({ search: text, limit: SHOWN }),
      ]);
      const found = [exact, ...partly.filter(({ id }) => id !== exact?.id)].filter(
        (each) => each && each.id !== except,
      );
      fill(
        choices,
        fresh && text && !exact && choice({ label: text }, symbol("plus"), `New class ${quoted(text)}`),
        found.map((each) => choice(each, photos.example(each.cover), each.label, count(each.examples, "example"))),
        none && choice(NONE_OF_THESE, symbol("none"), "None of these"),
      );
      if (!choices.firstChild) choices.append(h("p", {}, "No other class matches."));
    }

    // Enter waits for the search of what was typed, so it never takes a choice left from earlier letters.
    function onsubmit(event) {
      event.preventDefault();
      const first = () => choices.querySelector("button");
      const takeFirst = () => (first()?.textContent === "None of these" ? first().focus() : first()?.click());
      if (input.value.trim()) search(input.value.trim()).then(takeFirst, failed);
    }

    function onkeydown(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const stops = [input, ...choices.querySelectorAll("button")];
      stops[stops.indexOf(document.activeElement) + step]?.focus();
    }

    const opening = new AbortController();
    input.oninput = () => opening.abort();
    search("", opening.signal).catch((error) => opening.signal.aborted || failed(error));
    whileTyping(input, search, failed);
    const cancel = h("button", { type: "button", onclick: () => close(null) }, "Cancel");
    return h("form.stack", { onsubmit, onkeydown }, input, choices, h(".row.end", {}, cancel));
  });
}
