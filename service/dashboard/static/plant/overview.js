// Every rig on one line, worst first.

import {
  OpenAlarms,
  alarmTone,
  describeState,
  mostUrgentFirst,
  needsAcknowledging,
} from "../alarms/open.js";
import { now } from "../client/live.js";
import { STATES, isOld, isStopping, shownReason, shownState } from "../rig/states.js";
import { StopButton } from "../rig/stop.js";
import { link } from "../shell/route.js";
import { NM, NONE, ago, capitalised, count, torqueTexts } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { Badge, Empty, Table } from "../ui/parts.js";
import { html, useState } from "../ui/view.js";

const MOST_ROWS = 300;

function torqueCell(health) {
  const torque = health.latest?.torque;
  if (!torque) return html`<span class="none">${NONE}</span>`;
  const { estimate, interval } = torqueTexts(torque);
  return html`<span class=${isOld(health) ? "old" : ""}>
    <b>${estimate} ${NM}</b> <span class="muted">(${interval})</span>
  </span>`;
}

function ageCell(health) {
  const age = ago(health.last_data_at, now());
  return isOld(health) ? html`<${Badge} tone="stale">${age}<//>` : age;
}

const alarmsCell = (health) => [
  mostUrgentFirst(health.alarms).map(
    (alarm) =>
      html`<span class="tag tone-${alarmTone(alarm)}" title=${describeState(alarm)}>
        ${capitalised(alarm.kind)}${!alarm.active ? ", ended" : needsAcknowledging(alarm) && ", new"}
      </span>`,
  ),
  health.maintenance && html`<span class="tag tone-warning">Maintenance</span>`,
  isStopping(health.rig) &&
    shownState(health) !== "stopping" &&
    html`<span class="tag tone-stopping">Stopping</span>`,
];

const COLUMNS = [
  {
    heading: "State",
    kind: "state",
    cell: (health) => html`<${Badge} tone=${shownState(health)} />`,
  },
  {
    heading: "Rig",
    kind: "lead",
    cell: ({ rig }) => html`<a href=${link("rigs", rig)}>${rig}</a>`,
  },
  { heading: "Torque (95 % interval)", kind: "number", cell: torqueCell },
  { heading: "Data", kind: "number labelled age", cell: ageCell },
  { heading: "Open alarms", kind: "tags", cell: alarmsCell },
  {
    heading: "Why",
    kind: "prose clipped",
    cell: (health) => html`<span title=${shownReason(health)}>${shownReason(health)}</span>`,
  },
  {
    heading: "",
    kind: "actions",
    cell: (health) => html`<${StopButton} rig=${health.rig} kind="small quiet" />`,
  },
];

export function Overview({ rigs, otherAlarms }) {
  const [search, setSearch] = useState("");
  const [onlyState, setOnlyState] = useState(null);
  const tallies = STATES.map((state) => [
    state,
    rigs.filter((health) => shownState(health) === state).length,
  ]).filter(([state, tally]) => tally > 0 || state === onlyState);
  const matching = rigs.filter(
    (health) =>
      [null, shownState(health)].includes(onlyState) &&
      health.rig.toLowerCase().includes(search.trim().toLowerCase()),
  );

  return html`<header class="page-heading">
      <h1>Rigs</h1>
      <span class="muted">${count(rigs.length, "rig")}, worst first</span>
      <input
        type="search"
        placeholder="Find a rig"
        aria-label="Find a rig"
        onInput=${({ target }) => setSearch(target.value)}
      />
    </header>
    <div class="tallies" role="group" aria-label="Show only one state">
      ${tallies.map(
        ([state, tally]) =>
          html`<button
            key=${state}
            class="tally tone-${state}"
            aria-pressed=${state === onlyState}
            onClick=${() => setOnlyState(state === onlyState ? null : state)}
          >
            <${Icon} name=${state} /><b>${tally}</b> ${capitalised(state)}
          </button>`,
      )}
    </div>
    <${OpenAlarms} alarms=${otherAlarms} namesRigs />
    <div class="card">
      ${
        matching.length
          ? html`<${Table}
              name="overview"
              columns=${COLUMNS}
              rows=${matching.slice(0, MOST_ROWS)}
              keyOf=${(health) => health.rig}
            />`
          : html`<${Empty}>No rig matches.<//>`
      }
      ${
        matching.length > MOST_ROWS &&
        html`<${Empty}>
          These are the worst ${MOST_ROWS} of ${matching.length}. Search to find another.
        <//>`
      }
    </div>`;
}
