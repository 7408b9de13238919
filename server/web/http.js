// One request and its reply. Paths are relative, so the page also works under a proxy's prefix.

import { parseReply } from "./json.js";
import { plain } from "./words.js";

export class ApiError extends Error {
  constructor(code, message, { status, retryAfter } = {}) {
    super(message);
    Object.assign(this, { code, status, retryAfter });
  }
}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return new URL(`.${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`, document.baseURI).href;
}

/** Resolves to { value, tag }: the reply's JSON, or a Blob for a photo or an archive, and its ETag. */
export async function send(method, path, { key, query, json, body, ifMatch, signal } = {}) {
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(json && { "Content-Type": "application/json" }),
    ...(ifMatch && { "If-Match": ifMatch }),
  };
  const options = { method, headers, signal, body: json ? JSON.stringify(json) : body };
  const response = await fetch(url(path, query), options).catch(unreachable);
  if (!response.ok) throw await refusal(response);
  return { value: await content(response).catch(unreachable), tag: response.headers.get("ETag") };
}

/** For `catch`, where it is no fault if the thing is gone. */
export const unlessGone = (error) => (error.code === "not_found" ? null : Promise.reject(error));

async function content(response) {
  if (response.status === 204) return null;
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  return isJson ? parseReply(await response.text()) : response.blob();
}

async function refusal(response) {
  const { status, headers } = response;
  const error = (await response.json().catch(() => null))?.error;
  const code = error?.code ?? (status === 413 ? "too_large" : "internal");
  const message = error?.message ? plain(error.message) : `The server answered with status ${status}.`;
  return new ApiError(code, message, { status, retryAfter: Number(headers.get("Retry-After")) || 1 });
}

function unreachable(error) {
  if (error.name === "AbortError") throw error;
  throw new ApiError("unavailable", "The server cannot be reached. Check that it is running, then try again.");
}
