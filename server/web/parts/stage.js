// A photo or the camera, with the heat map and a box that can be drawn by pointer or keyboard.

import { fill, h } from "../dom.js";
import { place } from "./thumbnails.js";

const SMALLEST = 0.04;
const STEP = 0.02;
const STILL_SECONDS = 0.3;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

/** `onBox(box)` hears of each finished box, as fractions of the upright photo, and of null when it is removed. */
export function stage(media, box, onBox) {
  const heat = h("canvas.heat", { hidden: true });
  const name = "Box. Arrow keys move it, with Shift they resize it, and Delete removes it.";
  const outline = h(".box", { tabIndex: 0, role: "application", "aria-label": name, onkeydown: nudge });
  const element = fill(h(".frame", { onpointerdown: drag }), media, heat, outline);
  let settling;

  function fit() {
    const [width, height] = [media.naturalWidth ?? media.videoWidth, media.naturalHeight ?? media.videoHeight];
    if (height) element.style.setProperty("--ratio", width / height);
  }

  function draw(shown) {
    outline.hidden = !shown;
    element.classList.toggle("boxed", Boolean(shown));
    if (shown) place(outline, shown);
  }

  function set(next, seconds = 0) {
    box = next?.map((share) => Number(share.toFixed(3))) ?? null;
    draw(box);
    clearTimeout(settling);
    if (seconds) settling = setTimeout(() => element.isConnected && onBox(box), 1000 * seconds);
    else onBox(box);
  }

  function drag(down) {
    // A finger scrolls the page until "Draw a box" has been pressed.
    if (down.button !== 0 || (down.pointerType === "touch" && !box)) return;
    const { left, top, width, height } = element.getBoundingClientRect();
    const at = (event) => [clamp((event.clientX - left) / width), clamp((event.clientY - top) / height)];
    const [x, y] = at(down);
    const spanned = (event) => {
      const [u, v] = at(event);
      const large = Math.min(Math.abs(u - x), Math.abs(v - y)) >= SMALLEST;
      return large ? [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)] : null;
    };
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (event) => draw(spanned(event) ?? box);
    element.onpointerup = element.onpointercancel = (event) => {
      element.onpointermove = element.onpointerup = element.onpointercancel = null;
      if (event.type === "pointerup" && spanned(event)) set(spanned(event));
      else draw(box);
    };
  }

  function nudge(event) {
    if (["Delete", "Backspace", "Escape"].includes(event.key)) return set(null);
    if (!ARROWS[event.key] || !box) return;
    event.preventDefault();
    const [left, top, right, bottom] = box;
    const [x, y] = ARROWS[event.key].map((sign) => sign * STEP);
    const [dx, dy] = [clamp(x, -left, 1 - right), clamp(y, -top, 1 - bottom)];
    const resized = [left, top, clamp(right + x, left + SMALLEST), clamp(bottom + y, top + SMALLEST)];
    set(event.shiftKey ? resized : [left + dx, top + dy, right + dx, bottom + dy], STILL_SECONDS);
  }

  fit();
  draw(box);
  media.onresize = fit;
  return {
    element,

    toggleBox() {
      set(box ? null : [0.2, 0.2, 0.8, 0.8]);
      if (box) outline.focus({ preventScroll: true });
    },

    /** The regions that match stay bright, and the others sink into shade. */
    showHeat(explanation) {
      heat.hidden = !explanation;
      if (!explanation) return;
      const rows = explanation.heat_map;
      const pixels = rows.flat().flatMap((match) => [20 + 235 * match, 14 + 200 * match ** 2, 60, 195 - 160 * match]);
      Object.assign(place(heat, explanation.window), { width: rows[0].length, height: rows.length });
      heat.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), heat.width), 0, 0);
    },
  };
}
