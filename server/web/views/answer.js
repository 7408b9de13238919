// The Try view's answer: the label, the candidates, the nearest examples, and the buttons that correct it.

import { fill, h } from "../dom.js";
import { bar, blank, button, metadataList } from "../parts/controls.js";
import { notify } from "../parts/notices.js";
import { pickClass } from "../parts/picker.js";
import { thumbnails } from "../parts/thumbnails.js";
import { NONE_OF_THESE, percent, quoted } from "../words.js";

/** `askAgain` is called once a correction has changed the collection. */
export function answerPanel({ api, collection, link, signal }, askAgain) {
  const photos = thumbnails(api, collection, signal);
  const [verdict, details] = [h("h2.verdict", { "aria-live": "polite" }), h(".stack")];
  const element = h("section.card.answer", { "aria-label": "Answer", tabIndex: -1 }, verdict, details);
  let notice = null;

  function say(text, state, ...children) {
    const focused = details.contains(document.activeElement);
    // Written only when it changes, or a screen reader would repeat it for every frame of the camera.
    if (verdict.textContent !== text) verdict.textContent = text;
    element.dataset.state = state;
    details.inert = false;
    fill(details, children);
    if (focused) element.focus({ preventScroll: true });
  }

  async function correct(shot, target) {
    if (!target) return;
    const earlier = shot.lesson;
    const taught = await api.teach(target, [shot.file], shot.box);
    const [id] = taught.example_ids;
    // A second thought replaces the first, so that the photo is not left under two labels.
    const replaces = earlier && earlier !== id;
    if (replaces) await forget(earlier);
    if (taught.added || replaces) shot.lesson = taught.added ? id : null;
    const undo = async () => {
      await forget(id);
      shot.lesson = null;
      notice.remove();
      if (!signal.aborted) askAgain();
    };
    const name = quoted(target === NONE_OF_THESE ? target.label : taught.label);
    notice?.remove();
    notice = notify(taught.added ? `Taught this photo as ${name}.` : `This photo is already an example of ${name}.`, {
      warnings: replaces ? [] : taught.warnings,
      extra: taught.added > 0 && button("Undo", undo, { kind: "small" }),
    });
    await askAgain();
  }

  async function forget(id) {
    await api.delete(`/v1/examples/${id}`).catch((error) => error.code === "not_found" || Promise.reject(error));
  }

  function candidateRow(candidate, shot) {
    const name = `It is this: ${candidate.label}`;
    return h(
      "li",
      { title: `Similarity ${candidate.similarity.toFixed(2)}` },
      h("a", { href: link("class", { id: candidate.id }) }, candidate.label),
      h("small", {}, percent(candidate.confidence)),
      bar(candidate.confidence),
      shot && button("It is this", () => correct(shot, candidate), { kind: "small", "aria-label": name }),
    );
  }

  function corrections(shot) {
    const pick = async () => correct(shot, await pickClass({ api, photos, title: "What is it?", fresh: true }));
    return h(
      ".row",
      {},
      button("Other or new class", pick, { icon: "plus", kind: "small" }),
      button("None of these", () => correct(shot, NONE_OF_THESE), { icon: "none", kind: "small" }),
    );
  }

  function nearest(neighbours) {
    const tile = ({ example_id, class_id, label, similarity }) =>
      h(
        "a",
        { href: link("class", { id: class_id }), title: label },
        photos.example(example_id),
        h("span", {}, label),
        h("small", {}, similarity.toFixed(2)),
      );
    return h(
      "section",
      {},
      h("h3", {}, "Nearest examples, with their similarity"),
      h(".nearest", {}, neighbours.map(tile)),
    );
  }

  return {
    element,

    rest: () =>
      say("", "resting", blank("try", "No photo yet", "The answer shows up here, with the examples that led to it.")),

    wait() {
      if (details.contains(document.activeElement)) element.focus({ preventScroll: true });
      element.dataset.state = "waiting";
      details.inert = true;
    },

    fail: (error) => say("", "failed", h("p.problem", { role: "alert" }, error.message), button("Try again", askAgain)),

    /** `shot` is null for a frame of the live camera, which is gone before it could be corrected. */
    show(result, shot) {
      const known = result.label !== null;
      say(
        known ? result.label : "unknown",
        known ? "known" : "unknown",
        h(
          "p",
          {},
          known ? `${percent(result.confidence)} confidence` : "Not close enough to any class. These come nearest.",
        ),
        metadataList(result.metadata),
        h(
          "ul.candidates",
          {},
          result.candidates.map((candidate) => candidateRow(candidate, shot)),
        ),
        shot
          ? [corrections(shot), nearest(result.explanation.nearest)]
          : h("small", {}, "Hold a frame to correct it or to see its nearest examples."),
      );
    },
  };
}
