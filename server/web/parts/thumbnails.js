// Stored photos. They are fetched as blobs, since a key travels only in a header, and only once they near the screen.

import { h } from "../dom.js";
import { icon } from "./icons.js";

const AT_ONCE = 4;
const CACHED = 500;

/** Makes a view's thumbnails, each with its box outlined. Where there is no photo to be had, an icon stands in. */
export function thumbnails(api, collection, signal) {
  const cache = new Map();
  const loaders = new WeakMap();
  const waiting = new Set();
  let fetching = 0;
  let available = collection?.settings.keep_photos ?? true;

  const observer = new IntersectionObserver(
    (entries) => {
      // What was scrolled past before its turn is not fetched at all.
      for (const { target, isIntersecting } of entries) waiting[isIntersecting ? "add" : "delete"](target);
      advance();
    },
    { rootMargin: "300px" },
  );
  signal.addEventListener("abort", () => observer.disconnect());

  function advance() {
    for (const frame of waiting) {
      if (fetching >= AT_ONCE || signal.aborted) return;
      waiting.delete(frame);
      observer.unobserve(frame);
      fetching++;
      loaders
        .get(frame)()
        .finally(() => {
          fetching--;
          advance();
        });
    }
  }

  async function photo(path) {
    if (!available) return null;
    try {
      const blob = cache.get(path) ?? (await api.get(path, { signal }));
      cache.set(path, blob);
      if (cache.size > CACHED) cache.delete(cache.keys().next().value);
      return blob;
    } catch (error) {
      if (["forbidden", "unauthorized"].includes(error.code)) available = false;
      return null;
    }
  }

  function thumbnail(path, box) {
    const frame = h("span.thumbnail");
    loaders.set(frame, async () => show(frame, await photo(path), box));
    observer.observe(frame);
    return frame;
  }

  return {
    example: (id, box) => thumbnail(`/v1/examples/${id}/photo`, box),
    inbox: (id, box) => thumbnail(`/v1/inbox/${id}/photo`, box),
  };
}

/** A photo on this device. */
export function preview(file) {
  const frame = h("span.thumbnail");
  show(frame, file);
  return frame;
}

/** Resolves to null for what the browser cannot show, such as HEIC and TIFF. */
export function decode(blob) {
  return new Promise((resolve) => {
    const source = URL.createObjectURL(blob);
    const image = h("img", { alt: "", draggable: false, decoding: "async", src: source });
    image.onload = image.onerror = (event) => {
      URL.revokeObjectURL(source);
      resolve(event.type === "load" ? image : null);
    };
  });
}

/** Lays an element over the part of its parent that a box covers. */
export function place(element, [left, top, right, bottom]) {
  const shares = { left, top, width: right - left, height: bottom - top };
  for (const [side, share] of Object.entries(shares)) element.style[side] = `${100 * share}%`;
  return element;
}

async function show(frame, blob, box) {
  const image = blob && (await decode(blob));
  if (!image) return frame.append(icon("photo"), h("small", {}, blob?.name?.match(/\.(\w{1,5})$/)?.[1]));
  if (!box) return frame.append(image);
  const longest = Math.max(image.naturalWidth, image.naturalHeight);
  const [x, y] = [image.naturalWidth, image.naturalHeight].map((side) => (1 - side / longest) / 2);
  frame.append(place(h("span.whole", {}, image, place(h("span.outline"), box)), [x, y, 1 - x, 1 - y]));
}
