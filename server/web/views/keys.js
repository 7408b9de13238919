// Keys: who may use the server, and for what.

import { request } from "../api.js";
import { NAME_PATTERN, NAME_RULE } from "../collections.js";
import { h } from "../dom.js";
import { storedKey } from "../key.js";
import { backLink, blank, button, copyButton, entry, field, heading } from "../parts/controls.js";
import { ask, confirm, modal } from "../parts/dialogs.js";
import { notify } from "../parts/notices.js";
import { json, snippets } from "../parts/snippets.js";
import { currentKey, region } from "../state.js";
import { listed, quoted } from "../words.js";

const ROLES = {
  classify: "classify: only asks what photos show",
  teach: "teach: also teaches, corrects and sees stored photos",
  admin: "admin: also changes settings, exports and deletes",
};

export const scopeOf = ({ role, collections }) =>
  `${role} in ${collections ? listed(collections.map(quoted)) : "every collection"}`;

const titleOf = ({ id, name }) => name || `Key ${id}`;

export async function keysView({ api, link, signal }) {
  const about = storedKey()
    ? "A key is shown once, when it is made."
    : "This server answers its own machine without a key. Keys count once it is opened to others.";
  return [
    backLink(link("settings"), "Settings"),
    heading("Keys", about, button("New key", create, { icon: "plus", kind: "primary" })),
    await region(signal, () => request("GET", "/v1/keys", { signal }), list),
    snippets(api, calls).element,
  ];
}

function list({ keys }) {
  if (!keys.length)
    return blank("key", "No keys yet", "Make one for each program or person, so that each can be revoked alone.");
  const row = (key) =>
    entry(
      [titleOf(key), " ", key.id === currentKey().id && h("span.badge.good", {}, "yours")],
      scopeOf(key),
      button("Revoke", () => revoke(key), { kind: "small.danger", "aria-label": `Revoke ${titleOf(key)}` }),
    );
  return h(".card.entries", {}, keys.map(row));
}

async function create() {
  const name = h("input", { required: true, maxLength: 200, placeholder: "till 3" });
  const role = h(
    "select",
    {},
    Object.entries(ROLES).map(([value, text]) => new Option(text, value)),
  );
  const limit = h("input", { pattern: `[ ,]*(${NAME_PATTERN}([ ,]+|$))*`, title: NAME_RULE, placeholder: "all" });
  const body = [
    field("Name", name),
    field("Role", role),
    field("Collections", limit, "Names with commas between them. They need not exist yet."),
  ];
  const submit = () =>
    request("POST", "/v1/keys", {
      json: { name: name.value, role: role.value, collections: limit.value.match(/[^ ,]+/g) },
    });
  const created = await ask({ title: "New key", body, verb: "Create", submit });
  if (!created) return;
  const secret = h("code.secret", {}, created.key);
  await modal(`The key for ${quoted(created.name)}`, (close) =>
    h(
      ".stack",
      {},
      h("p", {}, "Copy it now. The server keeps only its hash, so it cannot be shown again."),
      secret,
      h(
        ".row",
        {},
        copyButton(secret),
        button("Done", () => close(true), { kind: "small.primary" }),
      ),
    ),
  );
}

async function revoke(key) {
  const { keys } = await request("GET", "/v1/keys");
  const admins = keys.filter((each) => each.role === "admin" && !each.collections);
  const consequences = [
    "Whatever uses it is refused from its next request on. This cannot be undone.",
    key.id === currentKey().id && "It is the key that this page uses, so you will be asked for another.",
    admins.length === 1 && admins[0].id === key.id && "No other key in this list can manage keys.",
  ];
  if (
    await confirm(`Revoke ${quoted(titleOf(key))}?`, consequences, "Revoke", () =>
      request("DELETE", `/v1/keys/${key.id}`),
    )
  ) {
    notify(`Revoked ${quoted(titleOf(key))}.`);
  }
}

function calls(curl) {
  return {
    curl: [curl("/v1/keys", null, json({ name: "till 3", role: "classify" }))],
    python: ['print(client.create_key("classify", name="till 3").key)'],
  };
}
