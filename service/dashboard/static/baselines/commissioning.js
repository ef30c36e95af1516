// Declaring the joint tight, and following the recording and the training that come of it.

import { change, rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { ask } from "../ui/dialog.js";
import { Checkbox, DecimalField, Field, NoteField } from "../ui/form.js";
import { NM, count, dateTime, sentence, steady } from "../ui/format.js";
import { Notice } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { TakeButton, describeTake, isInUse, takePath, useTakes } from "./takes.js";

export const SegmentsField = (field) =>
  html`<${Field} label="Segments to record" name="segments" type="number" required ...${field} />`;

const calibrates = (take) => !take.healthy && take.torque_nm !== null && !take.pattern;

/** Only takes carry over, so an imported baseline's calibration cannot. */
function KeepTakes({ health }) {
  const { rig, baseline } = health;
  const kept = useTakes(health).data?.items.filter(isInUse);
  const { data: versions } = useResource(`${rigPath(rig)}/baselines`);
  if (!kept || !versions) return null;
  const active = versions.items.find(({ version }) => version === baseline);
  const isLost =
    active?.takes.length === 0 && active.summary.torque_range_nm && !kept.some(calibrates);
  const calibration = kept.some(calibrates) ? ", with their calibration" : "";
  return html`${
    (kept.length > 0 || active) &&
    html`<${Checkbox}
      name="keep_takes"
      defaultChecked
      label="The structure and its sensors are the same"
      hint="The new baseline then also learns the ${count(kept.length, "take")} in use${calibration}."
    />`
  }
  ${
    isLost &&
    html`<${Notice} tone="warning">
      The calibration of baseline ${baseline} cannot be kept: it was imported, and its records are
      not here. Calibrate again, or train with the new records where that model was made.
    <//>`
  }`;
}

export function askToCommission(health, setup) {
  const { rig, acquisition } = health;
  ask({
    title: "Commission: declare the joint tight",
    text: "Boltwatch records the joint as it is now, and from then on takes that to be tight. Check every bolt first.",
    fields: html`<${DecimalField}
        label="Tight torque (${NM})"
        name="torque_nm"
        hint="Needed to estimate torque. Leave it empty if there are no bolts."
      />
      <${SegmentsField} min="10" defaultValue=${setup.commissioning_segments} />
      <${NoteField} />
      <${KeepTakes} health=${health} />
      ${
        acquisition?.run === false &&
        html`<${Notice} tone="stopped">The rig is stopped. Recording begins when you start it.<//>`
      }`,
    submitLabel: "The joint is tight",
    onSubmit: (request) => change("POST", `${rigPath(rig)}/baselines`, request),
  });
}

export function askForTightTake({ rig }, setup) {
  ask({
    title: "Record more of the tight joint",
    text: "Use this at a temperature or a level that the baseline has not seen. Retrain afterwards.",
    fields: html`<${DecimalField} label="Tight torque (${NM})" name="torque_nm" hint="Optional." />
      <${SegmentsField} min="1" defaultValue=${setup.commissioning_segments} />`,
    submitLabel: "The joint is tight",
    onSubmit: (take) => change("POST", `${rigPath(rig)}/takes`, { ...take, healthy: true }),
  });
}

function TakesToLearn({ health }) {
  const takes = useTakes(health).data?.items.slice().reverse();
  if (!takes) return null;
  const [used, held] = [isInUse, (take) => take.use === "questioned"].map((is) => takes.filter(is));
  const list = (these) => these.map((take) => `${take.id} (${describeTake(take)})`).join("; ");
  return html`<p>
      It learns from ${count(used.length, "take")}${used.length > 0 && `: ${list(used)}`}.
    </p>
    ${
      held.length > 0 &&
      html`<${Notice} tone="warning">Questioned, and so not learned: ${list(held)}.<//>`
    }`;
}

export function askToRetrain(health, setup) {
  const { rig } = health;
  const detectors = [["", "The rig's own"], ...setup.detectors.map((name) => [name, name])];
  ask({
    title: "Train a new baseline",
    fields: html`<${TakesToLearn} health=${health} />
      <${Field} label="Detector" name="detector" options=${detectors} />
      <${NoteField} />
      <${Checkbox} name="activate" defaultChecked label="Activate it when it is ready" />`,
    submitLabel: "Train",
    onSubmit: (request) => change("POST", `${rigPath(rig)}/baselines/retrain`, request),
  });
}

export function TakeProgress({ health: { rig, take, training } }) {
  if (take) {
    return html`<div class="progress">
      <label>
        Recording: ${take.collected} of ${take.wanted}
        <progress value=${take.collected} max=${take.wanted} />
      </label>
      <${TakeButton} action=${() => change("DELETE", takePath(rig, take))}>Cancel recording<//>
    </div>`;
  }
  return (
    training &&
    html`<div class="progress">
      <label>Training<progress /></label>
    </div>`
  );
}

/** Or the old baseline's verdict would pass for the new one's. */
export function TrainingRefusal({ health: { baseline, take, training, training_error } }) {
  if (!training_error || baseline === null || take || training) return null;
  return html`<${Notice} tone="warning">
    <strong>The last training failed, so baseline ${baseline} is still in use. </strong>
    ${sentence(training_error)}
  <//>`;
}

/** The rig's newest training, whatever has become of it. */
export function useLatestTraining({ rig, training, take, baseline }) {
  const { data } = useResource(`${rigPath(rig)}/jobs?limit=20`, {
    everyMs: 3000,
    keys: [training, take?.id, baseline],
  });
  return data?.items.find((job) => job.task.kind === "training");
}

export function describeCheck(check) {
  if (!check) return "There were too few healthy records to hold any out";
  return `${check.flagged} of ${count(check.records, "held-out record")} flagged, largest score ${steady(check.largest_score)}`;
}

export function TrainingOutcome({ job, versions }) {
  if (job?.cancelled) {
    return html`<${Notice} tone="stopped">
      <strong>The training of ${dateTime(job.created_at)} made no baseline. </strong>
      ${sentence(job.error)}
    <//>`;
  }
  if (job?.status === "failed") {
    return html`<${Notice} tone="fault">
      <strong>The training of ${dateTime(job.created_at)} failed. </strong>
      ${sentence(job.error)}
    <//>`;
  }
  const made = job?.status === "done" && versions.find(({ version }) => version === job.baseline);
  if (!made || (job.held_back && !made.active)) return null; // The page says so on every tab.
  const { held_back, deafness, notes } = made.summary;
  const isSound = held_back?.flagged === 0 && !deafness;
  return html`<${Notice} tone=${!isSound ? "warning" : notes.length ? "commissioning" : "healthy"}>
    <strong>Baseline ${made.version} was trained${made.active && " and is active"}. </strong>
    ${sentence(describeCheck(held_back))}
    ${notes.map((note) => html`<span class="remark">${sentence(note)}</span>`)}
  <//>`;
}
