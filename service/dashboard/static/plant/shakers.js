// All that can be shown while the stream has never come: the shakers, each with its Stop.

import { describeShaker } from "../rig/shaker.js";
import { StopButton } from "../rig/stop.js";
import { Card, Table } from "../ui/parts.js";
import { html } from "../ui/view.js";

const COLUMNS = [
  { heading: "Rig", kind: "lead", cell: (rig) => rig },
  { heading: "State", cell: describeShaker },
  { heading: "", kind: "actions", cell: (rig) => html`<${StopButton} rig=${rig} kind="small" />` },
];

export const Shakers = ({ rigs }) =>
  html`<${Card} title="Shakers">
    <${Table} columns=${COLUMNS} rows=${rigs} keyOf=${(rig) => rig} compact />
  <//>`;
