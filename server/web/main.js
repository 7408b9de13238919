// Shows the view that the address names.

import { connect } from "./api.js";
import { defaultCollection, findCollection, forgetCollections, switcher } from "./collections.js";
import { fill, h } from "./dom.js";
import { askForKey } from "./key.js";
import { blank, button } from "./parts/controls.js";
import { icon } from "./parts/icons.js";
import { address, current, go, remember } from "./route.js";
import { classView } from "./views/class.js";
import { classesView } from "./views/classes.js";
import { reportView } from "./views/report.js";
import { reviewView } from "./views/review.js";
import { settingsView } from "./views/settings.js";
import { teachView } from "./views/teach.js";
import { tryView } from "./views/try.js";
import { welcomeView } from "./views/welcome.js";

// A view takes { api, collection, parameters, link, signal } and gives its elements.
// `collection` is null until it exists, and `signal` aborts when the view is left.
const VIEWS = new Map([
  ["teach", { title: "Teach", show: teachView }],
  ["try", { title: "Try", show: tryView }],
  ["classes", { title: "Classes", show: classesView }],
  ["class", { title: "Class", show: classView, under: "classes" }],
  ["review", { title: "Review", show: reviewView }],
  ["report", { title: "Report", show: reportView }],
  ["settings", { title: "Settings", show: settingsView }],
]);
const WELCOME = { title: "Welcome", show: welcomeView };

const main = document.querySelector("main");
let showing = new AbortController();
let place = null;

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const [opening, moved] = [place === null, place !== location.hash];
  main.setAttribute("aria-busy", "true");
  main.inert = true;
  const elements = await build(signal).catch(obstacle);
  if (signal.aborted) return;
  place = location.hash;
  fill(main, elements).removeAttribute("aria-busy");
  main.inert = false;
  if (moved) scrollTo(0, 0);
  if (!opening && document.activeElement === document.body) main.focus({ preventScroll: true });
}

async function build(signal) {
  const { view: wanted, parameters } = current();
  const name = parameters.get("collection") || (await defaultCollection());
  const collection = await findCollection(name);
  signal.throwIfAborted();
  remember("collection", name);
  const id = VIEWS.has(wanted) ? wanted : collection?.classes ? "try" : "";
  const view = VIEWS.get(id) ?? WELCOME;
  const link = (target, more) => address(target, name, more);
  document.title = `${view.title} · ${name} · newkind`;
  document.querySelector(".brand").href = link("");
  fill(document.querySelector("nav"), tabs(view.under ?? id, link));
  switcher(name, view.under ?? (VIEWS.has(wanted) ? wanted : ""));
  return view.show({ api: connect(name), collection, parameters, link, signal });
}

function tabs(active, link) {
  return [...VIEWS]
    .filter(([, view]) => !view.under)
    .map(([id, { title }]) =>
      h("a", { href: link(id), "aria-current": id === active ? "page" : undefined }, icon(id), title),
    );
}

function obstacle(error) {
  if (!error.code && error.name !== "AbortError") reportError(error);
  if (error.code === "unauthorized") {
    return blank(
      "key",
      "A key is needed",
      error.message,
      button("Enter a key", () => go(), { kind: "primary" }),
    );
  }
  if (error.code === "forbidden") {
    const another = async () => {
      if (!(await askForKey(error.message))) return;
      forgetCollections();
      go();
    };
    return blank("key", "This key does not allow that", error.message, button("Use another key", another));
  }
  const start = h("a.button", { href: "#/" }, "Go to the start");
  return blank(
    "warning",
    "This cannot be shown",
    error.message,
    button("Try again", () => go()),
    start,
  );
}

addEventListener("hashchange", show);
// A photo dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
show();
