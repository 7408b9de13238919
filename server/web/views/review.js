// Review: the inbox of unknown and doubtful photos, in groups that look alike.

import { naming, plainly } from "../api.js";
import { fill, h } from "../dom.js";
import { unlessGone } from "../http.js";
import { blank, button, form, heading, refreshButton } from "../parts/controls.js";
import { confirm } from "../parts/dialogs.js";
import { notify } from "../parts/notices.js";
import { pager, slices } from "../parts/paging.js";
import { labelInput } from "../parts/picker.js";
import { tile } from "../parts/selection.js";
import { json, python, snippets } from "../parts/snippets.js";
import { thumbnails } from "../parts/thumbnails.js";
import { catchUp, follow, region } from "../state.js";
import { count, NONE_OF_THESE, number, quoted } from "../words.js";

const PAGE = 20;
const PHOTOS_PER_REQUEST = 64;

// By photo, since groups form anew at each refresh. They survive a look at another view.
const unticked = new Set();
const typedLabels = new Map();

export function reviewView(context) {
  const render = (settings, signal) => (settings.inbox ? inbox({ ...context, signal }) : inboxOff(context, settings));
  return region(context.signal, () => context.collection().settings, render);
}

async function inbox(context) {
  const { api, signal } = context;
  const photos = thumbnails(context);
  const [list, summary] = [h(".stack"), h("span")];
  const text = "Photos that are answered as unknown, or with doubt, gather here as they are classified.";
  const empty = blank("check", "Nothing to review", text);
  let groups = [];
  const code = snippets(api, (curl) => calls(curl, groups[0]));
  const pages = pager(
    list,
    slices(() => groups, PAGE),
    (group) => groupCard(context, photos, group),
    signal,
  );
  await follow(signal, async () => {
    const read = await api.get("/v1/inbox", { signal });
    groups = read.groups.map((group) => group.map((photo) => ({ ...photo, ticked: !unticked.has(photo.id) })));
    const waiting = groups.flat().length;
    fill(
      summary,
      waiting ? `${count(waiting, "photo")} waiting. Name a group, and it becomes a class.` : "The inbox is on.",
    );
    empty.hidden = waiting > 0;
    code.update();
    await pages.reload();
  });
  return [heading("Review", summary, refreshButton()), code.element, empty, list, pages.more];
}

