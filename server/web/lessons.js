// The queue of photos being taught. It carries on while other views are shown.
// Teaching is all or nothing for a request, so each photo gets a request, and so an outcome, of its own.

const AT_ONCE = 2;
const PHOTO_FAULTS = ["bad_image", "too_large"];

/** The newest first. */
export const lessons = [];
let senders = 0;

/** One class's photos on their way. It fires "change" after each. */
class Lesson extends EventTarget {
  sending = 0;
  exampleIds = [];
  added = 0;
  /** The class as the server last described it. */
  taught = null;
  failures = [];
  warnings = new Set();
  /** Why the photos that still wait are not being sent. */
  halted = null;

  constructor(api, target, files) {
    super();
    Object.assign(this, { api, target, waiting: [...files], total: files.length });
  }

  get done() {
    return this.exampleIds.length + this.failures.length;
  }

  get active() {
    return this.sending > 0 || this.ready;
  }

  get ready() {
    return this.waiting.length > 0 && !this.halted;
  }

  halt(reason) {
    this.halted = reason;
    this.dispatchEvent(new Event("change"));
    if (!reason) work();
  }

  async sendNext() {
    const file = this.waiting.shift();
    this.sending++;
    try {
      const taught = await this.api.teach(this.target, [file]);
      if (taught.examples >= (this.taught?.examples ?? 0)) this.taught = taught;
      this.exampleIds.push(...taught.example_ids);
      this.added += taught.added;
      for (const warning of taught.warnings) this.warnings.add(warning);
    } catch (error) {
      if (PHOTO_FAULTS.includes(error.code)) this.fail(file, error.message);
      else if (!(await readable(file))) this.fail(file, "The file cannot be read. It may have been moved or changed.");
      else this.postpone(file, error);
    }
    this.sending--;
    this.dispatchEvent(new Event("change"));
  }

  fail(file, message) {
    this.failures.push(message.includes(file.name) ? message : `${file.name}: ${message}`);
  }

  postpone(file, error) {
    this.waiting.unshift(file);
    // Only a bad label is this class's own trouble. Anything else would fail for every class that waits.
    for (const lesson of error.code === "invalid_input" ? [this] : lessons.filter((each) => each.ready)) {
      if (lesson.api.collection === this.api.collection) lesson.halt(error.message);
    }
  }
}

/** `wanted` is a list of [target, files]. */
export function teach(api, wanted) {
  lessons.unshift(...wanted.map(([target, files]) => new Lesson(api, target, files)));
  work();
}

function work() {
  while (senders < AT_ONCE) {
    const lesson = lessons.find((each) => each.ready);
    if (!lesson) return;
    senders++;
    lesson.sendNext().finally(() => {
      senders--;
      work();
    });
  }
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

addEventListener("beforeunload", (event) => senders && event.preventDefault());
