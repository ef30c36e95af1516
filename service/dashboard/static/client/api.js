// Calls to the REST API. Addresses are relative, so that a proxy may put a prefix before them.

import { createStore } from "../ui/view.js";
import { forgetToken, readToken } from "./token.js";

export const API = "api/v1";
const PROBLEM = "application/problem+json";
const TIMEOUT_MS = 30_000;

/** Counts this tab's changes, after each of which everything on show is read again. */
export const changes = createStore(0);

class Refusal extends Error {
  /** `errors` name each value that was refused, by its `pointer` or its `parameter`. */
  constructor(status, { detail = `the answer was HTTP ${status}`, errors = [] }) {
    super(status === 401 ? "you are not signed in, or your token has been revoked" : detail);
    this.status = status;
    this.errors = errors;
  }
}

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export const rigPath = (name) => `/rigs/${encodeURIComponent(name)}`;

/** A path with a query. Null values are left out, and an array repeats its key. */
export function withQuery(path, query) {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values].flat().flatMap((value) => (value == null ? [] : [[key, value]])),
  );
  return `${path}?${new URLSearchParams(pairs)}`;
}

/**
 * A browser gives a host six connections, which slow answers in any of its windows can use up.
 * Requests without cookies get six of their own (https://fetch.spec.whatwg.org/#connections), and
 * those are kept for a stop and the sign-in before it.
 */
async function fetchUrgently(address, request) {
  // Chromium holds back requests of low priority, whichever connections they would use.
  const urgent = { ...request, priority: "high" };
  const response = await fetch(address, { ...urgent, credentials: "omit" }).catch(() => null);
  const isOurs = response?.ok || response?.headers.get("Content-Type") === PROBLEM;
  // A proxy in between may insist on its cookie or on a client's certificate.
  return isOurs ? response : fetch(address, urgent);
}

function noAnswer() {
  throw new Error("the service did not answer");
}

/**
 * Resolves to a successful response; throws an error whose message a user can read. A token that
 * the service refuses is forgotten, which signs the page out.
 */
export async function send(address, { token = readToken(), headers, isUrgent, ...options } = {}) {
  const authorization = token ? { Authorization: `Bearer ${token}` } : {};
  const request = { ...options, cache: "no-store", headers: { ...headers, ...authorization } };
  const response = await (isUrgent ? fetchUrgently : fetch)(address, request).catch(noAnswer);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  if (response.status === 401 && token && token === readToken()) forgetToken({ wasRefused: true });
  throw new Refusal(response.status, problem);
}

async function call(path, { signal, timeoutMs = TIMEOUT_MS, ...options }) {
  const ended = new AbortController();
  const end = () => ended.abort();
  const deadline = setTimeout(end, timeoutMs);
  signal?.addEventListener("abort", end);
  if (signal?.aborted) end();
  try {
    const response = await send(API + path, { ...options, signal: ended.signal });
    return response.status === 204 ? null : await response.json().catch(noAnswer);
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener("abort", end);
  }
}

// When the browser runs short of connections, a command goes first.
export const read = (path, options) => call(path, { priority: "low", ...options });

/** Send an object as JSON, or a file as it is. */
export async function change(method, path, content = {}, options = {}) {
  const [type, body] =
    content instanceof Blob
      ? ["application/octet-stream", content]
      : ["application/json", JSON.stringify(content)];
  const answer = await call(path, { ...options, method, body, headers: { "Content-Type": type } });
  // A stop is sent many times over, and the stream shows what comes of it.
  if (!options.isUrgent) changes.set(changes.get() + 1);
  return answer;
}

function offeredName(reply) {
  const [, isEncoded, name] = reply.headers
    .get("Content-Disposition")
    .match(/filename(\*=utf-8'')?(?:=")?([^"]+)/);
  return isEncoded ? decodeURIComponent(name) : name;
}

/** Save an answer as a file, by default under its own name. A link could not carry the token. */
export async function download(path, fileName) {
  const reply = await send(API + path);
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(document.createElement("a"), { href, download: fileName ?? offeredName(reply) }).click();
  URL.revokeObjectURL(href);
  return reply.headers;
}
