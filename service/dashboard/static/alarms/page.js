// The alarms of all rigs: those that are open, then those that have ended.

import { isLost } from "../rig/states.js";
import { NONE, capitalised, dateTime, duration, secondsOf } from "../ui/format.js";
import { PagedTable } from "../ui/pages.js";
import { Card, Failure, Notice } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { OnsetLink, OpenAlarms, describeHandling, ownerOf } from "./open.js";

const COLUMNS = [
  { heading: "Raised", kind: "time", cell: (alarm) => dateTime(alarm.raised_at) },
  { heading: "Rig", kind: "lead", cell: ownerOf },
  {
    heading: "Kind",
    kind: "labelled",
    cell: (alarm) => `${capitalised(alarm.kind)}, ${alarm.priority}`,
  },
  {
    heading: "Lasted",
    kind: "labelled",
    cell: ({ raised_at, cleared_at }) =>
      cleared_at ? duration(secondsOf(cleared_at) - secondsOf(raised_at)) : NONE,
  },
  {
    heading: "Message",
    kind: "prose",
    cell: (alarm) =>
      html`<div>${alarm.message}</div>
        <div class="muted">${describeHandling(alarm)[0]}</div>
        <${OnsetLink} alarm=${alarm} />`,
  },
];

/** "No alarm" is said only on a whole and present answer. */
function Assurance({ alarms, others }) {
  if (isLost()) return html`<${Notice} tone="unknown">Which alarms are open now is not known.<//>`;
  if (others.error) return html`<${Failure} error=${others.error} />`;
  return others.data && !alarms.length && html`<${Notice} tone="healthy">No alarm is open.<//>`;
}

export const AlarmsPage = ({ alarms, others }) =>
  html`<header class="page-heading"><h1>Alarms</h1></header>
    <${Assurance} alarms=${alarms} others=${others} />
    <${OpenAlarms} alarms=${alarms} namesRigs />
    <${Card} title="Earlier alarms">
      <${PagedTable}
        path="/alarms"
        query=${{ open: false }}
        columns=${COLUMNS}
        empty="No alarm has ended yet."
      />
    <//>`;
