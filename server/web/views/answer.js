// The Try view's answer: the label or why there is none, the candidates, the nearest examples, and how to correct it.

import { fill, h } from "../dom.js";
import { bar, blank, button, metadataList } from "../parts/controls.js";
import { pickClass } from "../parts/picker.js";
import { thumbnails } from "../parts/thumbnails.js";
import { listed, NONE_OF_THESE, percent, quoted } from "../words.js";

/** For each `reason` of an unknown answer: why, what anyone can do, and what a teacher can. */
const REASONS = {
  far: () => [
    "It is not close enough to any class.",
    "Move closer, or draw a box around the thing.",
    "If it is one of these, or something new, say so below.",
  ],
  between: (candidates) => [
    `It lies between ${listed(candidates.slice(0, 2).map(({ label }) => quoted(label)))}.`,
    "If it is one of them, show the side where they differ.",
    "Say below which it is, or that it is something new.",
  ],
  blank: () => [
    "It looks more like an empty picture than like any class.",
    "Check the light and the focus, and that nothing covers the lens.",
  ],
  none_of_these: () => [
    "It looks like the photos that were taught as “none of these”.",
    "",
    "If that is wrong, say below what it is.",
  ],
};

/** `correct(shot, target)` teaches a photo as something else. */
export function answerPanel(context, correct) {
  const { api, may, link } = context;
  const photos = thumbnails(context);
  const [verdict, details] = [h("h2.verdict", { "aria-live": "polite" }), h(".stack")];
  const element = h("section.card.answer", { "aria-label": "Answer", tabIndex: -1 }, verdict, details);

  function say(text, state, ...children) {
    // Written only when it changes, or a screen reader would repeat it for every frame of the camera.
    if (verdict.textContent !== text) verdict.textContent = text;
    element.dataset.state = state;
    details.inert = false;
    fill(details, children);
  }

  function whyUnknown({ reason, candidates, min_answer_rate: rate }, correctable) {
    const [why, hint, lesson] = (REASONS[reason] ?? REASONS.far)(candidates);
    const setting = h("a", { href: link("settings") }, "answer rate");
    const needed = Math.ceil(100 * rate);
    return [
      h("p", {}, [why, hint, correctable && lesson].filter(Boolean).join(" ")),
      needed < 100 && h("p", {}, "At an ", setting, ` of ${needed}% it would be ${quoted(candidates[0].label)}.`),
    ];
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
    async function pick() {
      const target = await pickClass({ api, photos, title: "What is it?", fresh: true });
      if (target) await correct(shot, target);
    }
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

    fail: (message, retry) =>
      say("", "failed", h("p.problem", { role: "alert" }, message), retry && button("Try again", retry)),

    /** `shot` is null for a frame of the live camera, which is gone before it could be corrected. */
    show(result, shot) {
      const known = result.label !== null;
      const correctable = may("teach") && shot;
      say(
        known ? result.label : "unknown",
        known ? "known" : "unknown",
        known ? h("p", {}, `${percent(result.confidence)} confidence`) : whyUnknown(result, correctable),
        metadataList(result.metadata),
        h(
          "ul.candidates",
          {},
          result.candidates.map((candidate) => candidateRow(candidate, correctable)),
        ),
        shot
          ? [correctable && corrections(shot), nearest(result.explanation.nearest)]
          : h("small", {}, `Hold a frame to ${may("teach") ? "correct it or to " : ""}see its nearest examples.`),
      );
    },
  };
}
