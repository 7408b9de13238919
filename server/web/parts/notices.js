// Short messages at the foot of the page.

import { h } from "../dom.js";
import { icon } from "./icons.js";

const SECONDS = 6;
const MOST = 3;

/** Warnings and errors stay until they are closed. `extra` is an element, such as an undo button. */
export function notify(text, { warnings = [], extra, failed = false } = {}) {
  const shelf = document.querySelector("#notices");
  const close = h("button.bare", { "aria-label": "Close", onclick: () => notice.remove() }, icon("close"));
  const lines = [text, ...warnings].map((line) => h("p", {}, line));
  const notice = h(".notice", { role: failed ? "alert" : undefined }, h("", {}, lines), extra, close);
  const expire = () => (notice.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : notice.remove());
  if (!failed && !warnings.length) setTimeout(expire, 1000 * SECONDS * (extra ? 3 : 1));
  if (shelf.childElementCount >= MOST) shelf.firstChild.remove();
  shelf.append(notice);
  return notice;
}

export function complain(error) {
  if (error.name === "AbortError") return;
  notify(error.message, { failed: true });
  if (error instanceof TypeError) reportError(error);
}
