// Modal questions.

import { isHeld, run } from "../actions.js";
import { h } from "../dom.js";
import { button } from "./controls.js";

/**
 * Opens a dialog around `content(close)`. Resolves to what `close` was given, or to null when it is cancelled.
 * It cannot be cancelled while its action runs, since the server would carry that out all the same.
 */
export function modal(title, content) {
  return new Promise((resolve) => {
    const close = (value) => {
      dialog.onclose = null;
      dialog.close();
      dialog.remove();
      removeEventListener("hashchange", cancel);
      resolve(value);
    };
    const cancel = () => (isHeld(dialog) ? dialog.open || dialog.showModal() : close(null));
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
    const cancel = button("Cancel", () => close(null));
    const finish = async () => {
      problem.textContent = "";
      const outcome = await submit();
      if (outcome !== false) close(outcome ?? true);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      run(proceed, finish, { onError: (error) => (problem.textContent = error.message) });
    };
    return h("form.stack", { onsubmit }, body, problem, h(".row.end", {}, cancel, proceed));
  });
}

/** For a step that cannot be undone. `consequences` is a sentence or a list of them. The focus starts on Cancel. */
export function confirm(title, consequences, verb, submit) {
  const body = [consequences].flat().map((text) => text && h("p", {}, text));
  return ask({ title, body, verb, danger: true, submit });
}

const hasInput = (body) => body.some((element) => element && element.querySelector("input, textarea"));
