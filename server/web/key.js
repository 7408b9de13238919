// The key: where it is kept, and asking for one.

import { h } from "./dom.js";
import { send } from "./http.js";
import { field, toggle } from "./parts/controls.js";
import { ask } from "./parts/dialogs.js";

const ENTRY = "newkind.key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(ENTRY) ?? localStorage.getItem(ENTRY);

export function forgetKey() {
  sessionStorage.removeItem(ENTRY);
  localStorage.removeItem(ENTRY);
}

/** Resolves to whether a key was given, which the server has then accepted. Requests that are refused together share one prompt. */
export function askForKey(reason) {
  asking ??= prompt(reason).finally(() => (asking = null));
  return asking;
}

function prompt(reason) {
  const key = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const lasting = h("input", { type: "checkbox" });
  return ask({
    title: "Enter a key",
    body: [
      h("p", {}, reason),
      field("Key", key, "The server printed an admin key at its first start. “newkind keys create” makes more."),
      toggle("Remember it on this device", lasting, "Otherwise it is forgotten when this tab closes."),
    ],
    verb: "Continue",
    async submit() {
      key.select(); // So that after a refusal the next is typed over it.
      await send("GET", "/v1/keys/current", { key: key.value.trim() });
      forgetKey();
      (lasting.checked ? localStorage : sessionStorage).setItem(ENTRY, key.value.trim());
    },
  });
}
