// Report: how well the classes are told apart, and what to mend.

import { h } from "../dom.js";
import { bar, button, heading } from "../parts/controls.js";
import { confirm } from "../parts/dialogs.js";
import { notify } from "../parts/notices.js";
import { pager, slices } from "../parts/paging.js";
import { snippets } from "../parts/snippets.js";
import { thumbnails } from "../parts/thumbnails.js";
import { go } from "../route.js";
import { count, number, percent, quoted } from "../words.js";
import { confirmMerge } from "./class.js";
import { nothingTaught } from "./welcome.js";

const PAGE = 50;

export async function reportView({ api, collection, link, signal }) {
  if (!collection?.classes) return nothingTaught(link, "Report");
  const report = await api.get("/v1/report", { signal });
  const photos = thumbnails(api, collection, signal);
  const named = ({ id, label }) => h("a", { href: link("class", { id }) }, label);

  /** A row whose buttons, each [text, action], take it off the list once their action has been done. */
  function finding(example, text, ...remedies) {
    const remedy = ([name, action]) => button(name, async () => (await action()) && row.remove(), { kind: "small" });
    const picture = example && photos.example(example.id, example.box);
    const row = h(
      "li",
      {},
      picture,
      h("p", {}, text, example && h("small", {}, example.name)),
      h(".row", {}, remedies.filter(Boolean).map(remedy)),
    );
    return row;
  }

  function remove(example, label) {
    const consequence = "This cannot be undone. A class that loses its last example is deleted.";
    return confirm(`Remove this example from ${quoted(label)}?`, consequence, "Remove", () =>
      api.delete(`/v1/examples/${example.id}`),
    );
  }

  function suspect({ example, taught_as: taught, looks_like: like }) {
    const move = async () => {
      await api.patch(`/v1/examples/${example.id}`, { json: { class_id: like.id } });
      return notify(`Moved ${example.name} to ${quoted(like.label)}.`);
    };
    const text = [
      "Taught as ",
      named(taught),
      like ? [", but looks like ", named(like)] : ", but looks unlike the rest of it",
    ];
    return finding(example, text, like && [`Move to ${quoted(like.label)}`, move], [
      "Remove",
      () => remove(example, taught.label),
    ]);
  }

  function shared({ examples, labels }) {
    const text = [
      "Taught as ",
      examples.map(({ class_id: id }, n) => [n > 0 && " and as ", named({ id, label: labels[n] })]),
    ];
    return finding(
      examples[0],
      text,
      ...examples.map((example, n) => [`Remove from ${quoted(labels[n])}`, () => remove(example, labels[n])]),
    );
  }

  function twins({ first, second }) {
    const merge = (source, into) => [
      `Merge into ${quoted(into.label)}`,
      async () => (await confirmMerge(api, source, into)) && go(),
    ];
    return finding(null, [named(first), " and ", named(second)], merge(second, first), merge(first, second));
  }

  const confusion = ({ first, second, photos: mistaken }) =>
    finding(null, [named(first), " was taken for ", named(second), ` in ${count(mistaken, "photo")}`]);

  function classRow(row) {
    const accuracy =
      row.accuracy === null
        ? h("small", {}, "not judged")
        : h(".accuracy", {}, bar(row.accuracy), percent(row.accuracy));
    const needs = row.needs && h("a.badge.warn", { href: link("teach", { label: row.label }) }, row.needs);
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, named(row)),
      [number(row.examples), accuracy, needs].map((cell) => h("td", {}, cell)),
    );
  }

  const rows = h("tbody");
  const more = await pager(rows, slices(report.classes, PAGE, classRow), signal);
  const columns = ["Class", "Examples", "Accuracy", "Needs"].map((name) => h("th", { scope: "col" }, name));
  const lines = (curl) => ({
    curl: [curl("/v1/report")],
    python: ["report = client.report()", "print(report.accuracy, report.suspects)"],
  });
  return [
    heading(
      "Report",
      "Each example is classified as if it had not been taught. New photos may be harder.",
      button("Refresh", () => go(), { icon: "refresh", kind: "bare" }),
    ),
    snippets(api, lines).element,
    figures(report),
    findings("Suspect photos", "These may have the wrong label.", report.suspects.map(suspect)),
    findings("One photo, several labels", "Keep it in the class where it belongs.", report.shared_photos.map(shared)),
    findings("Classes that look the same", "If they are one thing, merge them.", report.duplicate_classes.map(twins)),
    findings("Confused classes", "Photos that show their difference will help.", report.confused.map(confusion)),
    h(
      "section.card.stack",
      {},
      h("h2", {}, "Classes, the weakest first"),
      h("table", {}, h("thead", {}, h("tr", {}, columns)), rows),
      more,
    ),
  ];
}

function figures({ accuracy, judged, classes, suspects }) {
  const figure = (value, meaning) => h(".card", {}, h("strong", {}, value), h("small", {}, meaning));
  return h(
    ".figures",
    {},
    accuracy === null
      ? figure("–", "accuracy: too few varied photos to judge")
      : figure(percent(accuracy), `accuracy on ${count(judged, "photo")}`),
    figure(number(classes.filter((row) => row.needs).length), `of ${count(classes.length, "class")} in need of photos`),
    figure(number(suspects.length), suspects.length === 1 ? "suspect photo" : "suspect photos"),
  );
}

function findings(title, advice, rows) {
  return (
    rows.length > 0 &&
    h("section.card", { "aria-label": title }, h("h2", {}, title), h("small", {}, advice), h("ul.findings", {}, rows))
  );
}
