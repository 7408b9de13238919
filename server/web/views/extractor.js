// Extractor: moving the collection to another, with its accuracy before and after, and the server's own list.

import { request } from "../api.js";
import { extractorName, extractorSelect } from "../collections.js";
import { h } from "../dom.js";
import { backLink, button, entry, field, figure, form, heading } from "../parts/controls.js";
import { ask, confirm } from "../parts/dialogs.js";
import { complain, notify } from "../parts/notices.js";
import { json, python, snippets } from "../parts/snippets.js";
import { may, refresh, region } from "../state.js";
import { count, number, plain, quoted } from "../words.js";

const POLL_SECONDS = 1;

export async function extractorView({ api, collection, link, signal }) {
  let [status, offer] = [];
  const nameOf = (id) => extractorName(offer.extractors, id);
  const start = (extractor) => api.post("/v1/upgrade", { json: { extractor } });
  const card = (title, text, ...rest) =>
    h("section.card.stack", { "aria-label": title }, h("h2", {}, title), h("p", {}, text), rest);

  async function load() {
    [status, offer] = await Promise.all([
      api.get("/v1/upgrade", { signal }),
      request("GET", "/v1/extractors", { signal }),
    ]);
    return [status.state, status.extractor, status.standby, status.error, offer];
  }

  async function cancel() {
    const consequence = `${nameOf(status.extractor)} goes on answering. What ${nameOf(status.standby)} has embedded is deleted.`;
    await confirm(
      status.state === "switched" ? "Give up the way back?" : "Cancel the upgrade?",
      consequence,
      "Delete it",
      () => api.delete("/v1/upgrade"),
    );
  }

  const cancelButton = (text = "Cancel the upgrade") => button(text, cancel, { kind: "danger" });

  function chooser() {
    const select = extractorSelect(offer, status.extractor);
    const submit = h("button.primary", {}, "Prepare and compare");
    const text = [
      "It looks at the stored photos while the present one goes on answering. Nothing changes until you have compared the two and switch.",
      status.standby && ` Another than ${nameOf(status.standby)} ends the way back to that.`,
    ];
    const fields = form(".stack", submit, () => start(select.value), field("Extractor", select), h(".row", {}, submit));
    const keepsNone = collection().examples > 0 && !collection().settings.keep_photos;
    return card(
      "Move to another",
      keepsNone ? "That needs stored photos, and this collection keeps none." : text,
      !keepsNone && fields,
    );
  }

  async function embedding(signal) {
    const polling = setInterval(() => document.hidden || refresh(), 1000 * POLL_SECONDS);
    signal.addEventListener("abort", () => clearInterval(polling));
    const meter = ({ examples, remaining }) => [
      h("progress", { max: examples, value: examples - remaining, "aria-label": "Embedded" }),
      h("small", {}, `${number(examples - remaining)} of ${count(examples, "photo")}`),
    ];
    return card(
      `Preparing ${nameOf(status.standby)}`,
      "It goes on if you close this page.",
      await region(signal, () => status, meter),
      h(".row", {}, cancelButton()),
    );
  }

  /** The comparison can take a while, so the rest does not wait for it. */
  function comparison(names, actions, signal) {
    const element = h(".stack", {}, h("p", { role: "status" }, "Comparing the two…"));
    const compare = () => api.get("/v1/upgrade/preview", { signal }).catch(({ message }) => ({ failure: message }));
    region(signal, compare, (preview) => [beforeAndAfter(preview, names), h(".row", {}, actions(preview))]).then(
      (shown) => element.replaceChildren(shown),
      complain,
    );
    return element;
  }

  function ready(signal) {
    const [present, next] = [status.extractor, status.standby];

    async function switchOver({ before = null, after = null }) {
      const submit = () => api.post("/v1/upgrade/switch", { query: { extractor: next } });
      const doubt = `${nameOf(next)} is not shown to be as good. You can go back afterwards.`;
      const asGood = before !== null && after !== null && after >= before;
      if (await (asGood ? submit() : confirm("Switch all the same?", doubt, "Switch", submit)))
        notify(`${nameOf(next)} answers now.`);
    }

    const actions = (preview) => [button("Switch", () => switchOver(preview), { kind: "primary" }), cancelButton()];
    return card(
      `${nameOf(next)} is ready`,
      "It answers from the moment that you switch.",
      comparison([present, next].map(nameOf), actions, signal),
    );
  }

  function switched(signal) {
    const actions = () => [
      button(`Go back to ${nameOf(status.standby)}`, () => api.post("/v1/upgrade/rollback")),
      cancelButton("Give up the way back"),
    ];
    const text = `What ${nameOf(status.standby)} embedded is kept, so that you can go back.`;
    return card(
      `Switched to ${nameOf(status.extractor)}`,
      text,
      comparison([status.standby, status.extractor].map(nameOf), actions, signal),
    );
  }

  function failed() {
    const again = button("Start again", () => start(status.standby), { kind: "primary" });
    return card(
      `The move to ${nameOf(status.standby)} has stopped`,
      h("span.problem", { role: "alert" }, plain(status.error)),
      h(".row", {}, again, cancelButton()),
    );
  }

  async function addBaseClasses() {
    const body = [h("p", {}, "Their examples join this collection. A label that it has already gains theirs.")];
    const filled = await ask({
      title: "Teach the base classes?",
      body,
      verb: "Teach",
      submit: () => api.post("/v1/upgrade/base-classes"),
    });
    if (filled) notify(`The collection now has ${count(filled.classes, "class")}.`);
  }

  async function render(_, signal) {
    const { state, extractor } = status;
    const hasBase = offer.extractors.some((each) => each.id === extractor && each.base_classes);
    return [
      heading(
        "Extractor",
        `${quoted(api.collection)} answers with ${nameOf(extractor)}.`,
        hasBase && button("Teach its base classes", addBaseClasses),
      ),
      await { embedding, ready, switched, failed }[state]?.(signal),
      ["none", "switched"].includes(state) && chooser(),
      may("admin") && serversList(offer.extractors),
      snippets(api, (curl) => calls(curl, status.standby ?? offer.stock[0] ?? "NAME")).element,
    ];
  }

  return [backLink(link("settings"), "Settings"), await region(signal, load, render)];
}

