// Recording work on the joint, and the maintenance mode that keeps alarms quiet meanwhile.

import { describeHandling, describeShelving, needsAcknowledging } from "../alarms/open.js";
import { change, read, rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { OperatorButton, isOperator } from "../shell/sign-in.js";
import { ask } from "../ui/dialog.js";
import { Checkbox, DecimalField, Field, HoldField, NoteField } from "../ui/form.js";
import { NM, count, dateTime, range } from "../ui/format.js";
import { Failure, Notice } from "../ui/parts.js";
import { confirmDone } from "../ui/toast.js";
import { html, useState } from "../ui/view.js";

const WORK = [
  ["retightening", "Retightened the bolts"],
  ["reassembly", "Took the joint apart and reassembled it"],
  ["tight", "Inspected it, and found it tight"],
  ["loose", "Inspected it, and found it loose"],
  ["note", "Only a note"],
];
const isInspection = (kind) => kind === "tight" || kind === "loose";

/** What "found tight" can teach the baseline. */
function Offer({ rig }) {
  const { data, error } = useResource(`${rigPath(rig)}/inspections`);
  if (!data) return html`<${Failure} error=${error} />`;
  const { segments, changed, since, temperatures_c } = data.offer;
  if (!segments) return html`<p class="muted">No segments have been kept since the last check.</p>`;
  const warmth = temperatures_c ? `, at ${range(temperatures_c, "°C")}` : "";
  return html`<${Checkbox}
    name="learn"
    defaultChecked
    label="Learn ${count(segments, "kept segment")} as tight, and retrain"
    hint="They date from ${dateTime(since)} on${warmth}, and ${changed || "none"} looked changed. Clear this if anyone has tightened the joint since then."
  />`;
}

function WorkFields({ rig, take, choices }) {
  const [kind, setKind] = useState(choices[0][0]);
  const isWork = kind === "retightening" || kind === "reassembly";
  return html`<${Field}
      label="What was done"
      name="kind"
      options=${choices}
      required
      value=${kind}
      onChange=${(event) => setKind(event.target.value)}
    />
    ${kind === "tight" && isOperator() && html`<${Offer} rig=${rig} />`}
    ${
      isWork &&
      html`<${DecimalField} label="Tightened to (${NM})" name="torque_nm" hint="Optional." />`
    }
    <${NoteField} required=${kind === "note"} />
    ${
      take &&
      isWork &&
      html`<${Notice} tone="warning">
        Take ${take.id} is still recording. Work on the joint ends it, and it is not trained on
        unless you confirm it.
      <//>`
    }`;
}

async function recordInspection(rig, found, details) {
  const { job } = await change("POST", `${rigPath(rig)}/inspections`, { found, ...details });
  if (job) return "Recorded. A new baseline is being trained.";
  return found === "loose" ? "Recorded. Now tighten the joint, and record that." : "Recorded.";
}

async function recordWork(rig, kind, work) {
  const { details } = await change("POST", `${rigPath(rig)}/events`, { kind, ...work });
  const done =
    kind === "reassembly"
      ? "Recorded. Now commission the new assembly."
      : "Recorded in the logbook.";
  return details.ended_take ? `${done} That ended take ${details.ended_take} early.` : done;
}

/** Neither finding is chosen at first, so that a hasty Enter cannot call a loose joint tight. */
export const askAboutInspection = (health) =>
  askAboutWork(health, [["", "Choose…"], ...WORK.filter(([kind]) => isInspection(kind))]);

export function askAboutWork({ rig, take }, kinds = WORK) {
  const choices = kinds.filter(([kind]) => kind !== "reassembly" || isOperator());
  ask({
    title: "Record work or an inspection",
    text: "It goes in the logbook and on the trends. Only new measurements can clear an alarm.",
    fields: html`<${WorkFields} rig=${rig} take=${take} choices=${choices} />`,
    submitLabel: "Record",
    async onSubmit({ kind, ...details }) {
      const record = isInspection(kind) ? recordInspection : recordWork;
      confirmDone(await record(rig, kind, details));
    },
  });
}

export function askForMaintenance({ rig }) {
  ask({
    title: "Begin maintenance",
    text: "This rig's alarms send no messages until the time is up. Measuring goes on, and so does the shaker.",
    fields: html`<${HoldField} /><${NoteField} />`,
    submitLabel: "Begin maintenance",
    onSubmit: (hold) => change("PUT", `${rigPath(rig)}/maintenance`, hold),
  });
}

export function endMaintenance({ rig, alarms }) {
  const end = () => change("DELETE", `${rigPath(rig)}/maintenance`);
  const joint = alarms.find(({ kind, active }) => active && kind === "joint");
  if (!joint) return end();
  ask({
    title: "The joint alarm has not cleared",
    text: "Ending maintenance now sends it to everyone on call. If the joint is tight, let the rig run until it is healthy.",
    fields:
      joint.shelved_until &&
      html`<${Notice} tone="warning">
        ${describeShelving(joint)}. Sending the alarm also takes it off the shelf.
      <//>`,
    submitLabel: "End it and send the alarm",
    async onSubmit() {
      if (joint.shelved_until) await change("POST", `/alarms/${joint.id}/unshelve`);
      await end();
      const alarm = await read(`/alarms/${joint.id}`);
      const isSent = alarm.active && needsAcknowledging(alarm);
      const obstacle = alarm.active ? describeHandling(alarm)[0] : "It has cleared meanwhile";
      confirmDone(`Maintenance has ended. The alarm is ${isSent ? "on its way" : `not sent. ${obstacle}`}.`);
    },
  });
}

export function MaintenanceNotice({ health }) {
  if (!health.maintenance) return null;
  const { until, by, note } = health.maintenance;
  const text = `Alarms send no messages until ${dateTime(until)}, as set by ${by}`;
  const end = html`<${OperatorButton} action=${() => endMaintenance(health)}>End maintenance<//>`;
  return html`<${Notice} tone="warning" action=${end}>
    <strong>In maintenance. </strong>${text}${note ? `: ${note}` : "."}
  <//>`;
}
