// The Stop button, which never asks, and what the page says until the stop is confirmed.

import { live } from "../client/live.js";
import {
  EVERY_RIG,
  awaitsToken,
  endedStops,
  starts,
  stop,
  stops,
  withdrawStops,
} from "../client/stops.js";
import { capitalised, count, sentence } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { confirmDone, reportFailure } from "../ui/toast.js";
import { html } from "../ui/view.js";
import { isStopping } from "./states.js";

const MOST_NAMES = 3;
const LIST = new Intl.ListFormat("en-GB");

function nameOf(rigs) {
  if (rigs.includes(EVERY_RIG)) return "the shakers";
  return rigs.length > MOST_NAMES
    ? count(rigs.length, "rig")
    : LIST.format(rigs.map((rig) => `“${rig}”`));
}

/** The rigs with a worker that a page about `rig`, or about no one rig, is to stop. */
function reachOf(rig) {
  const { rigs, shakers } = live.get();
  if (!shakers) return [rig ?? EVERY_RIG];
  if (shakers.has(rig)) return [rig];
  return rigs.has(rig) ? [] : [...shakers.keys()];
}

function mayBeRunning(rig) {
  const { status, shakers } = live.get();
  return status !== "live" || shakers.get(rig).run || isStopping(rig) || starts.get().has(rig);
}

/** It keeps its place once all is stopped, so that a second click lands on nothing else. */
export function StopButton({ rig, kind = "stop" }) {
  const reach = reachOf(rig);
  if (!reach.length) return null;
  const running = reach.filter(mayBeRunning);
  const text = running.length > 1 ? `Stop all ${running.length}` : "Stop";
  const label = running.length === 1 ? `Stop ${running[0] ?? "every rig"}` : text;
  return html`<button
    type="button"
    class="button ${kind}"
    aria-label=${label}
    title=${label}
    disabled=${!running.length}
    onClick=${() => stop(running)}
  >
    <${Icon} name="stop" />${text}
  </button>`;
}

function describeProgress(unconfirmed) {
  if (awaitsToken()) return "Sign in as a responder or an operator, and the stop is sent.";
  const { failure } = unconfirmed.find((one) => one.failure) ?? {};
  if (failure) return `${sentence(failure.message)} Sending Stop again until it is confirmed.`;
  return unconfirmed.every((one) => one.isTaken)
    ? "Stopping: waiting for the worker to confirm 0 V."
    : "Stopping: waiting for the service to answer.";
}

export function StopNotice() {
  const unconfirmed = [...stops.use().values()];
  if (!unconfirmed.length) return null;
  const rigs = nameOf(unconfirmed.map((one) => one.rig));
  return html`<div class="unconfirmed-stop">
    <${Icon} name="stopping" />
    <p role="alert">
      <strong>${capitalised(rigs)} may still be running. </strong>${describeProgress(unconfirmed)}
    </p>
    ${
      // Not at once, or the second half of a double click could land on it.
      unconfirmed.every((one) => one.isOverdue) &&
      html`<button type="button" class="button small" onClick=${withdrawStops}>Give up</button>`
    }
  </div>`;
}

endedStops.listen(() => {
  const { rigs, outcome } = endedStops.get();
  const fail = (text) => reportFailure(new Error(text));
  if (outcome === "confirmed") confirmDone(`Stop confirmed for ${nameOf(rigs)}.`);
  if (outcome === "overtaken") fail(`someone started ${nameOf(rigs)} after you pressed Stop`);
  if (outcome === "expired") fail(`nobody signed in, so ${nameOf(rigs)} may still be running`);
});
