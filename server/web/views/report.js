// Report: how well the classes are told apart, and what to mend.

import { fill, h, keyed } from "../dom.js";
import { bar, figure, heading, refreshButton } from "../parts/controls.js";
import { pager, slices } from "../parts/paging.js";
import { snippets } from "../parts/snippets.js";
import { follow } from "../state.js";
import { count, number, percent } from "../words.js";
import { findingKinds } from "./findings.js";

const PAGE = 50;

export async function reportView(context) {
  const { api, link, signal } = context;
  const [totals, rows] = [h(".figures"), h("tbody")];
  const sections = findingKinds(context).map((kind) => section(...kind));
  let report;
  const pages = pager(
    rows,
    slices(() => report.classes, PAGE),
    (row) => classRow(row, link),
    signal,
  );
  await follow(signal, async () => {
    report = await api.get("/v1/report", { signal });
    fill(totals, figures(report));
    for (const { show } of sections) show(report);
    await pages.reload();
  });
  const columns = ["Class", "Examples", "Accuracy", "Needs"].map((name) => h("th", { scope: "col" }, name));
  const table = h("table", {}, h("thead", {}, h("tr", {}, columns)), rows);
  return [
    heading(
      "Report",
      "Each example is classified as if it had not been taught. New photos may be harder.",
      refreshButton(),
    ),
    snippets(api, calls).element,
    totals,
    sections.map(({ element }) => element),
    h("section.card.stack", {}, h("h2", {}, "Classes, the weakest first"), table, pages.more),
  ];
}

/** Once it has had a finding it stays, so that mending the last one does not make the page jump. */
function section(field, title, advice, render) {
  const [list, rows] = [h("ul.findings"), keyed(render)];
  const properties = { "aria-label": title, tabIndex: -1, hidden: true };
  const element = h("section.card", properties, h("h2", {}, title), h("small", {}, advice), list);

  function show(report) {
    fill(list, rows(report[field]));
    element.hidden &&= !report[field].length;
  }

  return { element, show };
}

function classRow({ id, label, examples, accuracy, needs }, link) {
  const cells = [
    number(examples),
    accuracy === null ? h("small", {}, "not judged") : h(".accuracy", {}, bar(accuracy), percent(accuracy)),
    needs && h("a.badge.warn", { href: link("teach", { label }) }, needs),
  ];
  const name = h("th", { scope: "row" }, h("a", { href: link("class", { id }) }, label));
  return h(
    "tr",
    {},
    name,
    cells.map((cell) => h("td", {}, cell)),
  );
}

function figures({ accuracy, judged, classes, suspects }) {
  return [
    accuracy === null
      ? figure("–", "accuracy: too few varied photos to judge")
      : figure(percent(accuracy), `accuracy on ${count(judged, "photo")}`),
    figure(number(classes.filter((row) => row.needs).length), `of ${count(classes.length, "class")} in need of photos`),
    figure(number(suspects.length), suspects.length === 1 ? "suspect photo" : "suspect photos"),
  ];
}

function calls(curl) {
  return {
    curl: [curl("/v1/report")],
    python: ["report = client.report()", "print(report.accuracy, report.suspects)"],
  };
}
