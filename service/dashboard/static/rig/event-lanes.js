// The icons above the trends. Each lane is drawn apart, so that an alarm hides nobody's work.

import { dateTime, secondsOf } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { html } from "../ui/view.js";
import { LANES, eventTitle } from "./events.js";

/** A lane has this many places; events that share one share an icon. */
const PLACES = 24;
const MOST_TOLD = 6;

/** Groups of events that are too close to tell apart, each in the order of the lane's kinds. */
function places(events, marks, [from, to]) {
  const groups = [];
  for (const event of events.filter(({ kind }) => kind in marks)) {
    const last = groups.at(-1);
    if (last && secondsOf(last[0].time) - secondsOf(event.time) < (to - from) / PLACES)
      last.push(event);
    else groups.push([event]);
  }
  const rank = (event) => Object.keys(marks).indexOf(event.kind);
  return groups.map((group) => group.toSorted((a, b) => rank(a) - rank(b)));
}

export const eventMarks = ({ events, xRange }) =>
  Object.values(LANES)
    .flatMap((marks) => places(events, marks, xRange))
    .map(([first]) => ({ x: secondsOf(first.time), colour: "mark" }));

function describe(group) {
  const told = (event) =>
    `${dateTime(event.time)}  ${eventTitle(event)}${event.kind === "note" ? `: ${event.note}` : ""}`;
  const rest = group.length > MOST_TOLD ? [`and ${group.length - MOST_TOLD} more`] : [];
  return [...group.slice(0, MOST_TOLD).map(told), ...rest].join("\n");
}

export function EventLanes({ history: { events, xRange }, onPick }) {
  const [from, to] = xRange;
  return Object.entries(LANES).map(([name, marks]) => {
    const groups = places(events, marks, xRange);
    if (!groups.length) return null;
    return html`<ul key=${name} class="event-lane" aria-label=${name}>
      ${groups.toReversed().map((group) => {
        const [{ id, kind, time }] = group;
        const { icon, colour } = marks[kind];
        const share = (secondsOf(time) - from) / (to - from);
        const text = describe(group);
        return html`<li key=${id} style=${{ "--share": share, color: `var(--${colour})` }}>
          <button aria-label=${text} onClick=${() => onPick(secondsOf(time))}>
            <${Icon} name=${icon} />
          </button>
          <span class="tip" aria-hidden="true">${text}</span>
        </li>`;
      })}
    </ul>`;
  });
}
