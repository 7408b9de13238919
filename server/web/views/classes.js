// Classes: the gallery. The server searches and pages, so its size does not matter here.

import { fill, h } from "../dom.js";
import { blank, heading } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { complain } from "../parts/notices.js";
import { pager } from "../parts/paging.js";
import { whileTyping } from "../parts/picker.js";
import { python, snippets } from "../parts/snippets.js";
import { thumbnails } from "../parts/thumbnails.js";
import { remember } from "../route.js";
import { count, NONE_OF_THESE, number, quoted } from "../words.js";
import { nothingTaught } from "./welcome.js";

const PAGE = 60;

export async function classesView({ api, collection, parameters, link, signal }) {
  if (!collection?.classes && !collection?.none_of_these) return nothingTaught(link, "Classes");
  const photos = thumbnails(api, collection, signal);
  const name = "Search the classes";
  const input = h("input", {
    type: "search",
    maxLength: 200,
    placeholder: name,
    "aria-label": name,
    value: parameters.get("search") ?? "",
  });
  const results = h(".stack");
  const code = snippets(api, (curl) => calls(curl, input.value.trim()));

  const card = ({ id, label, examples, cover }) =>
    h(
      "a.card",
      { href: link("class", { id }), title: label },
      photos.example(cover),
      h("strong", {}, label),
      h("small", {}, count(examples, "example")),
    );

  async function search(text, stale) {
    const over = AbortSignal.any([signal, stale]);
    const gallery = h(".gallery");
    const load = async (cursor) => {
      const page = await api.get("/v1/classes", { query: { search: text, limit: PAGE, cursor }, signal: over });
      return [page.classes.map(card), page.next_cursor];
    };
    const more = await pager(gallery, load, over);
    const why = text ? `No label has ${quoted(text)} in it.` : "Only “none of these” has examples.";
    fill(results, gallery.firstChild ? [gallery, more] : blank("classes", "No class found", why));
    remember("search", text);
    code.update();
  }

  const opening = new AbortController();
  input.oninput = () => opening.abort();
  whileTyping(input, search, complain);
  await search(input.value.trim(), opening.signal);
  const none = h(
    "a.button",
    { href: link("class", { id: NONE_OF_THESE.id }) },
    icon("none"),
    `None of these (${number(collection.none_of_these)})`,
  );
  return [
    heading(
      "Classes",
      `${count(collection.classes, "class")}, ${count(collection.examples, "example")}`,
      collection.none_of_these > 0 && none,
      input,
    ),
    // Above the gallery, whose end may be thousands of classes away.
    code.element,
    results,
  ];
}

function calls(curl, search) {
  return {
    curl: [curl("/v1/classes", { search })],
    python: [
      `for found in client.classes(${search ? `search=${python(search)}` : ""}):`,
      "    print(found.id, found.label, found.examples)",
    ],
  };
}
