// How teaching is going: the Teach view's list with each photo's outcome, and the notice that any view shows at its end.

import { fill, h } from "../dom.js";
import { continueLessons, dropWaiting, lessonsOf, queue, stopLessons, waitingPhotos } from "../lessons.js";
import { blank, button } from "../parts/controls.js";
import { confirm } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { notify, withdraw } from "../parts/notices.js";
import { thumbnails } from "../parts/thumbnails.js";
import { address } from "../route.js";
import { count, duration, NONE_OF_THESE, number } from "../words.js";

const THUMBNAILS = 6;
const ENOUGH = 5;
const ANNOUNCED = 3;

const sum = (lessons, measure) => lessons.reduce((total, lesson) => total + measure(lesson), 0);

export function progressPanel(context) {
  const { api, link, signal } = context;
  const name = api.collection;
  const photos = thumbnails(context);
  const cards = new WeakMap();
  const [list, status] = [h("ul.lessons"), h("p", { role: "status" })];
  const stop = button("Stop", () => stopLessons(name), { kind: "small", anytime: true });
  const resume = button("Continue", () => continueLessons(name), { kind: "small.primary" });
  const drop = button("Drop them", dropThem, { kind: "small.danger" });
  const tryIt = h("a.button.small.primary", { href: link("try") }, "Try it");
  const actions = h(".row");
  const headline = h(".row.apart", {}, status, actions);
  const empty = blank(
    "teach",
    "Ready when you are",
    "What you teach shows up here, and is recognised from the next request on.",
  );
  const element = h("section.card.progress", { "aria-label": "Progress", tabIndex: -1 });
  let pace = null;

  async function dropThem() {
    const question = `Drop ${count(waitingPhotos(name), "waiting photo")}?`;
    if (await confirm(question, "They will not be taught. Shots from the camera are kept nowhere else.", "Drop"))
      dropWaiting(name);
  }

  function timeLeft(done, left) {
    pace = left ? (pace ?? { since: performance.now(), done }) : null;
    if (!pace || done - pace.done < 4) return "";
    return `, about ${duration((((performance.now() - pace.since) / 1000) * left) / (done - pace.done))}`;
  }

  function update() {
    const all = lessonsOf(name);
    const left = sum(all, (lesson) => (lesson.halted ? lesson.sending : lesson.left));
    const eta = timeLeft(
      sum(all, (lesson) => lesson.done),
      left,
    );
    status.setAttribute("aria-busy", left > 0);
    const text = left ? `${count(left, "photo")} to go${eta}` : outcome(all);
    if (status.textContent !== text) status.textContent = text;
    fill(actions, left ? stop : waitingPhotos(name) ? [resume, drop] : all.some((lesson) => lesson.taught) && tryIt);
    for (const lesson of all) if (!cards.has(lesson)) cards.set(lesson, card(lesson, photos, link));
    fill(
      list,
      all.map((lesson) => cards.get(lesson)()),
    );
    fill(element, all.length ? [headline, list] : empty);
  }

  queue.addEventListener("change", update, { signal });
  update();
  return element;
}

/** Gives a function that brings the lesson's element up to date, and returns it. */
function card(lesson, photos, link) {
  const [title, note, strip, notes] = [h("h3"), h("small"), h(".strip"), h("ul.notes")];
  const meter = h("progress", { "aria-label": lesson.target.label });
  const element = h("li", {}, h(".row.apart", {}, title, note), meter, strip, notes);
  let shown = null;
  return () => {
    const { taught, exampleIds, warnings, done, left, halted } = lesson;
    const state = [done, left, halted].join();
    if (state === shown) return element;
    shown = state;
    fill(title, taught ? h("a", { href: link("class", { id: taught.id }) }, taught.label) : lesson.target.label);
    Object.assign(meter, { max: done + left, value: done, hidden: !left });
    fill(note, left ? `${done} of ${done + left}` : taught && [icon("check"), count(lesson.added, "new example")]);
    if (!taught) fill(strip);
    strip.append(
      ...[...new Set(exampleIds)].slice(strip.childElementCount, THUMBNAILS).map((id) => photos.example(id)),
    );
    const few = !left && taught && taught.id !== NONE_OF_THESE.id && taught.examples < ENOUGH;
    fill(
      notes,
      problems(lesson).map((text) => h("li.problem", {}, text)),
      [...warnings].map((text) => h("li", {}, text)),
      few && h("li", {}, "It works already, and better with five photos or more."),
    );
    return element;
  };
}

const problems = ({ halted, waiting, failures }) => (halted && waiting.length ? [halted, ...failures] : failures);

function outcome(lessons) {
  const [added, accepted] = [sum(lessons, (each) => each.added), sum(lessons, (each) => each.exampleIds.length)];
  const [failed, waiting] = [sum(lessons, (each) => each.failures.length), sum(lessons, (each) => each.waiting.length)];
  const parts = [
    waiting
      ? `Stopped with ${count(waiting, "photo")} waiting: ${number(added)} taught`
      : `Taught ${count(added, "photo")}`,
    accepted > added && `${number(accepted - added)} already known`,
    failed > 0 && `${number(failed)} failed`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** The notice lasts only while it is true. */
function announce({ detail: lessons }) {
  const [name, text] = [lessons[0].api.collection, outcome(lessons)];
  const trouble = [...new Set(lessons.flatMap(problems))].slice(0, ANNOUNCED);
  const show = h("a.button.small", { href: address("teach", name) }, "Show");
  const elsewhere = !document.querySelector(".progress");
  const notice = notify(`${text}.`, { warnings: trouble, failed: trouble.length > 0, extra: elsewhere && show });
  queue.addEventListener("change", function check() {
    const holds = lessons.every((lesson) => lessonsOf(name).includes(lesson) && !lesson.active);
    if (!holds || outcome(lessons) !== text) withdraw(notice);
    if (!notice.isConnected) queue.removeEventListener("change", check);
  });
}

queue.addEventListener("rest", announce);
