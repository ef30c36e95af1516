// Everything that happened to a rig, and who did it.

import { rigPath } from "../client/api.js";
import { useAddressChoice } from "../shell/route.js";
import { dateTime } from "../ui/format.js";
import { PagedTable } from "../ui/pages.js";
import { Card, Choice } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { eventTitle } from "./events.js";

const FILTERS = {
  All: [],
  Work: [
    ...["retightening", "reassembly", "inspection", "note"],
    ...["maintenance.began", "maintenance.ended"],
  ],
  Alarms: ["raised", "escalated", "acknowledged", "shelved", "released", "cleared", "closed"].map(
    (step) => `alarm.${step}`,
  ),
  Settings: ["settings.changed", "rig.added", "rig.renamed", "rig.retired", "rig.returned"],
  Gaps: ["gap"],
};
const COLUMNS = [
  { heading: "Time", kind: "time", cell: (event) => dateTime(event.time) },
  { heading: "Event", kind: "lead", cell: eventTitle },
  { heading: "By", kind: "labelled", cell: (event) => event.actor },
  { heading: "Note", kind: "prose", cell: (event) => event.note },
];

export function LogbookTab({ health }) {
  const [filter, setFilter] = useAddressChoice("show", Object.keys(FILTERS));
  const options = Object.keys(FILTERS).map((name) => [name, name]);
  return html`<${Card}
    title="Logbook"
    tools=${html`<${Choice} label="Show" options=${options} value=${filter} onChange=${setFilter} />`}
  >
    <${PagedTable}
      key=${filter}
      path="${rigPath(health.rig)}/events"
      query=${{ kind: FILTERS[filter] }}
      columns=${COLUMNS}
      empty="Nothing of this kind has happened."
    />
  <//>`;
}
