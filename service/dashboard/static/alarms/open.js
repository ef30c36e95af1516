// Alarms that are not yet back to normal, and what can be done about them.

import { change } from "../client/api.js";
import { live, now } from "../client/live.js";
import { onsetLink } from "../rig/address.js";
import { urgency, whereabouts } from "../rig/states.js";
import { link } from "../shell/route.js";
import { OperatorButton, ResponderButton, isOperator } from "../shell/sign-in.js";
import { ask } from "../ui/dialog.js";
import { HoldField, NoteField } from "../ui/form.js";
import { ago, capitalised, dateTime, unbroken } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { html } from "../ui/view.js";

const FORMER_RIG =
  "This rig is no longer in the configuration, so no measurement can end its alarm. " +
  "If it has a new name, give it renamed_from there.";

const alarmTitle = (alarm) => (alarm.active ? alarm.headline : `${capitalised(alarm.kind)} alarm ended`);

const TONES = { joint: "alarm", conditions: "warning", stale: "stale", thermometer: "warning" };

export const alarmTone = (alarm) => (alarm.active ? (TONES[alarm.kind] ?? "fault") : "stopped");

export const needsAcknowledging = (alarm) => ["unacknowledged", "returned"].includes(alarm.state);

const isOfFormerRig = ({ rig }) => rig !== null && !live.get().rigs.has(rig);

export function OnsetLink({ alarm }) {
  const health = live.get().rigs.get(alarm.rig);
  const address = health && onsetLink(alarm, health);
  return address && html`<a href=${address}>${alarm.onset_at ? "See where it began" : "See that time"}</a>`;
}

export function ownerOf(alarm) {
  if (alarm.rig === null) return "Service";
  if (isOfFormerRig(alarm)) return alarm.rig;
  return html`<a href=${link("rigs", alarm.rig)}>${alarm.rig}</a>`;
}

const STATES = {
  unacknowledged: "Not acknowledged",
  returned: "Not acknowledged",
  suppressed: "Suppressed by a sensor alarm",
  out_of_service: "Silent during maintenance",
};

const deed = (text, by, note) => `${text}${by ? ` by ${by}` : ""}${note ? `: “${note}”` : ""}`;

export const describeShelving = ({ shelved_until, shelved_by, shelved_note }) =>
  deed(`Shelved until ${dateTime(shelved_until)}`, shelved_by, shelved_note);

/** Lines that say who has the alarm in hand and why, and what keeps it silent. */
export const describeHandling = (alarm) =>
  [
    STATES[alarm.state],
    alarm.acknowledged_by && deed("Acknowledged", alarm.acknowledged_by, alarm.acknowledged_note),
    alarm.shelved_until && describeShelving(alarm),
  ].filter(Boolean);

function askToAcknowledge(alarm) {
  ask({
    title: `Acknowledge the ${alarm.kind} alarm`,
    rig: alarm.rig,
    text: alarm.active
      ? "This tells others that someone knows. The alarm stays until its cause has gone."
      : `This one was raised at ${dateTime(alarm.raised_at)} and has ended, so it leaves the list.`,
    fields: html`<${NoteField} hint="Optional." />`,
    submitLabel: "Acknowledge",
    onSubmit: (remark) => change("POST", `/alarms/${alarm.id}/acknowledge`, remark),
  });
}

function askToClose(alarm) {
  ask({
    title: `Close the ${alarm.kind} alarm`,
    rig: alarm.rig,
    text: "This closes it for good. It does not mean that its cause has gone, so check that first.",
    fields: html`<${NoteField} hint="Optional." />`,
    submitLabel: "Close the alarm",
    onSubmit: (remark) => change("POST", `/alarms/${alarm.id}/acknowledge`, remark),
  });
}

function askToShelve(alarm) {
  ask({
    title: `Shelve the ${alarm.kind} alarm`,
    rig: alarm.rig,
    text: "It sends no messages for this long. If its cause outlasts that, it is announced again.",
    fields: html`<${HoldField} /><${NoteField} />`,
    submitLabel: "Shelve",
    onSubmit: (hold) => change("POST", `/alarms/${alarm.id}/shelve`, hold),
  });
}

export const mostUrgentFirst = (alarms) =>
  alarms.toSorted((a, b) => urgency(a) - urgency(b) || b.id - a.id);

/** A message that the page shows already, as `shownMessage`, is not repeated. */
export function OpenAlarms({ alarms, namesRigs, shownMessage }) {
  if (!alarms.length) return null;
  return html`<ul class="alarms" aria-label="Open alarms">
    ${mostUrgentFirst(alarms).map(
      (alarm) =>
        html`<${OpenAlarm}
          key=${alarm.id}
          alarm=${alarm}
          namesRig=${namesRigs}
          hasMessage=${!alarm.active || alarm.message !== shownMessage}
        />`,
    )}
  </ul>`;
}

function OpenAlarm({ alarm, namesRig, hasMessage }) {
  const tone = alarmTone(alarm);
  const ending = alarm.active ? "" : `, ended ${ago(alarm.cleared_at, now())}`;
  const advice = isOfFormerRig(alarm) ? FORMER_RIG : alarm.advice.replaceAll("`", "");
  const where = namesRig && whereabouts(alarm);
  return html`<li
    class="card open-alarm tone-${tone} ${needsAcknowledging(alarm) ? "unacknowledged" : ""}"
  >
    <${Icon} name=${alarm.active ? tone : "done"} />
    <div>
      <h3>
        ${alarmTitle(alarm)}${namesRig && html` · ${ownerOf(alarm)}`}
        <span class="tag">${capitalised(alarm.priority)}</span>
      </h3>
      ${where && html`<p>${where}</p>`}
      <p class="advice">${advice}</p>
      ${hasMessage && html`<p><span class="muted">At the time: </span>${unbroken(alarm.message)}</p>`}
      <p class="muted" title=${dateTime(alarm.raised_at)}>
        ${[`Raised ${ago(alarm.raised_at, now())}${ending}`, ...describeHandling(alarm)].join(" · ")}
      </p>
      <p>
        <${OnsetLink} alarm=${alarm} />
        ${alarm.onset_at && html`<span class="muted"> · ${dateTime(alarm.onset_at)}</span>`}
      </p>
    </div>
    <div class="buttons"><${Actions} alarm=${alarm} /></div>
  </li>`;
}

function Actions({ alarm }) {
  if (isOfFormerRig(alarm) && isOperator())
    return html`<${OperatorButton} kind="primary" action=${() => askToClose(alarm)}>Close…<//>`;
  const acknowledge = () => askToAcknowledge(alarm);
  const unshelve = () => change("POST", `/alarms/${alarm.id}/unshelve`);
  return [
    needsAcknowledging(alarm) &&
      html`<${ResponderButton} kind="primary" action=${acknowledge}>Acknowledge…<//>`,
    alarm.shelved_until
      ? html`<${ResponderButton} action=${unshelve}>Unshelve<//>`
      : alarm.active && html`<${ResponderButton} action=${() => askToShelve(alarm)}>Shelve…<//>`,
  ];
}
