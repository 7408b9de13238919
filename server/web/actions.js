// What happens between pressing a control and seeing its outcome, for every control alike.

import { writes } from "./api.js";
import { complain } from "./parts/notices.js";
import { catchUp, refresh } from "./state.js";

const OUT_OF_DATE = ["not_found", "conflict", "stale", "forbidden"];
const main = document.querySelector("main");
const PAGE = [main, ...document.querySelectorAll("#collections, #notices")];

/** For each held part of the page or dialog, the control whose action is running. */
const holders = new Map();

export const isHeld = (area) => holders.has(area);

/**
 * Runs `work` and shows its failure. Until it has ended and the page shows what it changed, the other controls of the
 * page, or of the control's dialog, do nothing. One that is harmless at `anytime` neither waits nor holds others up.
 */
export async function run(control, work, { anytime = false, onError = complain } = {}) {
  const dialog = control.closest("dialog");
  const areas = anytime ? [] : dialog ? [dialog] : PAGE;
  if (control.hasAttribute("aria-busy") || areas.some(isHeld)) return;
  const [before, focused] = [writes, document.activeElement !== document.body];
  control.setAttribute("aria-busy", "true");
  for (const area of areas) {
    holders.set(area, control);
    area.setAttribute("aria-disabled", "true");
  }
  try {
    await work();
  } catch (error) {
    onError(error);
    if (writes === before && OUT_OF_DATE.includes(error.code)) await refresh();
  }
  if (writes !== before && !anytime) await catchUp();
  control.removeAttribute("aria-busy");
  release(areas.filter((area) => holders.get(area) === control));
  if (focused && document.activeElement === document.body) main.focus({ preventScroll: true });
}

function release(areas) {
  for (const area of areas) {
    holders.delete(area);
    area.removeAttribute("aria-disabled");
  }
}

// Work that outlasts its view still reports its outcome, but does not hold up the next view.
addEventListener("hashchange", () => release(PAGE));
