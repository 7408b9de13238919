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
import { follow, region } from "../state.js";
import { count, NONE_OF_THESE, number, quoted } from "../words.js";

const PAGE = 60;

export async function classesView(context) {
  const { api, collection, may, parameters, link, signal } = context;
  const photos = thumbnails(context);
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
  let searching = new AbortController();

  const card = ({ id, label, examples, cover }) =>
    h(
      "a.card",
      { href: link("class", { id }), title: label },
      photos.example(cover),
      h("strong", {}, label),
      h("small", {}, count(examples, "example")),
    );

  async function search(text) {
    searching.abort();
    searching = new AbortController();
    const over = AbortSignal.any([signal, searching.signal]);
    const gallery = h(".gallery");
    const load = async (cursor) => {
      const page = await api.get("/v1/classes", { query: { search: text, limit: PAGE, cursor }, signal: over });
      return [page.classes, page.next_cursor];
    };
    const pages = pager(gallery, load, card, over);
    const why = text ? `No label has ${quoted(text)} in it.` : "Only “none of these” has examples.";
    await follow(over, async () => {
      await pages.reload();
      fill(results, gallery.firstChild ? [gallery, pages.more] : blank("classes", "No class found", why));
    });
    remember("search", text);
    code.update();
  }

  const totals = ({ classes, examples }) => `${count(classes, "class")}, ${count(examples, "example")}`;
  const noneLink = ({ none_of_these: photos }) =>
    photos > 0 &&
    may("teach") &&
    h("a.button", { href: link("class", { id: NONE_OF_THESE.id }) }, icon("none"), `None of these (${number(photos)})`);

  whileTyping(input, search, complain);
  await search(input.value.trim());
  return [
    heading("Classes", await region(signal, collection, totals), await region(signal, collection, noneLink), input),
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
