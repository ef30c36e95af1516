// What the monitor's address holds: the time looked at, the span of the trends, and the band.

import { now } from "../client/live.js";
import { changeState, link, pageState, withState } from "../shell/route.js";
import { isoOfSeconds, secondsOf } from "../ui/format.js";

export const DAY_S = 86400;
export const SPANS = [
  [null, "Auto"],
  [60, "1 min"],
  [600, "10 min"],
  [3600, "1 h"],
  [DAY_S, "Day"],
  [7 * DAY_S, "Week"],
  [30 * DAY_S, "Month"],
  [365 * DAY_S, "Year"],
];
const SPAN_LIMITS_S = [5, 10 * 365 * DAY_S];
const TIME_LIMITS_S = ["1981-01-01", "2200-01-01"].map(secondsOf);
const HIGHEST_HZ = 1e9;
const MODE_ZOOM_RATIO = 0.06;
/** On each side of an alarm's onset, its link shows this many times the wait for the alarm. */
const ONSET_MARGIN_RATIO = 4;
/** Auto has room for this many times the age at which a rig's data is stale. */
const AUTO_STALE_RATIO = 10;

export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);

/** An address reads the + of a zone as a space. Browsers find a date in almost any other text. */
function timeOf(text = "") {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return null;
  return clamp(secondsOf(text.replace(/(T\S+) /, "$1+")), TIME_LIMITS_S) || null;
}

/**
 * A null `atS` is now. A null `spanS` fits the time watched so far, and a null `endS` follows the
 * clock. Whatever makes no sense is taken as not given.
 */
export function viewOf({ at, span, end, hz = "", channel }) {
  const [lowHz, highHz] = hz.split("-").map(Number);
  return {
    atS: timeOf(at),
    isTimeUnreadable: Boolean(at) && timeOf(at) === null,
    spanS: span > 0 ? clamp(Number(span), SPAN_LIMITS_S) : null,
    endS: timeOf(end),
    zoomHz: 0 <= lowHz && lowHz < highHz && highHz <= HIGHEST_HZ ? [lowHz, highHz] : null,
    channel,
  };
}

export const useView = () => viewOf(pageState.use());

/** The span's ends in seconds, at this instant. */
export function rangeOf({ atS, spanS, endS }, watchedSince, { latest, stale_after_s }) {
  const end = endS ?? now() / 1000;
  if (spanS) return [end - spanS, end];
  const roomS = AUTO_STALE_RATIO * stale_after_s;
  const watchedS = watchedSince ? end - secondsOf(watchedSince) : 0;
  const usualS = clamp(watchedS, [60, Math.max(DAY_S, roomS)]);
  // Auto reaches back to what the cards show, however old that is.
  const ageS = end - (atS ?? secondsOf(latest?.time));
  return [end - (ageS > usualS ? ageS + Math.max(ageS / 4, roomS) : usualS), end];
}

const spanState = ([from, to]) => ({
  span: Math.round(clamp(to - from, SPAN_LIMITS_S)),
  end: isoOfSeconds(Math.ceil(to)).replace(".000", ""),
});

export const followClock = (span) => changeState({ span, end: null });

/** With no range, the span goes back to Auto. */
export function showRange(range) {
  if (!range) return followClock(null);
  const { span, end } = spanState(range);
  changeState({ span, end: range[1] < now() / 1000 - 1 ? end : null });
}

/** The trends stop following the clock, so that the time stays in view. */
export function lookAt(atS, [from, to]) {
  const half = (to - from) / 2;
  const range = from <= atS && atS <= to ? [from, to] : [atS - half, atS + half];
  const isStep = !pageState.get().at;
  changeState({ at: isoOfSeconds(atS), ...spanState(range), onset: null }, { isStep });
}

export function returnToNow() {
  const { spanS } = viewOf(pageState.get());
  const span = SPANS.some(([offered]) => offered === spanS) ? spanS : null;
  changeState({ at: null, onset: null, span, end: null }, { isStep: true });
}

export const zoomBand = (bandHz) =>
  changeState({ hz: bandHz?.map((hz) => Number(Math.max(hz, 0).toFixed(3))).join("-") });

export const bandAround = ({ frequency_hz }) =>
  [1 - MODE_ZOOM_RATIO, 1 + MODE_ZOOM_RATIO].map((ratio) => ratio * frequency_hz);

/** Null unless a measurement raised the alarm. `onset` names the alarm's kind. */
export function onsetLink({ rig, kind, onset_at, result, raised_at }, { stale_after_s }) {
  if (!result) return null;
  const at = onset_at ?? result.time;
  // A backlog raises its alarm long after it was measured, and an escalation has a later result.
  const waitS = Math.min(secondsOf(raised_at), secondsOf(result.time)) - secondsOf(at);
  const marginS = ONSET_MARGIN_RATIO * Math.max(waitS, stale_after_s, 30);
  const range = [secondsOf(at) - marginS, secondsOf(at) + marginS];
  return withState(link("rigs", rig), { at, ...spanState(range), onset: onset_at && kind });
}
