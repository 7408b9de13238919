// One class: its label, its metadata and its examples.

import { parse } from "../api.js";
import { h } from "../dom.js";
import { button, field, heading, metadataList } from "../parts/controls.js";
import { ask, confirm } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { notify } from "../parts/notices.js";
import { pager } from "../parts/paging.js";
import { pickClass } from "../parts/picker.js";
import { ticked, tile } from "../parts/selection.js";
import { json, python, snippets } from "../parts/snippets.js";
import { thumbnails } from "../parts/thumbnails.js";
import { go } from "../route.js";
import { count, NONE_OF_THESE, number, quoted } from "../words.js";

const PAGE = 120;

export async function classView({ api, collection, parameters, link, signal }) {
  const id = parameters.get("id") ?? "";
  const path = `/v1/classes/${encodeURIComponent(id)}`;
  const ordinary = id !== NONE_OF_THESE.id;
  const shown = ordinary ? await api.get(path) : { ...NONE_OF_THESE, examples: collection?.none_of_these ?? 0 };
  const photos = thumbnails(api, collection, signal);
  const leave = () => go(link("classes"));

  async function rename() {
    const label = h("input", { value: shown.label, required: true, maxLength: 200, onfocus: () => label.select() });
    const submit = () => api.patch(path, { json: { label: label.value } });
    if (await ask({ title: "Rename the class", body: [field("Label", label)], verb: "Rename", submit })) go();
  }

  async function editMetadata() {
    const value = Object.keys(shown.metadata).length ? JSON.stringify(shown.metadata, null, 2) : "";
    const text = h("textarea", { value, rows: 8, spellcheck: false, placeholder: '{"sku": "A-1042", "price": 2.49}' });
    const body = [field("Metadata", text, "A JSON object. It comes back with every answer that names this class.")];
    const submit = () => api.patch(path, { json: { metadata: jsonObject(text.value) } });
    if (await ask({ title: "Edit the metadata", body, verb: "Save", submit })) go();
  }

  async function merge() {
    const into = await pickClass({ api, photos, title: `Merge ${quoted(shown.label)} into`, except: id });
    if (into && (await confirmMerge(api, shown, into))) go(link("class", { id: into.id }));
  }

  async function erase() {
    const consequence = `Its ${count(shown.examples, "example")} will be deleted with it. This cannot be undone.`;
    if (!(await confirm(`Delete ${quoted(shown.label)}?`, consequence, "Delete", () => api.delete(path)))) return;
    notify(`Deleted ${quoted(shown.label)}.`);
    leave();
  }

  const actions = [
    h("a.button", { href: link("teach", { label: shown.label }) }, icon("plus"), "Add photos"),
    button("Rename", rename),
    button("Metadata", editMetadata),
    button("Merge", merge),
    button("Delete", erase, { kind: "danger" }),
  ];
  const about = count(shown.examples, "example") + (ordinary ? "" : ". Photos like these are answered as unknown.");
  return [
    h("a.back", { href: link("classes") }, icon("back"), "All classes"),
    heading(ordinary ? shown.label : "None of these", about, ordinary && actions),
    metadataList(shown.metadata),
    await examples({ api, photos, shown, signal, leave }).catch(withheld),
    snippets(api, (curl) => calls(curl, shown, path, ordinary)).element,
  ];
}

export function confirmMerge(api, source, into) {
  const consequence = `Its examples move to ${quoted(into.label)}, and the class ${quoted(source.label)} is deleted.`;
  const submit = () => api.post(`/v1/classes/${source.id}/merge`, { json: { into: into.id } });
  return confirm(`Merge ${quoted(source.label)} into ${quoted(into.label)}?`, consequence, "Merge", submit);
}

async function examples({ api, photos, shown, signal, leave }) {
  const grid = h(".tiles", { onchange: tally });
  const status = h("p", { role: "status" });
  const all = button("Select all", toggleAll, { kind: "small" });
  const actions = [button("Move", move, { kind: "small" }), button("Remove", remove, { kind: "small.danger" })];
  const emptied = () => ticked(grid).length === shown.examples;
  const lastWords = () =>
    emptied() && shown.id !== NONE_OF_THESE.id
      ? ` That leaves ${quoted(shown.label)} empty, so the class is deleted.`
      : "";

  function tally() {
    const { length } = ticked(grid);
    status.textContent = length ? `${number(length)} selected` : "Select examples to move or remove them.";
    all.lastChild.textContent = length ? "Select none" : "Select all";
    for (const action of actions) action.disabled = !length;
  }

  function toggleAll() {
    const checked = !ticked(grid).length;
    for (const box of grid.querySelectorAll("input")) box.checked = checked;
    tally();
  }

  async function applyToTicked(change, outcome) {
    const [boxes, last] = [ticked(grid), emptied()];
    let done = 0;
    try {
      for (const box of boxes) {
        status.textContent = `${number(done)} of ${number(boxes.length)} done`;
        await change(`/v1/examples/${box.value}`);
        done++;
      }
    } finally {
      if (done) notify(outcome(count(done, "example")));
      if (!signal.aborted) (last && done === boxes.length ? leave : go)();
    }
  }

  async function move() {
    const title = `Move ${count(ticked(grid).length, "example")} to`;
    const target = await pickClass({ api, photos, title, except: shown.id, none: shown.id !== NONE_OF_THESE.id });
    if (!target || (lastWords() && !(await confirm(`${title} ${quoted(target.label)}?`, lastWords().trim(), "Move"))))
      return;
    const change = (path) => api.patch(path, { json: { class_id: target.id } });
    await applyToTicked(change, (moved) => `Moved ${moved} to ${quoted(target.label)}.`);
  }

  async function remove() {
    const title = `Remove ${count(ticked(grid).length, "example")}?`;
    if (await confirm(title, `This cannot be undone.${lastWords()}`, "Remove")) {
      await applyToTicked(api.delete, (removed) => `Removed ${removed}.`);
    }
  }

  async function load(cursor) {
    const page = await api.get("/v1/examples", { query: { class_id: shown.id, limit: PAGE, cursor }, signal });
    return [page.examples.map((example) => tile(example, photos.example(example.id, example.box))), page.next_cursor];
  }

  const more = await pager(grid, load, signal);
  tally();
  return h(
    "section.card.stack",
    { "aria-label": "Examples" },
    h(".row.apart.toolbar", {}, status, h(".row", {}, all, actions)),
    grid,
    more,
  );
}

function withheld(error) {
  if (error.code !== "forbidden") throw error;
  return h("p.card", {}, `The examples are not shown. ${error.message}`);
}

function jsonObject(text) {
  let value;
  try {
    value = parse(text.trim() || "{}");
  } catch (error) {
    throw new Error(`That is not JSON. ${error.message}`);
  }
  if (JSON.stringify(value)[0] !== "{") throw new Error('Metadata is an object in braces, such as {"sku": "A-1042"}.');
  return value;
}

function calls(curl, { id, label }, path, ordinary) {
  const lines = {
    curl: [curl("/v1/examples", { class_id: id })],
    python: [`examples = client.examples(${python(id)})`],
  };
  if (ordinary) {
    lines.curl.push(curl(path, {}, "-X PATCH", json({ label })));
    lines.python.push(`client.update_class(${python(id)}, label=${python(label)})`);
  }
  return lines;
}
