// Stops, each of which is sent again and again until the rig's worker has confirmed it.

import { createStore } from "../ui/view.js";
import { change, pause, read, rigPath } from "./api.js";
import { hearOfShaker, identify, live, now } from "./live.js";
import { readToken } from "./token.js";

const REPEAT_MS = 500;
const ANSWER_MS = 5000;
const LOGBOOK_MS = 1000;
const OVERDUE_MS = 3000;
/** Whoever signs in later than this is unlikely to be the one who pressed Stop. */
const SIGN_IN_MS = 5 * 60_000;

/** Stands for every rig, on a page that has not been able to learn their names. */
export const EVERY_RIG = null;

/** The stops that are not yet confirmed, by rig. */
export const stops = createStore(new Map());

/** Those that ended last, and how: "confirmed", "overtaken", "expired" or "withdrawn". */
export const endedStops = createStore({ rigs: [], outcome: null });

/** The starts that the service has not answered yet, by rig. */
export const starts = createStore(new Map());

const put = (store, key, value) => store.set(new Map(store.get()).set(key, value));
const remove = (store, key) => store.set(new Map([...store.get()].filter(([one]) => one !== key)));

export const RESPONDING_ROLES = ["responder", "operator"];

export const awaitsToken = () =>
  stops.get().size > 0 &&
  !(readToken() && RESPONDING_ROLES.includes(live.get().caller?.role ?? "operator"));

export function stop(rigs) {
  endedStops.set({ rigs: [], outcome: null });
  for (const rig of rigs) new Stop(rig).pursue();
}

/** An ordinary start or, with a `route` and its `body`, that of a campaign's tests. */
export async function start(rig, route = "acquisition", body = { action: "start" }) {
  stops.get().get(rig)?.end("withdrawn");
  const overruled = new AbortController();
  put(starts, rig, overruled);
  try {
    await change("POST", `${rigPath(rig)}/${route}`, body, { signal: overruled.signal });
  } catch (error) {
    throw overruled.signal.aborted ? new Error("Stop was pressed meanwhile") : error;
  } finally {
    if (starts.get().get(rig) === overruled) remove(starts, rig);
  }
}

export const reset = (rig) => command(rig, "reset");

export function withdrawStops() {
  for (const one of stops.get().values()) one.end("withdrawn");
}

const command = (rig, action, options) =>
  change("POST", `${rigPath(rig)}/acquisition`, { action }, options);

class Stop {
  /** Why the last try failed, if it did. */
  failure = null;
  /** The service has it, and waits for the worker. */
  isTaken = false;
  isOverdue = false;
  #ended = new AbortController();
  #isRepeat;
  #pressedAt;
  #overrulesStart;
  #hadTokenAt = Date.now();

  constructor(rig, { isRepeat = false, pressedAt = null } = {}) {
    this.rig = rig;
    this.#isRepeat = isRepeat;
    this.#pressedAt = pressedAt;
  }

  async pursue() {
    const earlier = stops.get().get(this.rig);
    earlier?.#ended.abort();
    starts.get().get(this.rig)?.abort();
    this.#overrulesStart = starts.get().has(this.rig) || earlier?.#overrulesStart;
    put(stops, this.rig, this);
    setTimeout(() => this.#note({ isOverdue: true }), OVERDUE_MS);

    while (!this.#ended.signal.aborted) {
      // Only the service's own clock can be compared with its logbook.
      if (live.get().heardAt !== null) this.#pressedAt ??= now();
      if (Date.now() - this.#hadTokenAt > SIGN_IN_MS && awaitsToken()) return this.end("expired");
      if (!awaitsToken()) {
        this.#hadTokenAt = Date.now();
        await this.#send().catch((failure) => this.#fail(failure));
      }
      this.#isRepeat = true;
      await pause(REPEAT_MS);
    }
  }

  end(outcome) {
    if (this.#ended.signal.aborted) return;
    this.#ended.abort();
    remove(stops, this.rig);
    const last = endedStops.get();
    endedStops.set({ outcome, rigs: [...(last.outcome === outcome ? last.rigs : []), this.rig] });
  }

  async #send() {
    if (this.rig === EVERY_RIG) return this.#passToEachRig();
    // While the service is seen to hold this stop, another could only cross someone's start.
    let acquisition = this.isTaken && (await this.#look("acquisition", ANSWER_MS));
    if (acquisition?.run !== false) {
      if (this.#isRepeat && (await this.#wasStartedSince())) return this.end("overtaken");
      acquisition = await command(this.rig, "stop", this.#urgently(ANSWER_MS));
    }
    hearOfShaker(this.rig, acquisition);
    if (acquisition.run === false && acquisition.pending === false) this.end("confirmed");
    else this.#note({ isTaken: true, failure: null });
  }

  async #passToEachRig() {
    const { items } = await read("/shakers", this.#urgently(ANSWER_MS));
    const history = { isRepeat: this.#isRepeat, pressedAt: this.#pressedAt };
    for (const { rig } of items) new Stop(rig, history).pursue();
    this.end("withdrawn");
  }

  /** Only the logbook's word counts: in any doubt the stop is sent. */
  async #wasStartedSince() {
    // A start that this stop overruled may still arrive, and be logged, after it.
    if (this.#pressedAt === null || this.#overrulesStart) return false;
    const page = await this.#look("events?kind=shaker.started&limit=1", LOGBOOK_MS);
    const startedAt = Date.parse(page?.items[0]?.time);
    // A start in the future was logged by a clock that has since been put back.
    return startedAt > this.#pressedAt && startedAt < now() + LOGBOOK_MS;
  }

  #look(route, timeoutMs) {
    return read(`${rigPath(this.rig)}/${route}`, this.#urgently(timeoutMs)).catch(() => null);
  }

  async #fail(failure) {
    this.#note({ isTaken: false, failure });
    if (failure.status === 403) await identify(this.#urgently(ANSWER_MS));
  }

  #note(news) {
    if (!this.#ended.signal.aborted) put(stops, this.rig, Object.assign(this, news));
  }

  #urgently(timeoutMs) {
    return { isUrgent: true, timeoutMs, signal: this.#ended.signal };
  }
}

addEventListener("beforeunload", (event) => {
  if ([...stops.get().values()].some((one) => !one.isTaken)) event.preventDefault();
});