function beforeAndAfter({ before, after, photos, failure }, names) {
  if (failure) return h("p.problem", { role: "alert" }, failure);
  if (!photos)
    return h("p", {}, "They cannot be compared: too few distinct photos are left that neither was trained on.");
  const accuracy = (share, meaning) => figure(share === null ? "–" : `${(100 * share).toFixed(1)}%`, meaning);
  return [
    h(
      ".figures",
      {},
      accuracy(before, `accuracy before, with ${names[0]}`),
      accuracy(after, `accuracy after, with ${names[1]}`),
    ),
    h("small", {}, `Judged on ${count(photos, "photo")} of this collection that neither was trained on.`),
  ];
}

function serversList(extractors) {
  async function add() {
    const bundle = h("input", { type: "file", accept: ".zip,application/zip", required: true });
    const body = [field("Bundle", bundle, "A ZIP of the files that “newkind train” wrote.")];
    const added = await ask({
      title: "Add an extractor",
      body,
      verb: "Add",
      submit: () => request("POST", "/v1/extractors", { body: bundle.files[0] }),
    });
    if (added) notify(`Added ${added.name}.`);
  }

  function row({ id, default: isDefault }) {
    const name = extractorName(extractors, id);
    const consequence =
      "Its files are deleted from the server, and exports that were made with it need it added again.";
    const remove = () =>
      confirm(`Remove ${name}?`, consequence, "Remove", () => request("DELETE", `/v1/extractors/${id}`));
    return entry(
      name,
      id,
      isDefault
        ? h("span.badge", {}, "for new collections")
        : button("Remove", remove, { kind: "small.danger", "aria-label": `Remove ${name}` }),
    );
  }

  return h(
    "section.card.entries",
    { "aria-label": "On this server" },
    entry("On this server", "Any collection can move to these.", button("Add an extractor", add)),
    extractors.map(row),
  );
}

function calls(curl, extractor) {
  return {
    curl: [
      curl("/v1/upgrade", {}, json({ extractor })),
      curl("/v1/upgrade/preview"),
      curl("/v1/upgrade/switch", {}, "-X POST"),
    ],
    python: [
      `client.start_upgrade(${python(extractor)})`,
      "client.wait_for_upgrade()",
      "print(client.preview_upgrade())",
      "client.switch_extractor()",
    ],
  };
}
