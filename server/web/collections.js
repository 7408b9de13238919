// Which collections there are, and switching, creating and importing them.

import { connect, request } from "./api.js";
import { fill, h } from "./dom.js";
import { button, field } from "./parts/controls.js";
import { ask, confirm } from "./parts/dialogs.js";
import { notify } from "./parts/notices.js";
import { address, go } from "./route.js";
import { count, quoted } from "./words.js";

let known = new Map();
const select = h("select", { "aria-label": "Collection" });

export const forgetCollections = () => known.clear();

async function list() {
  const found = new Map();
  let cursor = null;
  do {
    const page = await request("GET", "/v1/collections", { query: { limit: 1000, cursor } });
    for (const collection of page.collections) found.set(collection.name, collection);
    cursor = page.next_cursor;
  } while (cursor);
  return (known = found);
}

/** For an address that names none: "default" unless only others have classes. */
export async function defaultCollection() {
  const listed = [...(await list()).values()];
  const ranked = [known.get("default"), ...listed].filter(Boolean);
  return (ranked.find((each) => each.classes) ?? ranked[0])?.name ?? "default";
}

/** With its present counts and settings, or null if it does not exist. */
export async function findCollection(name) {
  try {
    if (known.has(name)) return await request("GET", `/v1/collections/${name}`);
  } catch (error) {
    if (error.code !== "not_found") throw error;
  }
  return (await list()).get(name) ?? null;
}

export function switcher(name, view) {
  const names = [...new Set([name, ...known.keys()])].sort();
  fill(
    select,
    names.map((each) => new Option(each, each, false, each === name)),
  );
  select.onchange = () => go(address(view, select.value));
  if (select.isConnected) return;
  const add = button("New collection", create, { icon: "plus", kind: "bare" });
  fill(document.querySelector("#collections"), h("label", {}, h("span", {}, "Collection"), select), add);
}

function nameField(value = "") {
  const input = h("input", { value, required: true, maxLength: 64, pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]*" });
  return [input, field("Name", input, "Letters, digits, dots, dashes and underscores, without spaces.")];
}

async function create() {
  const [name, named] = nameField();
  const { extractors } = await request("GET", "/v1/extractors");
  const extractor = h(
    "select",
    {},
    extractors.map((each) => new Option(each.name, each.id, false, each.default)),
  );
  const created = await ask({
    title: "New collection",
    body: [
      h("p", {}, "A collection is a set of classes. Photos are only ever compared within one."),
      named,
      extractors.length > 1 && field("Extractor", extractor),
    ],
    verb: "Create",
    submit: () => request("POST", "/v1/collections", { json: { name: name.value, extractor: extractor.value } }),
  });
  if (created) go(address("", created.name));
}

export async function importCollection(suggested) {
  const [name, named] = nameField(suggested);
  const archive = h("input", { type: "file", accept: ".zip,application/zip", required: true });
  const imported = await ask({
    title: "Import a collection",
    body: [field("Archive", archive, "A ZIP file that an export made."), named],
    verb: "Import",
    async submit() {
      const present = await findCollection(name.value);
      const held = present ? present.examples + present.none_of_these : 0;
      const warning = `Its ${count(held, "example")} will be deleted, and the archive's take their place.`;
      if (held && !(await confirm(`Replace ${quoted(name.value)}?`, warning, "Replace"))) return false;
      return connect(name.value).post("/v1/import", { body: archive.files[0], query: { replace: held > 0 } });
    },
  });
  if (!imported) return;
  notify(`Imported ${count(imported.classes, "class")} into ${quoted(imported.name)}.`, {
    warnings: imported.warnings,
  });
  go(address("classes", imported.name));
}
