// Every rig on one row, worst first.

import { OpenAlarms, alarmTone, describeHandling, mostUrgentFirst } from "../alarms/open.js";
import { now } from "../client/live.js";
import { STATES, isOld, isStopping, shownReason, shownState, whereabouts } from "../rig/states.js";
import { StopButton } from "../rig/stop.js";
import { link, useAddressChoice, useAddressState } from "../shell/route.js";
import { isOfferedResponses } from "../shell/sign-in.js";
import { NM, NONE, ago, capitalised, count, torqueTexts } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { Badge, Choice, Empty, Table } from "../ui/parts.js";
import { html } from "../ui/view.js";

const MOST_ROWS = 300;
const ORDERS = [
  ["worst", "Worst first"],
  ["location", "By location"],
];

const placeOf = (health) => health.location ?? "No location";

function isFound(health, search) {
  const text = `${health.rig} ${whereabouts(health)}`.toLowerCase();
  const words = search.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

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

const HANDLING = {
  unacknowledged: "new",
  acknowledged: "acknowledged",
  shelved: "shelved",
  suppressed: "suppressed",
  out_of_service: "silent",
};

const alarmTag = ({ kind, priority, active, state }) =>
  `${capitalised(kind)}, ${active ? `${priority}, ${HANDLING[state]}` : "ended"}`;

const alarmsCell = (health) => [
  mostUrgentFirst(health.alarms).map(
    (alarm) =>
      html`<span class="tag tone-${alarmTone(alarm)}" title=${describeHandling(alarm).join("\n")}>
        ${alarmTag(alarm)}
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
    cell: (health) =>
      html`<a href=${link("rigs", health.rig)}>${health.rig}</a>
        <small class="excerpt" title=${whereabouts(health)}>${whereabouts(health)}</small>`,
  },
  { heading: "Torque (95 % interval)", kind: "number", cell: torqueCell },
  { heading: "Data", kind: "number labelled age", cell: ageCell },
  { heading: "Open alarms", kind: "tags", cell: alarmsCell },
  {
    heading: "Why",
    kind: "prose",
    cell: (health) =>
      html`<span class="excerpt" title=${shownReason(health)}>${shownReason(health)}</span>`,
  },
  {
    heading: "",
    kind: "actions",
    cell: ({ rig }) => isOfferedResponses() && html`<${StopButton} rig=${rig} kind="small quiet" />`,
  },
];

export function Overview({ rigs, otherAlarms }) {
  const [search, setSearch] = useAddressState("search");
  const [onlyState, setOnlyState] = useAddressChoice("state", [null, ...STATES]);
  const [order, setOrder] = useAddressChoice("order", ORDERS.map(([value]) => value));
  const tallies = STATES.map((state) => [
    state,
    rigs.filter((health) => shownState(health) === state).length,
  ]).filter(([state, tally]) => tally > 0 || state === onlyState);
  const matching = rigs.filter(
    (health) => [null, shownState(health)].includes(onlyState) && isFound(health, search),
  );
  const hasTorques = rigs.some((health) => health.latest?.torque);
  const hasPlaces = rigs.some((health) => health.location);

  return html`<header class="page-heading">
      <h1>Rigs</h1>
      <span class="muted">${count(rigs.length, "rig")}${!hasPlaces && ", worst first"}</span>
      ${
        hasPlaces &&
        html`<${Choice} label="Order" options=${ORDERS} value=${order} onChange=${setOrder} />`
      }
      <input
        type="search"
        placeholder="Find a rig, place or asset"
        aria-label="Find a rig"
        value=${search}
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
              columns=${COLUMNS.filter(({ cell }) => hasTorques || cell !== torqueCell)}
              rows=${matching.slice(0, MOST_ROWS)}
              keyOf=${(health) => health.rig}
              groupOf=${hasPlaces && order === "location" ? placeOf : undefined}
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
