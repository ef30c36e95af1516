// Torque calibration, step by step. Progress is read from the service, so a reload loses none.

import { change, rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { Simulator } from "../rig/simulator.js";
import { isSimulated } from "../rig/states.js";
import { askAboutWork, askForMaintenance, endMaintenance } from "../rig/work.js";
import { OperatorButton, operate } from "../shell/sign-in.js";
import { Field, Form, NumberField } from "../ui/form.js";
import { NM, count, dateTime, range } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { Card, Failure, Table } from "../ui/parts.js";
import { html } from "../ui/view.js";
import {
  SegmentsField,
  TakeProgress,
  TrainingOutcome,
  askToCommission,
  askToRetrain,
  discardTake,
  useLatestTraining,
} from "./commissioning.js";

const TAKE_SEGMENTS = 8;

const Step = ({ title, isDone, action, children }) =>
  html`<li class=${isDone ? "done" : ""} aria-label="${title}${isDone ? ": done" : ""}">
    <span class="step-number">${isDone && html`<${Icon} name="done" />`}</span>
    <div class="step">
      <header>
        <h3>${title}</h3>
        ${action}
      </header>
      ${children}
    </div>
  </li>`;

function describeTake({ torque_nm, pattern, healthy }) {
  return [torque_nm !== null && `${torque_nm} ${NM}`, pattern, healthy && "tight"]
    .filter(Boolean)
    .join(", ");
}

function takeColumns(rig) {
  const discard = (take) =>
    html`<${OperatorButton} kind="small quiet" action=${() => discardTake(rig, take)}>Discard<//>`;
  return [
    { heading: "Take", kind: "lead", cell: describeTake },
    { heading: "Recorded", kind: "time", cell: (take) => dateTime(take.created_at) },
    { heading: "Segments", kind: "number labelled", cell: (take) => take.collected },
    { heading: "", kind: "actions", cell: discard },
  ];
}

function useProgress(health, active) {
  const path = rigPath(health.rig);
  const { data, error } = useResource(`${path}/takes`, { everyMs: 1000 });
  const { data: work } = useResource(`${path}/events?kind=retightening&limit=1`, { everyMs: 5000 });
  const complete = data?.items.filter((take) => take.status === "complete") ?? [];
  const isLearned = (take) => active?.takes.includes(take.id);
  const newest = complete.find((take) => !take.healthy);
  return {
    error,
    reference: complete.find((take) => take.healthy && take.assembly === health.assembly),
    learned: complete.filter(isLearned),
    fresh: complete.filter(
      (take) => take.id > Math.max(0, ...(active?.takes ?? [])) && !take.healthy,
    ),
    newest,
    isRetightened: newest && Date.parse(work?.items[0]?.time) > Date.parse(newest.created_at),
  };
}

export function CalibrationTab({ health, setup, versions }) {
  const { rig, maintenance, take } = health;
  const active = versions.find((baseline) => baseline.active);
  const job = useLatestTraining(health);
  const { error, reference, learned, fresh, newest, isRetightened } = useProgress(health, active);
  const tightNm = reference?.torque_nm ?? null;
  const hasTrainedOnNewest = Boolean(
    newest && job?.task.takes.includes(newest.id) && job.task.own_take === null,
  );
  const isTrained = hasTrainedOnNewest && job.status === "done";
  const button = (label, action, disabled) =>
    html`<${OperatorButton} action=${action} disabled=${disabled}>${label}<//>`;
  const record = (labels) => operate(() => change("POST", `${rigPath(rig)}/takes`, labels));

  return html`<div class="columns">
    <${Card} title="Calibrate torque" name="calibration">
      <${Failure} error=${error} />
      <ol class="step-list">
        <${Step}
          title="Commission the tight joint"
          isDone=${tightNm !== null}
          action=${tightNm === null && button("Commission…", () => askToCommission(health, setup))}
        >
          <p>
            ${
              tightNm === null
                ? "Give the torque that it is tight at: every estimate starts from there."
                : `Tight is ${tightNm} ${NM}.`
            }
          </p>
        <//>
        <${Step}
          title="Begin maintenance"
          isDone=${maintenance || isTrained}
          action=${!maintenance && button("Begin…", () => askForMaintenance(health))}
        >
          <p>
            You are about to loosen the joint on purpose, and nobody should be called out for it.
          </p>
        <//>
        <${Step}
          title="Record a take at each torque"
          isDone=${isTrained || (fresh.length > 0 && isRetightened)}
        >
          <p>
            Stop the shaker, set the bolts with a torque wrench, start it again and record. Go down
            in four or more steps, to the loosest that you want to measure.
          </p>
          <${Form}
            name="in-line"
            submitLabel="Record take"
            disabled=${Boolean(take)}
            onSubmit=${record}
          >
            <${NumberField} label="Torque (${NM})" name="torque_nm" />
            <${Field}
              label="Pattern (optional)"
              name="pattern"
              maxlength="64"
              placeholder="such as bolt 2"
            />
            <${SegmentsField} min="1" defaultValue=${TAKE_SEGMENTS} />
          <//>
          ${take && html`<${TakeProgress} health=${health} />`}
          ${fresh.length > 0 && html`<${Table} columns=${takeColumns(rig)} rows=${fresh} />`}
        <//>
        <${Step}
          title="Retighten"
          isDone=${isRetightened}
          action=${button("Record retightening…", () => askAboutWork(health))}
        >
          <p>
            Bring the bolts back to ${tightNm === null ? "their tight torque" : `${tightNm} ${NM}`}.
          </p>
        <//>
        <${Step}
          title="Train"
          isDone=${isTrained}
          action=${button("Train…", () => askToRetrain(health, setup), Boolean(take) || health.training)}
        >
          <p>
            ${
              fresh.length
                ? `${count(fresh.length, "new take")} will be added to what the baseline knows.`
                : "A new baseline learns from the takes."
            }
          </p>
          ${!take && html`<${TakeProgress} health=${health} />`}
          ${hasTrainedOnNewest && html`<${TrainingOutcome} job=${job} versions=${versions} />`}
        <//>
        <${Step}
          title="Return to service"
          isDone=${isTrained && !maintenance}
          action=${maintenance && button("End maintenance", () => endMaintenance(health))}
        >
          <p>Wait until the rig is healthy. Alarms then send messages again.</p>
        <//>
      </ol>
    <//>
    <div class="column">
      ${isSimulated(health) && html`<${Simulator} health=${health} setup=${setup} />`}
      <${InUse} summary=${active?.summary} takes=${learned} />
    </div>
  </div>`;
}

function InUse({ summary, takes }) {
  const assemblies = [...new Set(takes.map((take) => take.assembly))];
  const torquesOf = (assembly) => {
    const torques = takes
      .filter((take) => take.assembly === assembly && take.torque_nm !== null)
      .map((take) => take.torque_nm);
    return torques.length
      ? `${[...new Set(torques)].sort((a, b) => b - a).join(", ")} ${NM}`
      : "No torque was given";
  };
  return html`<${Card} title="Calibration in use">
    <p>
      ${
        summary?.torque_range_nm
          ? `Torque is estimated from ${range(summary.torque_range_nm, NM)}.`
          : "None: torque is not estimated yet."
      }
    </p>
    ${
      assemblies.length > 0 &&
      html`<dl class="facts">
        ${assemblies.map(
          (name) =>
            html`<dt>${name}</dt>
              <dd>${torquesOf(name)}</dd>`,
        )}
      </dl>`
    }
  <//>`;
}
