// Teach: gather photos, name their class, and send them.

import { pause } from "../api.js";
import { fill, h } from "../dom.js";
import { teach } from "../lessons.js";
import { hasLiveCamera, openCamera } from "../parts/camera.js";
import { button, field, form, heading } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { acceptFiles, choose, sortIntoClasses } from "../parts/files.js";
import { icon } from "../parts/icons.js";
import { notify } from "../parts/notices.js";
import { labelInput } from "../parts/picker.js";
import { python, shell, snippets, upload } from "../parts/snippets.js";
import { preview } from "../parts/thumbnails.js";
import { remember } from "../route.js";
import { count, NONE_OF_THESE, number } from "../words.js";
import { progressPanel } from "./progress.js";

const PREVIEWS = 30;
const SERIES = 5;
const SERIES_SECONDS = 0.8;

/** By collection, what has been given and not taught yet. It survives a look at another view. */
const drafts = new Map();

/** `folder` is the name of the one that the files and the label came from. */
const emptyDraft = () => ({ label: "", files: [], folder: null });

addEventListener(
  "beforeunload",
  (event) => [...drafts.values()].some(({ files }) => files.length) && event.preventDefault(),
);

export function teachView(context) {
  const { api, parameters, signal } = context;
  let draft = drafts.get(api.collection) ?? emptyDraft();
  const [label, suggestions] = labelInput(
    context,
    { placeholder: "oat milk" },
    "A new label makes a class, and an existing one adds to it.",
  );
  const items = new WeakMap();
  const tray = h("ul.tray", { "aria-label": "Photos to teach", tabIndex: -1 });
  const source = h(".source");
  const submit = h("button.primary");
  const asNone = button("Teach as none of these", () => send(NONE_OF_THESE), {
    title: "For photos that belong to no class: their like will be answered as unknown.",
  });
  const clear = button("Clear", startOver, { kind: "link.last" });
  const progress = progressPanel(context);
  const code = snippets(api, (curl) => calls(curl, draft));

  function show() {
    const { files } = draft;
    const rest = files.length - PREVIEWS;
    drafts.set(api.collection, draft);
    if (label.value !== draft.label) Object.assign(label, { value: draft.label }).dispatchEvent(new Event("input"));
    fill(tray, files.slice(0, PREVIEWS).map(item), rest > 0 && h("li.rest", {}, `+${number(rest)}`));
    submit.textContent = files.length ? `Teach ${count(files.length, "photo")}` : "Teach";
    submit.disabled = asNone.disabled = clear.hidden = tray.hidden = !files.length;
    code.update();
  }

  function gather(files) {
    draft.files = [...draft.files, ...files];
    show();
  }

  function startOver() {
    draft = emptyDraft();
    show();
  }

  function item(file) {
    function remove() {
      draft.files = draft.files.filter((other) => other !== file);
      if (!draft.files.length && draft.label === draft.folder) startOver();
      else show();
    }
    const name = `Remove ${file.name}`;
    if (!items.has(file))
      items.set(
        file,
        h(
          "li",
          { title: file.name },
          preview(file),
          button(name, remove, { icon: "close", kind: "bare", anytime: true }),
        ),
      );
    return items.get(file);
  }

  function send(target) {
    teach(api, [[target, draft.files]]);
    if (document.activeElement !== label) progress.focus({ preventScroll: true });
    startOver();
    if (!source.querySelector("video")) progress.scrollIntoView({ block: "nearest" });
  }

  async function receive(found) {
    const { classes, loose, skipped } = sortIntoClasses(found);
    // A second folder is a second class, unless the user has named the first.
    const joins = classes.size > 0 && draft.label === draft.folder && !classes.has(draft.folder);
    if (joins) classes.set(draft.folder, draft.files);
    if (classes.size > 1 || (classes.size && loose.length)) {
      if (await confirmFolders(classes, loose.length, skipped)) {
        teach(
          api,
          [...classes].map(([name, files]) => [{ label: name }, files]),
        );
        if (joins) startOver();
        progress.scrollIntoView({ block: "nearest" });
      }
      return gather(loose);
    }
    const [[folder, files] = [null, loose]] = classes;
    if (folder && !draft.label) draft.label = draft.folder = folder;
    gather(files);
    if (skipped || !found.length)
      notify(skipped ? `Skipped ${count(skipped, "file")}: hidden, or not a photo.` : "That folder is empty.");
    (draft.label ? submit : label).focus();
  }

  function offerFiles() {
    const camera = () => (hasLiveCamera() ? offerCamera() : choose(receive, { capture: true }));
    const ways = [
      button("Choose photos", () => choose(receive), { icon: "photo" }),
      button("Choose a folder", () => choose(receive, { folder: true }), { icon: "folder" }),
      button("Use the camera", camera, { icon: "camera", anytime: true }),
    ];
    const hint = h("p", {}, "A folder with one subfolder for each class teaches them all.");
    fill(source, h(".drop", {}, icon("photo"), h("h2", {}, "Drop or paste photos here"), hint, h(".row", {}, ways)));
    return ways.at(-1);
  }

  async function offerCamera() {
    const session = new AbortController();
    const over = AbortSignal.any([signal, session.signal]);
    const close = () => {
      session.abort();
      offerFiles().focus();
    };
    const camera = await openCamera(over, close);

    // Teach and Clear end a series, so that none of its shots joins the next class.
    async function shoot(shots) {
      const mine = draft;
      for (let n = 0; n < shots; n++) {
        const file = await pause(n && SERIES_SECONDS).then(() => camera.shoot());
        if (!file || over.aborted || draft !== mine) return;
        camera.video.animate({ opacity: [0.4, 1] }, 200);
        gather([file]);
      }
    }

    const shutter = button("Take a photo", () => shoot(1), { icon: "camera", anytime: true });
    const controls = [
      shutter,
      button("Take five in a row", () => shoot(SERIES), { anytime: true }),
      camera.switchButton,
      button("Close the camera", close, { icon: "close", kind: "bare", anytime: true }),
    ];
    fill(source, h(".viewfinder", {}, camera.video, h(".row", {}, controls)));
    shutter.focus();
  }

  label.addEventListener("input", () => {
    draft.label = label.value;
    code.update();
  });
  draft.label = parameters.get("label") ?? draft.label;
  remember("label", null);
  acceptFiles(source, receive, signal);
  offerFiles();
  show();
  const fields = [field("Label", label), suggestions, source, tray, h(".row", {}, submit, asNone, clear)];
  return [
    heading("Teach", "Name a class and show about five photos of it, from different sides and in different places."),
    h(
      ".columns",
      {},
      form(".card.stack", submit, () => send({ label: label.value.trim() }), fields),
      progress,
    ),
    code.element,
  ];
}

