// Short messages at the foot of the page.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";

const SECONDS = 6;
const MOST = 3;

const shelf = document.querySelector("#notices");

/** Warnings and errors stay until they are closed. `extra` is an element, such as an undo button. */
export function notify(text, { warnings = [], extra, failed = false } = {}) {
  const close = h("button.bare", { "aria-label": "Close", onclick: () => withdraw(notice) }, icon("close"));
  const lines = [text, ...warnings].map((line) => h("p", {}, line));
  const notice = h(".notice", { role: failed ? "alert" : undefined }, h("", {}, lines), extra, close);
  const expire = () => (notice.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : notice.remove());
  if (!failed && !warnings.length) setTimeout(expire, 1000 * SECONDS * (extra ? 3 : 1));
  const others = [...shelf.children].filter((other) => other.textContent !== notice.textContent);
  fill(shelf, others.slice(1 - MOST), notice);
  return notice;
}

export function withdraw(notice) {
  if (notice?.contains(document.activeElement)) document.querySelector("main").focus({ preventScroll: true });
  notice?.remove();
}

export function complain(error) {
  if (error.name === "AbortError") return;
  notify(error.message, { failed: true });
  if (error instanceof TypeError) reportError(error);
}
