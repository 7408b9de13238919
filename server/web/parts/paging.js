// Long lists, a page at a time.

import { fill, keyed } from "../dom.js";
import { button } from "./controls.js";

/**
 * Fills `list` with `render(item)`. `load(cursor)` resolves to [items, the next cursor].
 * `reload` reads the first page, or as many as are shown. `more` is a button that presses itself when scrolled to.
 */
export function pager(list, load, render, signal) {
  const elements = keyed(render);
  const more = button("Show more", extend, { kind: "more", anytime: true });
  const observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && more.click());
  signal.addEventListener("abort", () => observer.disconnect());
  const cursorAfter = (read) => read.at(-1)?.[1];
  let pages = [];

  function show(read) {
    signal.throwIfAborted();
    pages = read;
    fill(list, elements(pages.flatMap(([items]) => items)));
    more.hidden = !cursorAfter(pages);
    observer.disconnect();
    if (!more.hidden) observer.observe(more);
  }

  async function extend() {
    const [before, place, focused] = [pages, list.childElementCount, document.activeElement === more];
    const page = await load(cursorAfter(pages));
    show(pages === before ? [...pages, page] : pages);
    if (focused) (list.children[place]?.querySelector("a, input, button") ?? list.children[place])?.focus();
  }

  async function reload() {
    const read = [];
    do read.push(await load(cursorAfter(read)));
    while (cursorAfter(read) && read.length < pages.length);
    show(read);
  }

  return { more, reload };
}

/** A `load` for items that are all here already, as `items()`. */
export function slices(items, size) {
  return (start = 0) => [items().slice(start, start + size), start + size < items().length ? start + size : null];
}
