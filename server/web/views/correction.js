// Teaching a tried photo what it really is, and taking that back.

import { unlessGone } from "../http.js";
import { button } from "../parts/controls.js";
import { notify, withdraw } from "../parts/notices.js";
import { NONE_OF_THESE, quoted } from "../words.js";

let notice = null;

/** The server takes the photo out of whichever class held it. `replaced` aborts when another photo or box is shown. */
export async function correct(api, { file, box }, target, replaced) {
  const taught = await api.teach(target, [file], { box, move: true });
  const isGone = ({ id, examples }) => !examples && id !== NONE_OF_THESE.id;

  async function undo() {
    if (!taught.moved_from.length) await api.delete(`/v1/examples/${taught.example_ids[0]}`).catch(unlessGone);
    for (const [n, earlier] of taught.moved_from.entries()) {
      const [back, metadata] = isGone(earlier) ? [{ label: earlier.label }, earlier.metadata] : [earlier];
      await api.teach(back, [file], { box, metadata, move: n === 0 && taught.added > 0 });
    }
    withdraw(own);
  }

  const [photo, name] = [replaced.aborted ? file.name : "this photo", quoted(taught.label)];
  const lines = [
    taught.added ? `Taught ${photo} as ${name}.` : `${name} had ${photo} already.`,
    ...taught.moved_from.map((earlier) =>
      isGone(earlier)
        ? `${quoted(earlier.label)} had no other example, and is gone.`
        : `It has left ${quoted(earlier.label)}.`,
    ),
  ];
  const changed = taught.added > 0 || taught.moved_from.length > 0;
  withdraw(notice);
  const own = notify(lines.join(" "), {
    warnings: taught.warnings,
    extra: changed && button("Undo", undo, { kind: "small" }),
  });
  notice = own;
  replaced.addEventListener("abort", () => withdraw(own));
}

addEventListener("hashchange", () => withdraw(notice));