function confirmFolders(classes, loose, skipped) {
  const photos = [...classes.values()].reduce((sum, files) => sum + files.length, 0);
  const rows = [...classes].map(([name, files]) =>
    h("li", {}, h("span", {}, name), h("small", {}, count(files.length, "photo"))),
  );
  return ask({
    title: `Teach ${count(classes.size, "class")} from ${count(photos, "photo")}?`,
    body: [
      h("ul.folders", { tabIndex: 0 }, rows),
      loose > 0 && h("p", {}, `Outside these folders, and left for you to name: ${count(loose, "photo")}.`),
      skipped > 0 && h("p", {}, `Skipped ${count(skipped, "file")}: hidden, or not a photo.`),
    ],
    verb: "Teach",
  });
}

function calls(curl, { label: typed, files }) {
  const label = typed.trim() || "oat milk";
  const names = files.length
    ? files.slice(0, PREVIEWS).map((file) => file.name)
    : [1, 2, 3, 4, 5].map((n) => `${n}.jpg`);
  return {
    // Unlike -F, --form-string gives no meaning to a label's @, < or ;.
    curl: [curl("/v1/classes", {}, `--form-string ${shell(`label=${label}`)}`, ...names.map(upload))],
    python: [`client.teach(${python(label)}, [${names.map(python).join(", ")}])`],
  };
}
