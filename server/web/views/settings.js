// Settings: how the collection answers and what it keeps, its backups, and the key.

import { request } from "../api.js";
import { forgetCollections, importCollection } from "../collections.js";
import { h } from "../dom.js";
import { askForKey, forgetKey, storedKey } from "../key.js";
import { button, field, form, heading, toggle } from "../parts/controls.js";
import { confirm } from "../parts/dialogs.js";
import { notify } from "../parts/notices.js";
import { json, python, shell, snippets } from "../parts/snippets.js";
import { go } from "../route.js";
import { count, quoted } from "../words.js";

const DOWNLOAD_SECONDS = 60;

export async function settingsView({ api, collection }) {
  const name = api.collection;
  const importing = entry(
    "Import",
    "Fill this or another collection from an export.",
    button("Import", () => importCollection(name)),
  );
  if (!collection) {
    return [
      heading("Settings", `The collection ${quoted(name)} comes into being with its first class.`),
      h(".card.entries", {}, importing, keyEntry()),
    ];
  }
  const { extractors } = await request("GET", "/v1/extractors");
  const extractor =
    extractors.find(({ id }) => id === collection.extractor)?.name ??
    `${collection.extractor}, which is not on this server`;
  const holdings = `${count(collection.classes, "class")} and ${count(collection.examples, "example")}`;

  async function download() {
    const href = URL.createObjectURL(await api.get("/v1/export"));
    h("a", { href, download: `${name}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 1000 * DOWNLOAD_SECONDS);
  }

  async function erase() {
    const submit = () => request("DELETE", `/v1/collections/${name}`);
    if (
      !(await confirm(
        `Delete ${quoted(name)}?`,
        `Its ${holdings} will be deleted. This cannot be undone.`,
        "Delete",
        submit,
      ))
    )
      return;
    forgetCollections();
    notify(`Deleted the collection ${quoted(name)}.`);
    go("#/");
  }

  const entries = [
    entry("Export", "Classes, examples and settings as one ZIP file.", button("Export", download)),
    importing,
    keyEntry(),
    entry(
      "Delete",
      "The collection and all that it holds.",
      button("Delete the collection", erase, { kind: "danger" }),
    ),
  ];
  return [
    heading("Settings", `${quoted(name)} holds ${holdings}. Its extractor is ${extractor}.`),
    h(".columns", {}, settingsForm(collection), h(".card.entries", {}, entries)),
    snippets(api, (curl) => calls(curl, collection)).element,
  ];
}

function settingsForm({ name, settings }) {
  const numeric = (value, min, max, step) => h("input", { type: "number", required: true, min, max, step, value });
  const rate = numeric(Number((100 * settings.answer_rate).toFixed(6)), 50, 100, "any");
  const [size, days] = [numeric(settings.inbox_size, 1, 2000, 1), numeric(settings.inbox_days, 0, 365, "any")];
  const [keep, inbox] = [settings.keep_photos, settings.inbox].map((checked) =>
    h("input", { type: "checkbox", checked }),
  );
  const submit = h("button.primary", {}, "Save");

  function constrain() {
    inbox.disabled = !keep.checked;
    inbox.checked &&= keep.checked;
    size.disabled = days.disabled = !inbox.checked;
  }

  async function save() {
    const wanted = { answer_rate: rate.valueAsNumber / 100, keep_photos: keep.checked, inbox: inbox.checked };
    if (inbox.checked) Object.assign(wanted, { inbox_size: size.valueAsNumber, inbox_days: days.valueAsNumber });
    const loss = losses(settings, wanted);
    if (loss && !(await confirm(...loss, "Delete them"))) return;
    await request("PATCH", `/v1/collections/${name}`, { json: wanted });
    notify("Saved.");
    go();
  }

  keep.onchange = inbox.onchange = constrain;
  constrain();
  return form(
    ".card.stack",
    submit,
    save,
    field(
      "Answer rate, in percent",
      rate,
      "The share of photos of taught classes to answer. Lower says “unknown” more often, and 100 never does.",
    ),
    toggle("Keep photos", keep, "A reduced copy of each example, for thumbnails and for moving to a better extractor."),
    toggle(
      "Keep an inbox",
      inbox,
      "Unknown and doubtful photos wait in Review. When it is off, classifying stores nothing.",
    ),
    h(".row.indented", {}, field("Photos at most", size), field("Days to keep each", days)),
    h(".row", {}, submit),
  );
}

/** The question and its consequence, if the change deletes photos. */
function losses(before, after) {
  if (before.keep_photos && !after.keep_photos) {
    return [
      "Delete the stored photos?",
      "Answers stay the same, but the thumbnails are gone for good, and these examples can never move to another extractor.",
    ];
  }
  if (before.inbox && !after.inbox) return ["Delete the photos in the inbox?", "Turning the inbox off empties it."];
  if (before.inbox && after.inbox_size < before.inbox_size) {
    return ["Delete the oldest photos in the inbox?", `Only the newest ${count(after.inbox_size, "photo")} will stay.`];
  }
  return null;
}

function keyEntry() {
  const restart = () => {
    forgetCollections();
    go("#/");
  };
  const change = async () => (await askForKey("It takes the place of the present key.")) && restart();
  const forget = () => {
    forgetKey();
    restart();
  };
  return (
    storedKey() &&
    entry("Key", "This browser holds a key to this server.", button("Change", change), button("Forget", forget))
  );
}

const entry = (title, text, ...buttons) =>
  h(".row.apart", {}, h("", {}, h("h2", {}, title), h("small", {}, text)), h(".row", {}, buttons));

function calls(curl, { name, settings: { answer_rate } }) {
  return {
    curl: [
      curl(`/v1/collections/${name}`, null, "-X PATCH", json({ answer_rate })),
      curl("/v1/export", {}, `--fail -o ${shell(`${name}.zip`)}`),
    ],
    python: [`client.configure(answer_rate=${answer_rate})`, `client.export(${python(`${name}.zip`)})`],
  };
}
