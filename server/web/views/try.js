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
import { asSeen, preview } from "../parts/thumbnails.js";
import { watch } from "../state.js";
import { answerPanel } from "./answer.js";
import { correct } from "./correction.js";
import { DEMO, demoPicture } from "./welcome.js";

const RECENT = 24;
const CANDIDATES = 5;
const STAGE_SIDE = 1024;
const LIVE_SIDE = 640;
const LIVE_REST_SECONDS = 0.1;
const LIVE_FAULT_SECONDS = 2;

/** By collection, the photos tried since the page was loaded, each { file, box }. */
const recent = new Map();
let heatWanted = false;

export async function tryView(context) {
  const { api, may, signal } = context;
  if (!recent.has(api.collection)) recent.set(api.collection, api.collection === DEMO ? await samples() : []);
  const shots = recent.get(api.collection);
  const [screen, tools, strip] = [
    h(".screen"),
    h(".row.tools"),
    h(".recent", { role: "group", "aria-label": "Photos to try" }),
  ];
  const answer = answerPanel(context, (corrected, target) => correct(api, corrected, target, question.signal));
  const boxButton = button("Draw a box", () => staged.toggleBox(), { icon: "box", anytime: true });
  const heatButton = button("Heat map", toggleHeat, {
    icon: "heat",
    anytime: true,
    title: "Bright where the photo matches the first candidate.",
  });
  const chooseButton = button("Choose a photo", () => choose(receive), { icon: "photo" });
  const cameraButton = button("Live camera", () => (hasLiveCamera() ? goLive() : choose(receive, { capture: true })), {
    icon: "camera",
    anytime: true,
  });
  let [shot, staged, explanation] = [null, null, null];
  let [subject, question] = [new AbortController(), new AbortController()];
  const code = snippets(api, (curl) => calls(curl, shot));

  /** Ends whatever was on the screen, and gives the signal that ends its successor. */
  function changeSubject(next, buttons) {
    subject.abort();
    question.abort();
    subject = new AbortController();
    [shot, staged] = [next, null];
    const focused = document.activeElement;
    fill(screen);
    fill(tools, buttons, next && h(".row.last", {}, boxButton, heatButton));
    if (focused.isConnected) focused.focus({ preventScroll: true });
    for (const each of shots) each.button.setAttribute("aria-pressed", each === shot);
    explain(null);
    return AbortSignal.any([signal, subject.signal]);
  }

  function present(media) {
    staged = stage(media, shot.box, boxed);
    fill(screen, staged.element);
    explain(explanation);
  }

  function explain(latest) {
    explanation = latest;
    staged?.showHeat(heatWanted ? explanation : null);
    heatButton.setAttribute("aria-pressed", heatWanted);
    boxButton.disabled = heatButton.disabled = !staged;
    boxButton.lastChild.textContent = shot?.box ? "Remove box" : "Draw a box";
    code.update();
  }

  function toggleHeat() {
    heatWanted = !heatWanted;
    explain(explanation);
  }

  function boxed(box) {
    shot.box = box;
    explain(null);
    if (shot.file) ask();
  }

  /** The answer follows the collection, so a correction or its undoing shows without being asked for. */
  function ask() {
    question.abort();
    question = new AbortController();
    const [asked, over] = [shot, AbortSignal.any([signal, question.signal])];

    function classify() {
      // A photo goes to the inbox once, and not again for each box that is tried on it.
      const query = { top_k: CANDIDATES, explain: true, box: asked.box, inbox: !asked.sent };
      asked.sent = true;
      return api.classify(asked.file, query, over).catch(({ message }) => ({ failure: message }));
    }

    answer.wait();
    watch(over, classify, (result) => {
      if (result.failure) answer.fail(result.failure, ask);
      else answer.show(result, asked);
      explain(result.explanation);
    }).catch(complain);
  }

  async function select(next) {
    const over = changeSubject(next, [chooseButton, cameraButton]);
    ask();
    next.image ??= await asSeen(next.file, STAGE_SIDE, over);
    if (over.aborted) return;
    if (next.image) present(Object.assign(next.image, { alt: next.file.name }));
    else fill(screen, h(".drop", {}, icon("photo"), h("h2", {}, next.file.name), h("p", {}, "It cannot be shown.")));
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
    select(shots[0]);
  }

  function receive(found) {
    const photos = found.filter(isPhoto);
    if (!photos.length) return notify("There is no photo in that folder.");
    if (photos.length > RECENT)
      notify(`These are the first ${RECENT}. The command newkind classify takes whole folders.`);
    add(photos.slice(0, RECENT).map(({ file }) => ({ file, box: null })));
  }

  async function goLive() {
    const holdButton = button("Hold this frame", hold, { icon: "camera", kind: "primary" });
    const stopButton = button("Stop", stop);
    const over = changeSubject({ file: null, box: null }, [holdButton, stopButton]);
    answer.rest();
    let camera;

    async function hold() {
      const file = await camera?.shoot();
      if (file && !over.aborted) add([{ file, box: shot.box, sent: true }]);
    }

    function stop() {
      rest();
      cameraButton.focus({ preventScroll: true });
    }

    holdButton.focus({ preventScroll: true });
    try {
      camera = await openCamera(over, stop);
      over.throwIfAborted();
    } catch (error) {
      if (!over.aborted) stop();
      throw error;
    }
    stopButton.after(camera.switchButton || "");
    present(camera.video);
    answerFrames(camera, over).catch(complain);
  }

  // One request at a time, so the answer never falls behind the picture, and none while the tab is hidden.
  async function answerFrames(camera, over) {
    while (!over.aborted) {
      await new Promise(requestAnimationFrame);
      const file = await camera.shoot(LIVE_SIDE);
      try {
        const query = { top_k: CANDIDATES, explain: heatWanted, box: shot?.box, inbox: false };
        const result = file && (await api.classify(file, query, over));
        over.throwIfAborted();
        if (result) answer.show(result, null);
        else answer.rest();
        explain(result?.explanation);
      } catch (error) {
        if (over.aborted) return;
        answer.fail(error.message);
        if (error.code === "unauthorized") return;
        await pause(LIVE_FAULT_SECONDS);
      }
      await pause(LIVE_REST_SECONDS);
    }
  }

  function rest() {
    changeSubject(null);
    const hint = h("p", {}, "Then drag across it to ask about one part only.");
    const ways = h(".row", {}, chooseButton, cameraButton);
    fill(screen, h(".drop", {}, icon("try"), h("h2", {}, "Drop or paste a photo here"), hint, ways));
    answer.rest();
  }

  acceptFiles(screen, receive, signal);
  listShots();
  rest();
  if (shots.length) select(shots[0]);
  return [
    heading("Try", `See what it makes of a photo${may("teach") ? ", and correct it when it is wrong" : ""}.`),
    h(".columns", {}, h(".card.stack.viewer", { tabIndex: -1 }, screen, tools, strip), answer.element),
    code.element,
  ];
}

async function samples() {
  const { classes, strangers } = await request("GET", "/v1/demo");
  const files = await Promise.all([...classes.map(({ test }) => test[0]), ...strangers].map(demoPicture));
  return files.map((file) => ({ file, box: null }));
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
