// The stream of health, and the server's clock that comes with it.

import { createStore } from "../ui/view.js";
import { API, pause, read, send } from "./api.js";
import { forgetToken, mayRead, readToken, session } from "./token.js";

const SILENCE_MS = 6000;
const RETRY_MS = 2000;
const GLANCE_PAUSE_MS = 1000;
const HIDDEN_PAUSE_MS = 10_000;
const NOTHING_KNOWN = {
  caller: null,
  rigs: new Map(),
  heardAt: null,
  shakers: null,
  areShakersFresh: false,
};

/**
 * `status` is "connecting", "live", "lost" or "signed-out". `rigs` maps names to health, and
 * `shakers` to acquisition, which the service can tell even while the stream fails.
 */
export const live = createStore({ status: "connecting", ...NOTHING_KNOWN });

const update = (news) => live.set({ ...live.get(), ...news });
const lacksStream = () => ["connecting", "lost"].includes(live.get().status);
let clockOffsetMs = Date.now() - performance.now();
let interruption = new AbortController();

/** The server's time in milliseconds, since this computer's clock may be wrong. */
export const now = () => performance.now() + clockOffsetMs;

const reconnect = () => interruption.abort();

// A browser gives a host six connections. So only its newest visible window holds the stream
// open, and the others glance at it. Web Locks would need HTTPS.
const windows = new BroadcastChannel("boltwatch.stream");
let newerWindowHeardMs = -Infinity;
windows.onmessage = ({ data: openedAt }) => {
  if (openedAt > performance.timeOrigin) newerWindowHeardMs = performance.now();
};

export async function keepConnected() {
  document.addEventListener("visibilitychange", reconnect);
  session.listen(() => {
    const { status } = live.get();
    update({ caller: null, status: status === "signed-out" ? "connecting" : status });
    reconnect();
  });
  watchShakers();
  for (;;) {
    interruption = new AbortController();
    const { signal } = interruption;
    const pauseMs = await connect(signal);
    if (signal.aborted) continue;
    await new Promise((resume) => {
      signal.onabort = resume;
      setTimeout(resume, pauseMs);
    });
  }
}

/** Follow one stream to its end, and resolve to the pause before the next. */
async function connect(interrupted) {
  if (!mayRead()) {
    update({ status: "signed-out", ...NOTHING_KNOWN });
    return RETRY_MS;
  }
  const ended = new AbortController();
  const end = () => ended.abort();
  interrupted.addEventListener("abort", end);
  let watchdog = setTimeout(end, SILENCE_MS);
  try {
    const identified = live.get().caller ?? identify({ timeoutMs: SILENCE_MS });
    const { body } = await send(`${API}/stream`, { signal: ended.signal, priority: "low" });
    await identified;
    if (!live.get().caller) throw new Error("the service did not say whose token this is");
    const rigs = new Map();
    let hasTicked = false;
    for await (const { event, data } of serverSentEvents(body)) {
      if (event === "health") rigs.set(data.rig, data);
      if (event === "gone") rigs.delete(data.rig);
      if (event !== "tick") continue;
      hasTicked = true;
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      hearOfRigs(rigs, data.time);
      if (document.hidden) return HIDDEN_PAUSE_MS;
      if (performance.now() - newerWindowHeardMs < SILENCE_MS) return GLANCE_PAUSE_MS;
      windows.postMessage(performance.timeOrigin);
    }
    if (hasTicked) return 0;
  } catch (error) {
    if (interrupted.aborted) return 0;
    if (error.status === 401 || error.status === 403) {
      if (readToken()) forgetToken({ wasRefused: true });
      else update({ status: "signed-out", ...NOTHING_KNOWN });
      return RETRY_MS;
    }
  } finally {
    clearTimeout(watchdog);
    end();
  }
  update({ status: "lost", areShakersFresh: lacksStream() && live.get().areShakersFresh });
  return RETRY_MS;
}

/** Learn whose token this is, if the service will say. */
export async function identify(options) {
  const token = readToken();
  const caller = await read("/me", options).catch(() => null);
  if (caller && token === readToken()) update({ caller });
}

function hearOfRigs(rigs, time) {
  clockOffsetMs = Date.parse(time) - performance.now();
  const driven = [...rigs.values()].filter((health) => health.acquisition);
  const shakers = new Map(driven.map(({ rig, acquisition }) => [rig, acquisition]));
  update({ status: "live", rigs: new Map(rigs), heardAt: now(), shakers, areShakersFresh: true });
}

export function hearOfShaker(rig, acquisition) {
  const { shakers } = live.get();
  if (lacksStream() && shakers) update({ shakers: new Map(shakers).set(rig, acquisition) });
}

/** The stream needs the database, and this list does not. */
async function watchShakers() {
  for (;;) {
    await pause(GLANCE_PAUSE_MS);
    if (!lacksStream()) continue;
    const options = { timeoutMs: SILENCE_MS };
    const page = !document.hidden && (await read("/shakers", options).catch(() => null));
    const shakers = page ? new Map(page.items.map((one) => [one.rig, one])) : live.get().shakers;
    if (lacksStream()) update({ shakers, areShakersFresh: Boolean(page) });
  }
}

/** EventSource cannot send a token, so the stream is read here. */
async function* serverSentEvents(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const lines = block.split("\n");
      const field = (start) => lines.find((line) => line.startsWith(start))?.slice(start.length);
      const event = field("event: ");
      if (event) yield { event, data: JSON.parse(field("data: ")) };
    }
  }
}
