// A view's work as curl and Python calls, ready to paste.

import { url } from "../http.js";
import { fill, h } from "../dom.js";
import { storedKey } from "../key.js";
import { button, copyButton } from "./controls.js";
import { icon } from "./icons.js";

let language = "curl";
let open = false;

/** One word for a POSIX shell. */
export const shell = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** A JSON string is also a Python string. */
export const python = (text) => JSON.stringify(text);

/** curl reads `;` and `,` in a form's file name as its own syntax, unless the name is in double quotes. */
export function upload(name) {
  return `-F ${shell(`images=@${/^\w[\w.-]*$/.test(name) ? name : `"./${name.replace(/["\\]/g, "\\$&")}"`}`)}`;
}

export const json = (value) => `-H 'Content-Type: application/json' -d ${shell(JSON.stringify(value))}`;

/** `calls(curl)` gives the lines { curl, python }. It is asked again on `update`. */
export function snippets({ collection }, calls) {
  const code = h("code");
  const tabs = ["curl", "Python"].map((name) => button(name, () => update(name), { kind: "small", anytime: true }));

  function curl(path, query = {}, ...options) {
    const key = storedKey() ? ['-H "Authorization: Bearer $NEWKIND_KEY"'] : [];
    return [`curl ${shell(url(path, query ? { collection, ...query } : {}))}`, ...key, ...options].join(" \\\n  ");
  }

  function update(chosen = language) {
    language = chosen;
    for (const tab of tabs) tab.setAttribute("aria-pressed", tab.textContent === language);
    const lines = calls(curl);
    const client = `client = Client(${python(url("/").slice(0, -1))}, collection=${python(collection)})`;
    const opening = [
      "from newkind import Client",
      "",
      client + (storedKey() ? "  # The key comes from NEWKIND_KEY." : ""),
    ];
    fill(code, language === "curl" ? lines.curl.join("\n\n") : [...opening, ...lines.python].join("\n"));
  }

  update();
  const element = h(
    "details.snippets",
    { open, ontoggle: () => (open = element.open) },
    h("summary", {}, icon("code"), "Do this with curl or Python"),
    h(".card", {}, h(".row", {}, tabs, copyButton(code)), h("pre", { tabIndex: 0 }, code)),
  );
  return { element, update };
}
