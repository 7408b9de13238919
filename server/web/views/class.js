// One class: its label and its metadata.

import { h } from "../dom.js";
import { unlessGone } from "../http.js";
import { parseExactly, same } from "../json.js";
import { backLink, blank, button, field, heading, metadataList } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { pickClass } from "../parts/picker.js";
import { json, python, snippets } from "../parts/snippets.js";
import { thumbnails } from "../parts/thumbnails.js";
import { go } from "../route.js";
import { region } from "../state.js";
import { count, NONE_OF_THESE, quoted } from "../words.js";
import { examplesPanel } from "./examples.js";
import { classPath, deleteClass, mergeClass } from "./losses.js";

export async function classView(context) {
  const { api, collection, may, parameters, link, signal } = context;
  const id = parameters.get("id") || NONE_OF_THESE.id;
  const [path, ordinary] = [classPath({ id }), id !== NONE_OF_THESE.id];
  const photos = thumbnails(context);
  let shown;

  async function exists() {
    const none = { ...NONE_OF_THESE, examples: collection().none_of_these };
    shown = ordinary ? await api.get(path, { signal }).catch(unlessGone) : none;
    return shown !== null;
  }

  async function rename() {
    const label = h("input", { value: shown.label, required: true, maxLength: 200, onfocus: () => label.select() });
    const submit = () => api.patch(path, { json: { label: label.value } });
    await ask({ title: "Rename the class", body: [field("Label", label)], verb: "Rename", submit });
  }

  async function editMetadata() {
    const opened = shown.metadata;
    const value = Object.keys(opened).length ? JSON.stringify(opened, null, 2) : "";
    const text = h("textarea", { value, rows: 8, spellcheck: false, placeholder: '{"sku": "A-1042", "price": 2.49}' });
    const body = [field("Metadata", text, "A JSON object. It comes back with every answer that names this class.")];
    const submit = () =>
      api.revise(path, ({ metadata }) => ({ metadata: edited(metadata, opened, jsonObject(text.value)) }));
    await ask({ title: "Edit the metadata", body, verb: "Save", submit });
  }

  async function merge() {
    const into = await pickClass({ api, photos, title: `Merge ${quoted(shown.label)} into`, except: id });
    if (into && (await mergeClass(api, shown, into))) go(link("class", { id: into.id }));
  }

  const actions = ({ label }) => [
    h("a.button", { href: link("teach", { label }) }, icon("plus"), "Add photos"),
    button("Rename", rename),
    button("Metadata", editMetadata),
    button("Merge", merge),
    button("Delete", async () => (await deleteClass(api, shown)) && go(link("classes")), { kind: "danger" }),
  ];

  function summary({ label, examples, metadata }) {
    const about = count(examples, "example") + (ordinary ? "" : ". Photos like these are answered as unknown.");
    return [
      heading(ordinary ? label : "None of these", about, ordinary && may("teach") && actions(shown)),
      metadataList(metadata),
    ];
  }

  async function render(found, signal) {
    if (!found) return blank("classes", "This class is gone", "It has been deleted, or merged into another.");
    return [
      await region(signal, () => shown, summary),
      may("teach")
        ? await examplesPanel({ ...context, signal }, photos, () => shown)
        : h("p.card", {}, "Seeing the examples needs a key with the role teach."),
      may("teach") &&
        (await region(
          signal,
          () => shown.label,
          () => snippets(api, (curl) => calls(curl, shown, path, ordinary)).element,
        )),
    ];
  }

  return [backLink(link("classes"), "All classes"), await region(signal, exists, render)];
}

/** The present fields with the user's own changes, so that what others changed meanwhile stays. */
function edited(present, opened, typed) {
  const [fields, before, after] = [present, opened, typed].map((each) => new Map(Object.entries(each)));
  for (const name of before.keys()) if (!after.has(name)) fields.delete(name);
  for (const [name, value] of after) if (!same(value, before.get(name))) fields.set(name, value);
  return Object.fromEntries(fields);
}

function jsonObject(text) {
  let value;
  try {
    value = parseExactly(text.trim() || "{}");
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
