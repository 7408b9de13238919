// The public REST API, and nothing else. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, forgetKey, storedKey } from "./key.js";
import { NONE_OF_THESE } from "./words.js";

const RETRIES = 4;

export class ApiError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return new URL(`.${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`, document.baseURI).href;
}

/** Resolves to the reply's JSON, or to a Blob for a photo or an archive. */
export async function request(method, path, { query, json, body, signal } = {}) {
  for (let retries = 0; ;) {
    const key = storedKey();
    const headers = {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(json && { "Content-Type": "application/json" }),
    };
    const options = { method, headers, signal, body: json ? JSON.stringify(json) : body };
    const response = await fetch(url(path, query), options).catch(unreachable);
    if (response.ok) return content(response).catch(unreachable);
    const error = await refusal(response);
    if (response.status === 401) await renewKey(key);
    else if (mayRepeat(method, path, response) && retries++ < RETRIES) await pause(retryAfter(response));
    else throw error;
  }
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** The calls on one collection. Work that outlasts a view holds on to this, so it never lands in another. */
export function connect(collection) {
  const call = (method) => (path, options) =>
    request(method, path, { ...options, query: { collection, ...options?.query } });
  const post = call("POST");
  return {
    collection,
    get: call("GET"),
    post,
    patch: call("PATCH"),
    delete: call("DELETE"),

    /** `target` is NONE_OF_THESE or anything with a label. */
    teach(target, files, box) {
      const body = new FormData();
      if (target !== NONE_OF_THESE) body.append("label", target.label);
      for (const file of files) body.append("images", file, file.name);
      return post(target === NONE_OF_THESE ? "/v1/none-of-these" : "/v1/classes", { body, query: { box } });
    },

    async classify(file, query, signal) {
      const body = new FormData();
      body.append("images", file, file.name);
      return (await post("/v1/classify", { body, query, signal })).results[0];
    },
  };
}

// A 429 was never started. A 503 may have been carried out, so only what is harmless twice is sent again.
function mayRepeat(method, path, { status }) {
  const harmless = method === "GET" || ["/v1/classify", "/v1/classes", "/v1/none-of-these"].includes(path);
  return status === 429 || (status === 503 && harmless);
}

const retryAfter = (response) => Number(response.headers.get("Retry-After")) || 1;

async function renewKey(refused) {
  if (storedKey() && storedKey() !== refused) return;
  forgetKey();
  if (!(await askForKey(refused ? "That key is wrong or has been revoked." : "This server needs a key."))) {
    throw new ApiError("unauthorized", "This server needs a key.");
  }
}

async function content(response) {
  if (response.status === 204) return null;
  return response.headers.get("Content-Type") === "application/json" ? parse(await response.text()) : response.blob();
}

/** Like JSON.parse, but a long product number in metadata keeps its last digits. */
export function parse(text) {
  const exact = (_, value, context) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value;
  return JSON.parse(text, /\d{16}/.test(text) ? exact : undefined);
}

async function refusal(response) {
  const error = (await response.json().catch(() => null))?.error;
  const code = error?.code ?? (response.status === 413 ? "too_large" : "internal");
  return new ApiError(code, error?.message ?? `The server answered with status ${response.status}.`);
}

function unreachable(error) {
  if (error.name === "AbortError") throw error;
  throw new ApiError("unavailable", "The server cannot be reached. Check that it is running, then try again.");
}
