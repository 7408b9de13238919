// Buttons, fields and the other small pieces that every view is made of.

import { h } from "../dom.js";
import { icon } from "./icons.js";
import { complain } from "./notices.js";

let fields = 0;

/** Runs `work` with the control marked busy, which also swallows a second click. */
export async function busy(control, work, onError = complain) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    onError(error);
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/** `kind` names classes of controls.css, such as "small.danger". A bare button shows its icon alone. */
export function button(text, action, { kind = "plain", icon: symbol, ...properties } = {}) {
  const named = kind === "bare" && { "aria-label": text, title: text };
  const onclick = () => busy(element, action);
  const content = [symbol && icon(symbol), !named && h("span", {}, text)];
  const element = h(`button.${kind}`, { type: "button", onclick, ...named, ...properties }, content);
  return element;
}

/** A form that runs `action` when `submit`, which is among its children, is pressed. */
export function form(selector, submit, action, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    busy(submit, action);
  };
  return h(`form${selector}`, { onsubmit }, children);
}

export function field(title, input, hint) {
  const [label, note] = described(title, input, hint);
  return h(".field", {}, label, input, note);
}

export function toggle(title, checkbox, hint) {
  return h(".toggle", {}, checkbox, described(title, checkbox, hint));
}

function described(title, input, hint) {
  input.id = `field-${++fields}`;
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  return [h("label", { htmlFor: input.id }, title), hint && h("small", { id: `${input.id}-hint` }, hint)];
}

export function heading(title, subtitle, ...actions) {
  return h(".heading", {}, h("", {}, h("h1", {}, title), h("p", {}, subtitle)), h(".row", {}, actions));
}

/** What stands where there is nothing to show yet. */
export function blank(symbol, title, text, ...actions) {
  return h(".blank", {}, icon(symbol), h("h2", {}, title), h("p", {}, text), h(".row", {}, actions));
}

export function bar(share) {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span.bar", { "aria-hidden": "true" }, filled);
}

export function metadataList(fields) {
  const entry = ([name, value]) =>
    h("", {}, h("dt", {}, name), h("dd", {}, typeof value === "string" ? value : JSON.stringify(value)));
  const entries = Object.entries(fields ?? {});
  return entries.length > 0 && h("dl.metadata", {}, entries.map(entry));
}
