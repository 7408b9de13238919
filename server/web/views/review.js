// Review: the inbox of unknown and doubtful photos, in groups that look alike.

import { h } from "../dom.js";
import { blank, button, form, heading } from "../parts/controls.js";
import { confirm } from "../parts/dialogs.js";
import { notify } from "../parts/notices.js";
import { pager, slices } from "../parts/paging.js";
import { labelInput } from "../parts/picker.js";
import { ticked, tile } from "../parts/selection.js";
import { json, python, snippets } from "../parts/snippets.js";
import { thumbnails } from "../parts/thumbnails.js";
import { go } from "../route.js";
import { count, NONE_OF_THESE, number, quoted } from "../words.js";
import { nothingTaught } from "./welcome.js";

const PAGE = 20;
const PHOTOS_PER_REQUEST = 64;

export async function reviewView({ api, collection, link, signal }) {
  if (!collection) return nothingTaught(link, "Review");
  if (!collection.settings.inbox) return inboxOff(api, collection);
  const { groups } = await api.get("/v1/inbox", { signal });
  const photos = thumbnails(api, collection, signal);
  const [list, summary] = [h(".stack"), h("span")];
  const code = snippets(api, (curl) => calls(curl, groups[0]));
  let waiting = groups.flat().length;

  function onSettled(settled) {
    waiting -= settled;
    summary.textContent = `${count(waiting, "photo")} waiting. Name a group, and it becomes a class.`;
    if (settled && !waiting && !signal.aborted) go();
  }

  const refresh = button("Refresh", () => go(), { icon: "refresh", kind: "bare" });
  if (!groups.length) {
    const text = "Photos that are answered as unknown, or with doubt, gather here as they are classified.";
    return [heading("Review", "The inbox is on.", refresh), blank("check", "Nothing to review", text), code.element];
  }
  onSettled(0);
  const more = await pager(
    list,
    slices(groups, PAGE, (group) => groupCard({ api, photos, group, onSettled })),
    signal,
  );
  return [heading("Review", summary, refresh), code.element, list, more];
}

function groupCard({ api, photos, group, onSettled }) {
  const tiles = group.map((photo) => tile(photo, photos.inbox(photo.id, photo.box), { checked: true, caption: false }));
  const grid = h(".tiles.compact", { onchange: tally }, tiles);
  const [label, suggestions] = labelInput(api, () => true, { placeholder: "Name this group", "aria-label": "Label" });
  const [title, submit] = [h("h2"), h("button.primary")];
  const guess = commonest(group.map((photo) => photo.guess));
  const unknown = commonest(group.map((photo) => photo.unknown));
  const others = [
    button(`It is ${quoted(guess)}`, () => teach(guess), { kind: "small" }),
    button("None of these", () => teach(null), { kind: "small" }),
    button("Dismiss", dismiss, { kind: "small.danger" }),
  ];
  const badge = h(unknown ? "span.badge.warn" : "span.badge", {}, unknown ? "unknown" : "doubtful");
  const naming = form(".row.naming", submit, () => teach(label.value), label, suggestions, submit);
  const card = h(
    "section.card.stack.group",
    {},
    h(".row", {}, title, badge),
    grid,
    h(".row.apart", {}, naming, h(".row", {}, others)),
  );

  function tally() {
    const [chosen, all] = [ticked(grid).length, grid.childElementCount];
    title.textContent = count(all, "photo") + (all > 1 ? " that look alike" : "");
    submit.textContent = chosen === all ? "Teach" : `Teach ${number(chosen)}`;
    for (const control of [submit, ...others]) control.disabled = !chosen;
  }

  /** Sends the ticked photos' ids in portions. The photos that were not ticked stay, ticked for the next name. */
  async function settle(send) {
    const boxes = ticked(grid);
    for (let start = 0; start < boxes.length; start += PHOTOS_PER_REQUEST) {
      const portion = boxes.slice(start, start + PHOTOS_PER_REQUEST);
      await send(portion.map((box) => box.value));
      for (const box of portion) box.parentElement.remove();
      onSettled(portion.length);
    }
    for (const box of grid.querySelectorAll("input")) box.checked = true;
    label.value = "";
    tally();
    if (grid.firstChild) return boxes.length;
    card.nextElementSibling?.querySelector(".naming input").focus();
    card.remove();
    return boxes.length;
  }

  async function teach(name) {
    const replies = [];
    const taught = await settle(async (ids) =>
      replies.push(await api.post("/v1/inbox/teach", { json: { ids, label: name } })),
    );
    const warnings = [...new Set(replies.flatMap((reply) => reply.warnings))].slice(0, 3);
    notify(`Taught ${count(taught, "photo")} as ${quoted(name === null ? NONE_OF_THESE.label : replies[0].label)}.`, {
      warnings,
    });
  }

  async function dismiss() {
    const question = `Dismiss ${count(ticked(grid).length, "photo")}?`;
    if (await confirm(question, "They are deleted from the inbox, and nothing is taught.", "Dismiss")) {
      await settle((ids) => api.post("/v1/inbox/dismiss", { json: { ids } }));
    }
  }

  tally();
  return card;
}

function inboxOff(api, { name, settings }) {
  const changes = { inbox: true, keep_photos: true };
  const turnOn = () => api.patch(`/v1/collections/${name}`, { json: changes }).then(() => go());
  const text = [
    "Classifying stores nothing now. With the inbox on, unknown and doubtful photos are kept and grouped by their looks, ",
    "so that a new thing shows up as one group for you to name. ",
    `It holds ${count(settings.inbox_size, "photo")} at most, each for ${count(settings.inbox_days, "day")}.`,
    !settings.keep_photos && " This collection will then also keep the photos that it is taught.",
  ];
  const lines = (curl) => ({
    curl: [curl(`/v1/collections/${name}`, null, "-X PATCH", json(changes))],
    python: ["client.configure(inbox=True, keep_photos=True)"],
  });
  return [
    heading("Review", "Find out what it keeps seeing and has not been taught."),
    blank("review", "The inbox is off", text, button("Turn the inbox on", turnOn, { kind: "primary" })),
    snippets(api, lines).element,
  ];
}

function commonest(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].reduce((best, entry) => (entry[1] > best[1] ? entry : best))[0];
}

function calls(curl, group) {
  const lines = { curl: [curl("/v1/inbox")], python: ["groups = client.inbox()"] };
  if (group) {
    lines.curl.push(
      curl("/v1/inbox/teach", {}, json({ label: "oat milk", ids: group.slice(0, 5).map((photo) => photo.id) })),
    );
    lines.python.push(`client.teach_from_inbox(${python("oat milk")}, [photo.id for photo in groups[0][:256]])`);
  }
  return lines;
}
