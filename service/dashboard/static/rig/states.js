// How far a rig's health may be believed.

import { live, now } from "../client/live.js";
import { stops } from "../client/stops.js";
import { unbroken } from "../ui/format.js";

/** Worst first. The service knows neither "stopping" nor "unknown". */
export const STATES = [
  "alarm",
  "fault",
  "stale",
  "warning",
  "stopping",
  "stopped",
  "commissioning",
  "idle",
  "healthy",
  "unknown",
];

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const rank = (health) => STATES.indexOf(lastState(health));

const PRIORITIES = ["critical", "high", "medium", "low"];

/** Least for an alarm that stands, that nobody has in hand, and whose priority is highest. */
export const urgency = ({ active, state, priority }) =>
  (2 * !active + (state !== "unacknowledged")) * PRIORITIES.length + PRIORITIES.indexOf(priority);

const urgencyOfRig = ({ alarms }) => Math.min(4 * PRIORITIES.length, ...alarms.map(urgency));

/** As `GET /rigs` ranks them, with ties in the reader's alphabet. A rig in maintenance is in someone's hands. */
export const worstFirst = (rigs) =>
  [...rigs].sort(
    (a, b) =>
      rank(a) - rank(b) ||
      Boolean(a.maintenance) - Boolean(b.maintenance) ||
      urgencyOfRig(a) - urgencyOfRig(b) ||
      byName(a.rig, b.rig),
  );

/** Of a health or an alarm. */
export const whereabouts = ({ location, description, asset_id }) =>
  [location, description, asset_id].filter(Boolean).join(" · ");

export const isLost = () => live.get().status === "lost";

/** Told to stop, from this page or from elsewhere, and its worker has not confirmed it. */
export function isStopping(rig) {
  const { run, pending, phase } = live.get().shakers?.get(rig) ?? {};
  return stops.get().has(rig) || Boolean(!run && pending && phase);
}

const lastState = ({ rig, state }) => (state === "stopped" && isStopping(rig) ? "stopping" : state);

/** Without a connection no state is known, least of all a healthy one. */
export const shownState = (health) => (isLost() ? "unknown" : lastState(health));

export function shownReason(health) {
  if (isLost()) return `The last state heard was “${lastState(health)}”.`;
  const joint = health.alarms.find(({ kind, active }) => active && kind === "joint");
  return unbroken(joint ? `${joint.headline}. ${health.reason}` : health.reason);
}

export const isOld = (health) =>
  health.last_data_at !== null &&
  (isLost() || Math.abs(now() - Date.parse(health.last_data_at)) > 1000 * health.stale_after_s);

export const isSimulated = (health) => ["simulated", "ni-emulator"].includes(health.device);
