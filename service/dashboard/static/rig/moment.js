// The moment that the spectrum, modes, shapes and diagnosis show: now, or a time in the past.

import { read, rigPath, withQuery } from "../client/api.js";
import { useLoaded } from "../client/resource.js";
import { pageState } from "../shell/route.js";
import { dateTime, duration, isoOfSeconds, localIso, secondsOf, zone } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { html, useLayoutEffect, useRef } from "../ui/view.js";
import { returnToNow } from "./address.js";
import { isOld } from "./states.js";

const REFRESH_MS = 2000;
/** A segment further than this from the time that was asked for says how far. */
const NEAR_S = 5;

async function load(rig, atS, signal) {
  const query = atS ? { at: isoOfSeconds(atS) } : {};
  const get = (route) => read(withQuery(`${rigPath(rig)}/${route}`, query), { signal });
  const [spectrum, result] = await Promise.all([get("spectrum"), atS && get("results/nearest")]);
  return { atS, spectrum, result };
}

/**
 * Its `atS` is that of what has arrived, so nothing is ever shown under another time. The past is
 * set against the baseline that judged it, whose `summary` this gives.
 */
export function useMoment(health, versions, wantedS) {
  const { data, error } = useLoaded(
    (signal) => load(health.rig, wantedS, signal),
    [wantedS],
    wantedS ? 0 : REFRESH_MS,
  );
  const atS = data ? data.atS : wantedS;
  const result = atS ? data?.result : health.latest;
  const version = (atS && result?.baseline) || health.baseline;
  return {
    atS,
    result,
    spectrum: data?.spectrum,
    summary: versions.find((one) => one.version === version)?.summary,
    // Until a segment comes under a new baseline, the latest has other modes, or other sensors.
    comparable: result?.baseline === version ? result : null,
    label: atS ? "Then" : "Latest",
    isOld: !atS && isOld(health),
    error,
  };
}

/** Says that a card does not show the present. `time` is that of the segment that it shows. */
export function MomentTag({ moment: { atS, result, isOld }, time = result?.time }) {
  if (!atS) return isOld && html`<span class="tag tone-stale">Old data</span>`;
  if (!time) return null;
  const offS = secondsOf(time) - atS;
  const off = `, ${duration(Math.abs(offS))} ${offS < 0 ? "earlier" : "later"}`;
  return html`<span class="tag past">${dateTime(time)}${Math.abs(offS) > NEAR_S && off}</span>`;
}

export const revealFindings = () =>
  (document.querySelector(".spectrum") ?? document.querySelector(".diagnosis")).scrollIntoView();

export function LookingBack({ atS, onPick }) {
  const { onset } = pageState.use();
  const isOnset = ["joint", "sensor"].includes(onset);
  const input = useRef();
  // Not in the template, where each drawing would undo what is half typed.
  useLayoutEffect(() => void (input.current.value = localIso(1000 * atS)), [atS]);
  function pickTyped({ target }) {
    if (target.value && target.validity.valid) onPick(secondsOf(target.value));
  }
  return html`<section class="looking-back" aria-label="Looking back">
    <label>
      <${Icon} name="past" />
      <strong>${isOnset ? `Onset of the ${onset} alarm` : "Looking back at"}</strong>
      <input
        type="datetime-local"
        step="1"
        min="1981-01-02T00:00"
        max="2199-01-01T00:00"
        ref=${input}
        onChange=${pickTyped}
      />
      ${zone(1000 * atS)}
    </label>
    <div class="buttons">
      <button class="button" onClick=${revealFindings}>Show findings</button>
      <button class="button primary" onClick=${returnToNow}>Back to now</button>
    </div>
  </section>`;
}