function groupCard(context, photos, group) {
  const { api } = context;
  const ids = group.map((photo) => photo.id);
  const chosen = () => ids.filter((id) => !unticked.has(id));
  const tiles = group.map((photo) =>
    tile(photo, photos.inbox(photo.id, photo.box), { checked: photo.ticked, caption: false }),
  );
  const grid = h(".tiles.compact", { onchange: ({ target }) => mark(target.value, target.checked) }, tiles);
  const [label, suggestions] = labelInput(context, {
    placeholder: "Name this group",
    "aria-label": "Label",
    value: ids.map((id) => typedLabels.get(id)).find(Boolean) ?? "",
    oninput: () => ids.forEach((id) => typedLabels.set(id, label.value)),
  });
  const submit = h("button.primary");
  const guessed = commonest(
    group.filter((photo) => photo.guess_id),
    (photo) => photo.guess_id,
  );
  const others = [
    guessed && button(`It is ${quoted(guessed.guess)}`, () => teach({ id: guessed.guess_id }), { kind: "small" }),
    button("None of these", () => teach(NONE_OF_THESE), { kind: "small" }),
    button("Dismiss", dismiss, { kind: "small.danger" }),
  ].filter(Boolean);
  const { unknown } = commonest(group, (photo) => photo.unknown);
  const badge = h(unknown ? "span.badge.warn" : "span.badge", {}, unknown ? "unknown" : "doubtful");
  const named = form(".row.naming", submit, () => teach({ label: label.value }), label, submit);
  const card = h(
    "section.card.stack.group",
    {},
    h(".row", {}, h("h2", {}, count(ids.length, "photo") + (ids.length > 1 ? " that look alike" : "")), badge),
    grid,
    h(".row.apart", {}, named, h(".row", {}, others)),
    suggestions,
  );

  function mark(id, ticked) {
    unticked[ticked ? "delete" : "add"](id);
    tally();
  }

  function tally() {
    const { length } = chosen();
    submit.textContent = length === ids.length ? "Teach" : `Teach ${number(length)}`;
    for (const control of [submit, ...others]) control.disabled = !length;
  }

  /** Sends the ticked photos' ids in portions, and goes on to the next name. The rest are ticked again for theirs. */
  async function settle(send) {
    const [wanted, list] = [chosen(), card.parentElement];
    const place = [...(list?.children ?? [])].indexOf(card);
    for (let start = 0; start < wanted.length; start += PHOTOS_PER_REQUEST) {
      await send(wanted.slice(start, start + PHOTOS_PER_REQUEST));
    }
    for (const id of ids) {
      unticked.delete(id);
      typedLabels.delete(id);
    }
    await catchUp();
    (list?.children[place] ?? list?.lastChild)?.querySelector(".naming input").focus();
  }

  /** The server teaches all of a portion or none, so photos that have left the inbox meanwhile are taken out of it. */
  async function teachPortion(target, portion) {
    const post = (each) => api.post("/v1/inbox/teach", { json: { ids: each, ...naming(target) } }).then(plainly);
    const taught = await post(portion).catch(unlessGone);
    if (taught) return taught;
    const waiting = new Set((await api.get("/v1/inbox")).groups.flat().map((photo) => photo.id));
    const left = portion.filter((id) => waiting.has(id));
    return left.length > 0 && post(left);
  }

  async function teach(target) {
    const [wanted, replies] = [chosen().length, []];
    await settle(async (portion) => replies.push(await teachPortion(target, portion)));
    const done = replies.filter(Boolean);
    const taught = done.flatMap((reply) => reply.example_ids).length;
    const lines = [
      taught > 0 && `Taught ${count(taught, "photo")} as ${quoted(done[0].label)}.`,
      taught < wanted && `${count(wanted - taught, "photo")} had left the inbox meanwhile.`,
    ];
    notify(lines.filter(Boolean).join(" "), {
      warnings: [...new Set(done.flatMap((reply) => reply.warnings))].slice(0, 3),
    });
  }

  async function dismiss() {
    const question = `Dismiss ${count(chosen().length, "photo")}?`;
    if (await confirm(question, "They are deleted from the inbox, and nothing is taught.", "Dismiss")) {
      await settle((portion) => api.post("/v1/inbox/dismiss", { json: { ids: portion } }));
    }
  }

  tally();
  return card;
}

function inboxOff({ api, may }, settings) {
  const path = `/v1/collections/${api.collection}`;
  const changes = { inbox: true, ...(!settings.keep_photos && { keep_photos: true }) };
  const text = [
    "Classifying stores nothing now. With the inbox on, unknown and doubtful photos are kept and grouped by their looks, ",
    "so that a new thing shows up as one group for you to name. ",
    `It holds ${count(settings.inbox_size, "photo")} at most, each for ${count(settings.inbox_days, "day")}.`,
    !settings.keep_photos && " This collection will then also keep the photos that it is taught.",
    !may("admin") && " Turning it on needs a key with the role admin.",
  ];
  const turnOn = button("Turn the inbox on", () => api.patch(path, { json: changes }), { kind: "primary" });
  const lines = (curl) => ({
    curl: [curl(path, null, "-X PATCH", json(changes))],
    python: ["client.configure(inbox=True, keep_photos=True)"],
  });
  return [
    heading("Review", "Find out what it keeps seeing and has not been taught."),
    blank("review", "The inbox is off", text, may("admin") && turnOn),
    snippets(api, lines).element,
  ];
}

/** One of the items whose `trait` most of them share. */
function commonest(items, trait) {
  return [...Map.groupBy(items, trait).values()].sort((a, b) => b.length - a.length)[0]?.[0];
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
