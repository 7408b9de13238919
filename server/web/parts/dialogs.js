// Modal questions.

import { h } from "../dom.js";
import { busy } from "./controls.js";

/** Opens a dialog around `content(close)`. Resolves to what `close` was given, or to null when it is cancelled. */
export function modal(title, content) {
  return new Promise((resolve) => {
    const close = (value) => {
      dialog.close();
      dialog.remove();
      removeEventListener("hashchange", cancel);
      resolve(value);
    };
    const cancel = () => close(null);
    const dialog = h("dialog", { "aria-label": title, onclose: cancel }, h("h2", {}, title), content(close));
    addEventListener("hashchange", cancel);
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A form. An error of `submit` is shown in it, and it stays open for that and for `false`. */
export function ask({ title, body, verb, danger = false, submit = () => true }) {
  return modal(title, (close) => {
    const problem = h("p.problem", { role: "alert" });
    const proceed = h(
      danger ? "button.danger.solid" : "button.primary",
      { autofocus: !danger && !hasInput(body) },
      verb,
    );
    const cancel = h("button", { type: "button", onclick: () => close(null) }, "Cancel");
    const finish = async () => {
      problem.textContent = "";
      const outcome = await submit();
      if (outcome !== false) close(outcome ?? true);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      busy(proceed, finish, (error) => (problem.textContent = error.message));
    };
    return h("form.stack", { onsubmit }, body, problem, h(".row.end", {}, cancel, proceed));
  });
}

/** For a step that cannot be undone. The focus starts on Cancel. */
export function confirm(title, consequence, verb, submit) {
  return ask({ title, body: [h("p", {}, consequence)], verb, danger: true, submit });
}

const hasInput = (body) => body.some((element) => element && element.querySelector("input, textarea"));
