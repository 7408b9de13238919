// Buttons, fields and the other small pieces that every view is made of.

import { run } from "../actions.js";
import { h } from "../dom.js";
import { refresh } from "../state.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";

let fields = 0;

/**
 * `kind` names classes of controls.css, such as "small.danger". A bare button shows its icon alone.
 * `anytime` is for an action that changes nothing on the server.
 */
export function button(text, action, { kind = "plain", icon: symbol, anytime = false, ...properties } = {}) {
  const named = kind === "bare" && { "aria-label": text, title: text };
  // A double click's second half could land on the row that has moved up meanwhile.
  const onclick = (event) => (anytime || event.detail < 2) && run(element, action, { anytime });
  const content = [symbol && icon(symbol), !named && h("span", {}, text)];
  const element = h(`button.${kind}`, { type: "button", onclick, ...named, ...properties }, content);
  return element;
}

export function copyButton(source) {
  async function copy() {
    getSelection().selectAllChildren(source);
    await navigator.clipboard?.writeText(source.textContent);
    notify(navigator.clipboard ? "Copied." : "It is selected, ready to copy.");
  }
  return button("Copy", copy, { kind: "small.last", anytime: true });
}

export const refreshButton = () => button("Refresh", refresh, { icon: "refresh", kind: "bare" });

export const backLink = (href, text) => h("a.back", { href }, icon("back"), text);

/** A row of a list of things to do. */
export function entry(title, text, ...buttons) {
  return h(".row.apart", {}, h("", {}, h("h2", {}, title), h("small", {}, text)), h(".row", {}, buttons));
}

/** A form that runs `action` when `submit`, which is among its children, is pressed. */
export function form(selector, submit, action, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    run(submit, action);
  };
  return h(`form${selector}`, { onsubmit }, children);
}

export function field(title, input, hint) {
  const [label, note] = described(title, input, hint);
  return h(".field", {}, label, input, note);
}

export function toggle(title, checkbox, hint) {
  return h(".toggle", {}, checkbox, described(title, checkbox, hint));
}

function described(title, input, hint) {
  input.id = `field-${++fields}`;
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  return [h("label", { htmlFor: input.id }, title), hint && h("small", { id: `${input.id}-hint` }, hint)];
}

export function heading(title, subtitle, ...actions) {
  return h(".heading", {}, h("", {}, h("h1", {}, title), h("p", {}, subtitle)), h(".row", {}, actions));
}

/** What stands where there is nothing to show yet. */
export function blank(symbol, title, text, ...actions) {
  return h(".blank", {}, icon(symbol), h("h2", {}, title), h("p", {}, text), h(".row", {}, actions));
}

export const figure = (value, meaning) => h(".card", {}, h("strong", {}, value), h("small", {}, meaning));

export function bar(share) {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span.bar", { "aria-hidden": "true" }, filled);
}

export function metadataList(fields) {
  const pair = ([name, value]) =>
    h("", {}, h("dt", {}, name), h("dd", {}, typeof value === "string" ? value : JSON.stringify(value)));
  const entries = Object.entries(fields ?? {});
  return entries.length > 0 && h("dl.metadata", {}, entries.map(pair));
}
