// The queue of photos being taught. It carries on while other views are shown.
// Teaching is all or nothing for a request, so each photo gets a request, and so an outcome, of its own.

import { catchUp, collectionNamed, overview } from "./state.js";

const AT_ONCE = 2;
const PHOTO_FAULTS = ["bad_image", "too_large"];
const COLLECTION_GONE = "The collection has been deleted. Create it again to continue.";
const CLASS_GONE = "The class has been deleted or merged. Continue makes it anew from the photos that wait.";

/** It fires "change" at every step, and "rest" when a collection's lessons stop, with those that ran as its detail. */
export const queue = new EventTarget();

/** The newest first. */
let lessons = [];
const running = new Set();
let senders = 0;

/** One class's photos on their way. */
class Lesson {
  sending = 0;
  exampleIds = [];
  added = 0;
  /** The reply to its latest photo. The rest go to that class by its id. */
  taught = null;
  failures = [];
  warnings = new Set();
  /** Why the photos that still wait are not being sent. */
  halted = null;

  constructor(api, target, files) {
    Object.assign(this, { api, target, waiting: [...files], createsCollection: !collectionNamed(api.collection) });
  }

  get done() {
    return this.exampleIds.length + this.failures.length;
  }

  get left() {
    return this.waiting.length + this.sending;
  }

  get ready() {
    return this.waiting.length > 0 && !this.halted;
  }

  get active() {
    return this.sending > 0 || this.ready;
  }

  async sendNext() {
    const file = this.waiting.shift();
    this.sending++;
    try {
      this.record(await this.api.teach(this.taught ?? this.target, [file], { create: this.createsCollection }));
    } catch (error) {
      if (PHOTO_FAULTS.includes(error.code)) this.fail(file, error.message);
      else if (!(await readable(file))) this.fail(file, "The file cannot be read. It may have been moved or changed.");
      else await this.postpone(file, error);
    }
    this.sending--;
  }

  record(taught) {
    if (taught.examples >= (this.taught?.examples ?? 0)) this.taught = taught;
    this.exampleIds.push(...taught.example_ids);
    this.added += taught.added;
    for (const warning of taught.warnings) this.warnings.add(warning);
    for (const lesson of lessonsOf(this.api.collection)) lesson.createsCollection = false;
  }

  fail(file, message) {
    this.failures.push(message.includes(file.name) ? message : `${file.name}: ${message}`);
  }

  async postpone(file, { code, message }) {
    const name = this.api.collection;
    if (code === "not_found") await catchUp();
    this.waiting.unshift(file);
    if (!lessons.includes(this)) return;
    if (code === "not_found") return collectionNamed(name) ? this.startOver(CLASS_GONE) : orphan(name);
    // Only a bad label is this class's own trouble. Anything else would fail for every class that waits.
    for (const lesson of code === "invalid_input" ? [this] : lessonsOf(name))
      if (lesson.left) lesson.halted ??= message;
  }

  startOver(halted) {
    Object.assign(this, { halted, taught: null, exampleIds: [], added: 0, warnings: new Set() });
  }
}

export const lessonsOf = (name) => lessons.filter((lesson) => lesson.api.collection === name);

export const waitingPhotos = (name) => lessonsOf(name).reduce((sum, lesson) => sum + lesson.waiting.length, 0);

/** `wanted` is a list of [target, files]. */
export function teach(api, wanted) {
  lessons.unshift(...wanted.map(([target, files]) => new Lesson(api, target, files)));
  work();
}

export function stopLessons(name) {
  for (const lesson of lessonsOf(name)) if (lesson.ready) lesson.halted = "You stopped it.";
  work();
}

export function continueLessons(name) {
  for (const lesson of lessonsOf(name)) lesson.halted = null;
  work();
}

export function dropWaiting(name) {
  for (const lesson of lessonsOf(name)) lesson.waiting = [];
  discardLessons(name, (lesson) => !lesson.done);
}

export function discardLessons(name, test = () => true) {
  lessons = lessons.filter((lesson) => lesson.api.collection !== name || !test(lesson));
  work();
}

/** What was taught is gone with its collection. What waits is kept, and does not bring the collection back. */
function orphan(name) {
  for (const lesson of lessonsOf(name)) lesson.startOver(COLLECTION_GONE);
  discardLessons(name, (lesson) => !lesson.left);
}

function work() {
  // A photo that may create its collection or class goes alone, or a slow one could do so again after a delete.
  const mayStart = (lesson) => lesson.ready && !(lesson.createsCollection ? senders : !lesson.taught && lesson.sending);
  for (let lesson; senders < AT_ONCE && (lesson = lessons.find(mayStart));) send(lesson);
  queue.dispatchEvent(new Event("change"));
  for (const name of new Set([...running].map((lesson) => lesson.api.collection))) {
    if (!lessonsOf(name).some((lesson) => lesson.active)) rest(name);
  }
}

async function send(lesson) {
  const isFirst = !running.has(lesson);
  running.add(lesson);
  senders++;
  await lesson.sendNext();
  senders--;
  if (isFirst || !lesson.active) catchUp();
  work();
}

function rest(name) {
  const ran = lessonsOf(name).filter((lesson) => running.has(lesson) || lesson.left);
  for (const lesson of running) if (lesson.api.collection === name) running.delete(lesson);
  if (ran.length) queue.dispatchEvent(new CustomEvent("rest", { detail: ran }));
}

function readable(file) {
  return file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );
}

overview.addEventListener("deleted", (event) => orphan(event.detail));
addEventListener("beforeunload", (event) => lessons.some((lesson) => lesson.left) && event.preventDefault());
