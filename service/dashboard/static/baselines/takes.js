// All of a rig's takes, and what an operator can do with each.

import { change, rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { link } from "../shell/route.js";
import { isOfferedOperations, operate } from "../shell/sign-in.js";
import { ask } from "../ui/dialog.js";
import { Checkbox, DecimalField, Field } from "../ui/form.js";
import { NM, NONE, dateTime, levelUnit, sentence, significant } from "../ui/format.js";
import { Badge, Notice, Table } from "../ui/parts.js";
import { html } from "../ui/view.js";

const USES = {
  collecting: ["commissioning", "Recording"],
  in_use: ["healthy", "In use"],
  questioned: ["warning", "Questioned"],
  left_out: ["stopped", "Left out"],
  other_structure: ["stopped", "Other structure"],
};

export const isInUse = (take) => take.use === "in_use";

export const useTakes = ({ rig, take, training, baseline }) =>
  useResource(`${rigPath(rig)}/takes`, {
    everyMs: 5000,
    keys: [take?.id, take?.collected, training, baseline],
  });

export function describeTake({ torque_nm, pattern, healthy }) {
  return [healthy && "tight", pattern, torque_nm !== null && `${torque_nm}\u00a0${NM}`]
    .filter(Boolean)
    .join(", ");
}

export const takePath = (rig, take) => `${rigPath(rig)}/takes/${take.id}`;

/** The second click of a double click would hit whichever button has moved under the pointer. */
export const TakeButton = ({ action, children, ...rest }) =>
  isOfferedOperations() &&
  html`<button
    type="button"
    class="button small"
    onClick=${(event) => event.detail < 2 && operate(action)}
    ...${rest}
  >
    ${children}
  </button>`;

export const PatternField = (field) =>
  html`<${Field} name="pattern" maxlength="64" placeholder="such as bolt 2" ...${field} />`;

export function askToRelabel(rig, take) {
  ask({
    title: `Relabel take ${take.id}`,
    text: "Say how the joint was when it was recorded. The baseline in use stays as it is until you retrain.",
    fields: html`<${Checkbox}
        name="healthy"
        label="The joint was tight"
        defaultChecked=${take.healthy}
      />
      <${DecimalField} label="Torque (${NM})" name="torque_nm" defaultValue=${take.torque_nm} />
      <${PatternField}
        label="Pattern"
        defaultValue=${take.pattern}
        hint="Only if some bolts were looser than others. The take then calibrates no torque."
      />`,
    submitLabel: "Relabel",
    onSubmit: (label) => change("PUT", `${takePath(rig, take)}/label`, label),
  });
}

function askToConfirm(rig, take) {
  ask({
    title: `Is take ${take.id} really “${describeTake(take)}”?`,
    text: `${sentence(take.question)} If you confirm it, the next baseline learns from it.`,
    submitLabel: "The label is right",
    onSubmit: () => change("POST", `${takePath(rig, take)}/confirm`),
  });
}

function Actions({ rig, take }) {
  const path = takePath(rig, take);
  const button = (label, action) =>
    html`<${TakeButton} key=${label} action=${action}>${label}<//>`;
  return [
    take.use === "questioned" && button("Confirm…", () => askToConfirm(rig, take)),
    button("Relabel…", () => askToRelabel(rig, take)),
    ["left_out", "other_structure"].includes(take.use)
      ? button("Bring back", () => change("POST", `${path}/bring-back`))
      : button("Leave out", () => change("DELETE", path)),
  ];
}

function extent(ends, unit) {
  const texts = new Set(ends?.map((end) => significant(end, 2)));
  return ends && `${[...texts].join(" to ")}\u00a0${unit}`;
}

function describeConditions(take, setup) {
  return [
    take.assembly,
    extent(take.temperatures_c, "°C"),
    extent(take.levels_rms, levelUnit(setup)),
    extent(take.speeds_rpm, "rpm"),
  ]
    .filter(Boolean)
    .join(", ");
}

function Use({ take: { use, question } }) {
  const [tone, text] = USES[use];
  return html`<${Badge} tone=${tone}>${text}<//>
    ${use === "questioned" && html`<span class="remark">${sentence(question)}</span>`}`;
}

/** A `brief` table fits half a page. */
export function TakeTable({ rig, setup, takes, brief }) {
  const details = [
    { heading: "Recorded", kind: "time", cell: (take) => dateTime(take.created_at) },
    { heading: "Conditions", kind: "conditions", cell: (take) => describeConditions(take, setup) },
    {
      heading: "Baselines",
      kind: "labelled",
      cell: (take) => take.baselines.join(", ") || html`<span class="none">${NONE}</span>`,
    },
  ];
  const columns = [
    { heading: "Take", kind: "lead", cell: (take) => `Take ${take.id}: ${describeTake(take)}` },
    ...(brief ? [] : details),
    {
      heading: "Usable",
      kind: "number labelled",
      cell: (take) => `${take.usable}\u00a0of\u00a0${take.collected}`,
    },
    { heading: "Next training", kind: "use", cell: (take) => html`<${Use} take=${take} />` },
    { heading: "", kind: "actions", cell: (take) => html`<${Actions} rig=${rig} take=${take} />` },
  ];
  return html`<${Table} name="takes" columns=${columns} rows=${takes} />`;
}

export function QuestionNotice({ rig, takes }) {
  const ids = takes.filter((take) => take.use === "questioned").map((take) => take.id);
  if (!ids.length) return null;
  const which = ids.length > 1 ? `Takes ${ids.reverse().join(", ")} are` : `Take ${ids[0]} is`;
  const action = html`<a class="button" href=${link("rigs", rig, "takes")}>Show the takes</a>`;
  return html`<${Notice} tone="warning" action=${action}>
    <strong>${which} questioned. </strong>No baseline learns from a take that contradicts its label.
  <//>`;
}
