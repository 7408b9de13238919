// Try: classify a photo or the live camera.

import { pause, request } from "../api.js";
import { fill, h } from "../dom.js";
import { hasLiveCamera, openCamera } from "../parts/camera.js";
import { button, heading } from "../parts/controls.js";
import { acceptFiles, choose, isPhoto } from "../parts/files.js";
import { icon } from "../parts/icons.js";
import { complain, notify } from "../parts/notices.js";
import { python, snippets, upload } from "../parts/snippets.js";
import { stage } from "../parts/stage.js";
import { decode, preview } from "../parts/thumbnails.js";
import { answerPanel } from "./answer.js";
import { DEMO, demoPicture, nothingTaught } from "./welcome.js";

const RECENT = 24;
const CANDIDATES = 5;
const LIVE_SIDE = 640;
const LIVE_REST_SECONDS = 0.1;
const LIVE_FAULT_SECONDS = 2;

/** By collection, the photos tried since the page was loaded, each { file, box }. */
const recent = new Map();
let heatWanted = false;

export async function tryView(context) {
  const { api, collection, link, signal } = context;
  if (!collection?.classes) return nothingTaught(link, "Try");
  if (!recent.has(api.collection)) recent.set(api.collection, api.collection === DEMO ? await samples() : []);
  const shots = recent.get(api.collection);
  const [screen, tools, strip] = [
    h(".screen"),
    h(".row.tools"),
    h(".recent", { role: "group", "aria-label": "Photos to try" }),
  ];
  const answer = answerPanel(context, () => classify());
  const boxButton = button("Draw a box", () => staged.toggleBox(), { icon: "box" });
  const heatButton = button("Heat map", toggleHeat, {
    icon: "heat",
    title: "Bright where the photo matches the first candidate.",
  });
  const chooseButton = button("Choose a photo", () => choose(receive), { icon: "photo" });
  const cameraButton = button("Live camera", () => (hasLiveCamera() ? goLive() : choose(receive, { capture: true })), {
    icon: "camera",
  });
  let [shot, staged, explanation] = [null, null, null];
  let [subject, asking] = [new AbortController(), new AbortController()];
  const code = snippets(api, (curl) => calls(curl, shot));

  /** Ends whatever was on the screen, and gives the signal that ends its successor. */
  function changeSubject() {
    subject.abort();
    asking.abort();
    subject = new AbortController();
    return AbortSignal.any([signal, subject.signal]);
  }

  function present(next, media, buttons) {
    shot = next;
    staged = media && stage(media, shot.box, boxed);
    fill(screen, staged?.element ?? unseen(shot.file));
    const focused = document.activeElement;
    fill(tools, buttons, staged && h(".row.last", {}, boxButton, heatButton));
    if (focused.isConnected) focused.focus({ preventScroll: true });
    for (const each of shots) each.button.setAttribute("aria-pressed", each === shot);
    explain(null);
  }

  function explain(latest) {
    explanation = latest;
    staged?.showHeat(heatWanted ? explanation : null);
    heatButton.setAttribute("aria-pressed", heatWanted);
    boxButton.lastChild.textContent = shot.box ? "Remove box" : "Draw a box";
    code.update();
  }

  function toggleHeat() {
    heatWanted = !heatWanted;
    explain(explanation);
  }

  function boxed(box) {
    Object.assign(shot, { box, lesson: null });
    explain(null);
    if (shot.file) classify();
  }

  async function classify() {
    if (!shot?.file) return;
    asking.abort();
    const { signal: stale } = (asking = new AbortController());
    // A photo goes to the inbox once, and not again for each box that is tried on it.
    const query = { top_k: CANDIDATES, explain: true, box: shot.box, inbox: !shot.asked };
    shot.asked = true;
    answer.wait();
    try {
      const result = await api.classify(shot.file, query, stale);
      answer.show(result, shot);
      explain(result.explanation);
    } catch (error) {
      if (!stale.aborted) answer.fail(error);
    }
  }

  async function select(next) {
    const over = changeSubject();
    const image = await decode(next.file);
    if (over.aborted) return;
    if (image) image.alt = next.file.name;
    present(next, image, [chooseButton, cameraButton]);
    await classify();
  }

  function listShots() {
    for (const each of shots) {
      each.button ??= h(
        "button",
        { type: "button", title: each.file.name, "aria-label": each.file.name },
        preview(each.file),
      );
      each.button.onclick = () => select(each);
    }
    fill(
      strip,
      shots.map((each) => each.button),
    );
  }

  function add(added) {
    shots.unshift(...added);
    shots.splice(RECENT);
    listShots();
    return select(shots[0]);
  }

  function receive(found) {
    const photos = found.filter(isPhoto);
    if (!photos.length) return notify("There is no photo in that folder.");
    if (photos.length > RECENT)
      notify(`These are the first ${RECENT}. The command newkind classify takes whole folders.`);
    return add(photos.slice(0, RECENT).map(({ file }) => ({ file, box: null })));
  }

  async function goLive() {
    const over = changeSubject();
    const camera = await openCamera(over);
    const hold = async () => {
      const file = await camera.shoot();
      if (file) await add([{ file, box: shot.box, asked: true }]);
    };
    const stop = () => {
      rest();
      cameraButton.focus();
    };
    const holdButton = button("Hold this frame", hold, { icon: "camera", kind: "primary" });
    present({ file: null, box: null }, camera.video, [holdButton, button("Stop", stop), camera.switchButton]);
    holdButton.focus({ preventScroll: true });
    watch(camera, over).catch(complain);
  }

  // One request at a time, so the answer never falls behind the picture, and none while the tab is hidden.
  async function watch(camera, over) {
    while (!over.aborted) {
      await new Promise(requestAnimationFrame);
      const file = await camera.shoot(LIVE_SIDE);
      try {
        const query = { top_k: CANDIDATES, explain: heatWanted, box: shot?.box, inbox: false };
        const result = file && (await api.classify(file, query, over));
        if (result) {
          answer.show(result, null);
          explain(result.explanation);
        }
      } catch (error) {
        if (over.aborted) return;
        answer.fail(error);
        if (error.code === "unauthorized") return;
        await pause(LIVE_FAULT_SECONDS);
      }
      await pause(LIVE_REST_SECONDS);
    }
  }

  function rest() {
    changeSubject();
    shot = null;
    const hint = h("p", {}, "Then drag across it to ask about one part only.");
    fill(
      screen,
      h(
        ".drop",
        {},
        icon("try"),
        h("h2", {}, "Drop or paste a photo here"),
        hint,
        h(".row", {}, chooseButton, cameraButton),
      ),
    );
    fill(tools);
    answer.rest();
  }

  acceptFiles(screen, receive, signal);
  listShots();
  rest();
  if (shots.length) select(shots[0]);
  return [
    heading("Try", "See what it makes of a photo, and correct it when it is wrong."),
    h(".columns", {}, h(".card.stack.viewer", {}, screen, tools, strip), answer.element),
    code.element,
  ];
}

async function samples() {
  const { classes, strangers } = await request("GET", "/v1/demo");
  const files = await Promise.all([...classes.map(({ test }) => test[0]), ...strangers].map(demoPicture));
  return files.map((file) => ({ file, box: null }));
}

function unseen(file) {
  const why =
    "This browser cannot show it, so there is no box or heat map. The server reads HEIC and TIFF all the same.";
  return h(".drop", {}, icon("photo"), h("h2", {}, file.name), h("p", {}, why));
}

function calls(curl, shot) {
  const [name, box] = [shot?.file?.name ?? "photo.jpg", shot?.box];
  return {
    curl: [curl("/v1/classify", { box }, upload(name))],
    python: [
      `result = client.classify(${python(name)}${box ? `, box=(${box.join(", ")})` : ""})`,
      'print(result.label, result.confidence)  # The label is None for "unknown".',
    ],
  };
}
