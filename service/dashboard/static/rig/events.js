// Events in plain words, and which of them the trends show.

import { NM, duration, secondsOf, words } from "../ui/format.js";

const WORK = { icon: "wrench", colour: "text" };

/** The kinds that are marked on the trends. Of those that share a place in a lane, the first shows. */
export const LANES = {
  Notes: { note: { icon: "note", colour: "muted" } },
  Work: { retightening: WORK, reassembly: WORK, inspection: WORK },
  Events: {
    "alarm.raised": { icon: "alarm", colour: "alarm" },
    "alarm.cleared": { icon: "healthy", colour: "healthy" },
    "baseline.activated": { icon: "commissioning", colour: "commissioning" },
    "shaker.started": { icon: "start", colour: "muted" },
    "shaker.stopped": { icon: "stopped", colour: "muted" },
    "shaker.halted": { icon: "fault", colour: "fault" },
  },
};

const UNITS = { nm: NM, c: "°C", mm: "mm", g: "g" };

/** Such as "crack depth 1.5 mm" for `crack_depth_mm`. */
function describeDetail([key, value]) {
  const parts = key.split("_");
  const unit = UNITS[parts.at(-1)];
  if (unit) return [...parts.slice(0, -1), value, unit].join(" ");
  return [...parts, ...(value === true ? [] : [value])].join(" ");
}

const UNSAID = ["alarm", "alarm_kind", "changes", "job", "outcome", "takes", "until"];

export function eventTitle({ kind, time, end, details }) {
  if (kind === "gap") return `Gap of ${duration(secondsOf(end) - secondsOf(time))}`;
  const title = words(details.alarm_kind ? `${details.alarm_kind} ${kind}` : kind);
  const said = Object.entries(details).filter(
    ([key, value]) => !UNSAID.includes(key) && value !== null && value !== false,
  );
  return said.length ? `${title}: ${said.map(describeDetail).join(", ")}` : title;
}
