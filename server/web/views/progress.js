// The Teach view's list of what has been sent, with each photo's outcome.

import { fill, h } from "../dom.js";
import { lessons } from "../lessons.js";
import { blank, button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { thumbnails } from "../parts/thumbnails.js";
import { count, duration, NONE_OF_THESE, number } from "../words.js";

const THUMBNAILS = 6;
const ENOUGH = 5;

export function progressPanel({ api, collection, link, signal }) {
  const photos = thumbnails(api, collection, signal);
  const cards = new Map();
  const list = h("ul.lessons");
  const status = h("p", { role: "status" });
  const stop = button("Stop", () => ours().forEach((lesson) => lesson.ready && lesson.halt("Stopped.")), {
    kind: "small",
  });
  const resume = button("Continue", () => ours().forEach((lesson) => lesson.halted && lesson.halt(null)), {
    kind: "small",
  });
  const tryIt = h("a.button.small.primary", { href: link("try") }, "Try it");
  const element = h("section.card.progress", { "aria-label": "Progress" });
  const ours = () => lessons.filter((lesson) => lesson.api.collection === api.collection);
  let pace = null;

  function summarise() {
    const all = ours();
    const sum = (measure) => all.reduce((total, lesson) => total + measure(lesson), 0);
    const [done, left] = [
      sum((lesson) => lesson.done),
      sum((lesson) => (lesson.active ? lesson.total - lesson.done : 0)),
    ];
    const [taught, failed] = [sum((lesson) => lesson.exampleIds.length), sum((lesson) => lesson.failures.length)];
    pace = left ? (pace ?? { since: performance.now(), done }) : null;
    const measured = pace && done - pace.done >= 4;
    const eta = measured
      ? `, about ${duration((((performance.now() - pace.since) / 1000) * left) / (done - pace.done))}`
      : "";
    const outcome = `Taught ${count(taught, "photo")}${failed ? `, ${number(failed)} failed` : ""}`;
    status.setAttribute("aria-busy", left > 0);
    status.textContent = left ? `${count(left, "photo")} to go${eta}` : outcome;
    stop.hidden = !left;
    resume.hidden = left > 0 || !all.some((lesson) => lesson.waiting.length);
    tryIt.hidden = left > 0 || !taught;
  }

  function card(lesson) {
    const [title, note, strip, notes] = [h("h3"), h("small"), h(".strip"), h("ul.notes")];
    const meter = h("progress", { max: lesson.total, "aria-label": lesson.target.label });
    function refresh() {
      const { taught, exampleIds, failures, warnings } = lesson;
      const name = taught && lesson.target !== NONE_OF_THESE ? taught.label : lesson.target.label;
      fill(title, taught ? h("a", { href: link("class", { id: taught.id }) }, name) : name);
      Object.assign(meter, { value: lesson.done, hidden: lesson.done === lesson.total });
      fill(
        note,
        meter.hidden
          ? taught && [icon("check"), count(taught.examples, "example")]
          : `${lesson.done} of ${lesson.total}`,
      );
      strip.append(...exampleIds.slice(strip.childElementCount, THUMBNAILS).map((id) => photos.example(id)));
      const problems = lesson.halted && lesson.waiting.length ? [lesson.halted, ...failures] : failures;
      const remarks = [...warnings, ...(meter.hidden && taught ? advice(lesson) : [])];
      fill(
        notes,
        problems.map((text) => h("li.problem", {}, text)),
        remarks.map((text) => h("li", {}, text)),
      );
    }
    lesson.addEventListener("change", refresh, { signal });
    lesson.addEventListener("change", summarise, { signal });
    refresh();
    return h("li", {}, h(".row.apart", {}, title, note), meter, strip, notes);
  }

  function update() {
    if (!ours().length) {
      return fill(
        element,
        blank(
          "teach",
          "Ready when you are",
          "What you teach shows up here, and is recognised from the next request on.",
        ),
      );
    }
    for (const lesson of ours()) if (!cards.has(lesson)) cards.set(lesson, card(lesson));
    fill(
      list,
      ours().map((lesson) => cards.get(lesson)),
    );
    fill(element, h(".row.apart", {}, status, h(".row", {}, stop, resume, tryIt)), list);
    summarise();
  }

  update();
  return { element, update };
}

function advice({ target, taught, exampleIds, added }) {
  const repeats = exampleIds.length - added;
  return [
    repeats > 0 && `The class already had ${number(repeats)} of these.`,
    target !== NONE_OF_THESE && taught.examples < ENOUGH && "It works already, and better with five photos or more.",
  ].filter(Boolean);
}
