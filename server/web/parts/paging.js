// Long lists, a page at a time.

import { button } from "./controls.js";

/**
 * A "Show more" button that appends pages to `list`, and presses itself when it is scrolled to.
 * `load(cursor)` resolves to [elements, the next cursor]. The first page has been loaded when this resolves.
 */
export async function pager(list, load, signal) {
  let cursor = null;
  const more = button("Show more", extend, { kind: "more" });
  const observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && more.click());
  signal.addEventListener("abort", () => observer.disconnect());

  async function extend() {
    const [elements, next] = await load(cursor);
    signal.throwIfAborted();
    const focused = document.activeElement === more;
    list.append(...elements);
    if (focused) (elements[0]?.querySelector("a, input, button") ?? elements[0])?.focus();
    cursor = next;
    more.hidden = !next;
    observer.disconnect();
    if (next) observer.observe(more);
  }

  await extend();
  return more;
}

/** A `load` for items that are all here already. */
export function slices(items, size, render) {
  return (cursor) => {
    const end = (cursor ?? 0) + size;
    return [items.slice(end - size, end).map(render), end < items.length ? end : null];
  };
}
