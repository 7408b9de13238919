// Teach: gather photos, name their class, and send them.

import { pause } from "../api.js";
import { fill, h } from "../dom.js";
import { lessons, teach } from "../lessons.js";
import { hasLiveCamera, openCamera } from "../parts/camera.js";
import { button, field, form, heading } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { acceptFiles, choose, sortIntoClasses } from "../parts/files.js";
import { icon } from "../parts/icons.js";
import { notify } from "../parts/notices.js";
import { labelInput } from "../parts/picker.js";
import { python, shell, snippets, upload } from "../parts/snippets.js";
import { preview } from "../parts/thumbnails.js";
import { count, NONE_OF_THESE, number } from "../words.js";
import { progressPanel } from "./progress.js";

const PREVIEWS = 30;
const SERIES = 5;
const SERIES_SECONDS = 0.8;

/** Photos that have not been taught yet survive a look at another view. */
let gathered = [];

export function teachView(context) {
  const { api, collection, parameters, signal } = context;
  const exists = () => collection || lessons.some((each) => each.taught && each.api.collection === api.collection);
  const [label, suggestions] = labelInput(api, exists, {
    placeholder: "oat milk",
    value: parameters.get("label") ?? "",
  });
  const previews = new WeakMap();
  const tray = h("ul.tray", { "aria-label": "Photos to teach" });
  const source = h(".source");
  const submit = h("button.primary");
  const asNone = button("Teach as none of these", () => send(NONE_OF_THESE), {
    title: "For photos that belong to no class: their like will be answered as unknown.",
  });
  const clear = button("Clear", () => gather([]), { kind: "link.last" });
  const progress = progressPanel(context);
  const code = snippets(api, (curl) => calls(curl, label.value.trim() || "oat milk"));

  function gather(files) {
    gathered = files;
    const rest = files.length - PREVIEWS;
    fill(tray, files.slice(0, PREVIEWS).map(item), rest > 0 && h("li.rest", {}, `+${number(rest)}`));
    submit.textContent = files.length ? `Teach ${count(files.length, "photo")}` : "Teach";
    submit.disabled = asNone.disabled = clear.hidden = tray.hidden = !files.length;
    code.update();
  }

  function item(file) {
    const remove = () => gather(gathered.filter((other) => other !== file));
    if (!previews.has(file)) previews.set(file, preview(file));
    return h(
      "li",
      { title: file.name },
      previews.get(file),
      button(`Remove ${file.name}`, remove, { icon: "close", kind: "bare" }),
    );
  }

  function send(target) {
    teach(api, [[target, gathered]]);
    label.value = "";
    gather([]);
    progress.update();
  }

  async function receive(found) {
    const { classes, loose, skipped } = sortIntoClasses(found);
    const [only] = classes.size === 1 && !loose.length ? classes : [];
    if (only && !label.value) label.value = only[0];
    if (only || loose.length) gather([...gathered, ...(only?.[1] ?? loose)]);
    if (classes.size && !only) {
      if (await confirmFolders(classes, loose.length, skipped))
        teach(
          api,
          [...classes].map(([name, files]) => [{ label: name }, files]),
        );
      return progress.update();
    }
    if (skipped || !found.length)
      notify(skipped ? `Skipped ${count(skipped, "file")}: hidden, or not a photo.` : "That folder is empty.");
    (label.value ? submit : label).focus();
  }

  function offerFiles() {
    const camera = () => (hasLiveCamera() ? offerCamera() : choose(receive, { capture: true }));
    const ways = [
      button("Choose photos", () => choose(receive), { icon: "photo" }),
      button("Choose a folder", () => choose(receive, { folder: true }), { icon: "folder" }),
      button("Use the camera", camera, { icon: "camera" }),
    ];
    const hint = h("p", {}, "A folder with one subfolder for each class teaches them all.");
    fill(source, h(".drop", {}, icon("photo"), h("h2", {}, "Drop or paste photos here"), hint, h(".row", {}, ways)));
    return ways.at(-1);
  }

  async function offerCamera() {
    const session = new AbortController();
    const over = AbortSignal.any([signal, session.signal]);
    const camera = await openCamera(over);
    const shoot = async () => {
      const file = await camera.shoot();
      if (!file || over.aborted) return;
      camera.video.animate({ opacity: [0.4, 1] }, 200);
      gather([...gathered, file]);
    };
    const series = async () => {
      for (let n = 0; n < SERIES && !over.aborted; n++) await pause(n && SERIES_SECONDS).then(shoot);
    };
    const close = () => {
      session.abort();
      offerFiles().focus();
    };
    const shutter = button("Take a photo", shoot, { icon: "camera" });
    const controls = [
      shutter,
      button("Take five in a row", series),
      camera.switchButton,
      button("Close the camera", close, { icon: "close", kind: "bare" }),
    ];
    fill(source, h(".viewfinder", {}, camera.video, h(".row", {}, controls)));
    shutter.focus();
  }

  label.addEventListener("input", () => code.update());
  acceptFiles(source, receive, signal);
  offerFiles();
  gather(gathered);
  const named = field("Label", label, "A new label makes a class, and an existing one adds to it.");
  const fields = [named, suggestions, source, tray, h(".row", {}, submit, asNone, clear)];
  return [
    heading("Teach", "Name a class and show about five photos of it, from different sides and in different places."),
    h(
      ".columns",
      {},
      form(".card.stack", submit, () => send({ label: label.value.trim() }), fields),
      progress.element,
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

function calls(curl, label) {
  const names = gathered.length
    ? gathered.slice(0, PREVIEWS).map((file) => file.name)
    : [1, 2, 3, 4, 5].map((n) => `${n}.jpg`);
  return {
    // Unlike -F, --form-string gives no meaning to a label's @, < or ;.
    curl: [curl("/v1/classes", {}, `--form-string ${shell(`label=${label}`)}`, ...names.map(upload))],
    python: [`client.teach(${python(label)}, [${names.map(python).join(", ")}])`],
  };
}
