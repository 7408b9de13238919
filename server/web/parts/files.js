// Getting photos from the device: chosen, dropped or pasted. Each comes as { file, path }, the path being its folders.

import { h } from "../dom.js";
import { complain } from "./notices.js";

const SUFFIXES = "apng avif avifs bmp gif heic heif hif jfif jpe jpeg jpg mpo pbm pgm png pnm ppm tif tiff webp".split(
  " ",
);
const SYSTEM_FOLDERS = ["__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"];

const isClutter = (name) => name.startsWith(".") || SYSTEM_FOLDERS.includes(name);

/** A file that was picked by itself always counts, so that the server can say what is wrong with it. */
export function isPhoto({ file, path }) {
  if (!path.length) return true;
  return SUFFIXES.includes(file.name.split(".").pop().toLowerCase()) && ![...path.slice(1), file.name].some(isClutter);
}

/** Opens the device's chooser. `capture` opens a phone's camera app instead. */
export function choose(receive, { folder = false, capture = false } = {}) {
  const accept = folder ? "" : capture ? "image/*" : "image/*,.heic,.heif,.tif,.tiff";
  const input = h("input", { type: "file", accept, multiple: !capture, webkitdirectory: folder });
  if (capture) input.setAttribute("capture", "environment");
  input.onchange = () => receive([...input.files].map(located));
  input.click();
}

/** While the view is shown, the whole page takes drops and pastes, and `target` lights up for them. */
export function acceptFiles(target, receive, signal) {
  const listen = (type, listener) =>
    addEventListener(type, (event) => document.querySelector("dialog") || listener(event), { signal });
  listen("dragover", (event) => target.classList.toggle("inviting", event.dataTransfer.types.includes("Files")));
  listen("dragleave", (event) => event.relatedTarget || target.classList.remove("inviting"));
  listen("drop", (event) => {
    target.classList.remove("inviting");
    if (event.dataTransfer.types.includes("Files")) dropped(event.dataTransfer).then(receive).catch(complain);
  });
  listen("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    receive([...event.clipboardData.files].map(located));
  });
}

/** Sorts photos into loose ones and, by label, those in class folders. `skipped` counts the other files. */
export function sortIntoClasses(found) {
  const photos = found.filter(isPhoto).sort((a, b) => fullName(a).localeCompare(fullName(b), "en", { numeric: true }));
  const roots = new Set(photos.map(({ path }) => path[0]));
  // One folder with folders inside holds the classes. Otherwise each folder is a class itself.
  const depth = roots.size === 1 && photos.some(({ path }) => path.length > 1) ? 1 : 0;
  const classes = new Map();
  const loose = [];
  for (const { file, path } of photos) {
    if (path.length <= depth) loose.push(file);
    else if (classes.has(path[depth])) classes.get(path[depth]).push(file);
    else classes.set(path[depth], [file]);
  }
  return { classes, loose, skipped: found.length - photos.length };
}

const fullName = ({ file, path }) => [...path, file.name].join("/");

const located = (file) => ({ file, path: file.webkitRelativePath.split("/").slice(0, -1) });

async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? walk(entry, []) : { file: item.getAsFile(), path: [] };
  });
  return (await Promise.all(found)).flat();
}

async function walk(entry, path) {
  if (entry.isFile) return [{ file: await new Promise((...settle) => entry.file(...settle)), path }];
  const reader = entry.createReader();
  const found = [];
  // A folder's entries come a hundred at a time.
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    found.push(await Promise.all(batch.map((child) => walk(child, [...path, entry.name]))));
  }
  return found.flat(2);
}
