// Torque calibration, step by step. Progress is read from the service, so a reload loses none.

import { change, rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { Simulator } from "../rig/simulator.js";
import { isSimulated } from "../rig/states.js";
import { askAboutWork, askForMaintenance, endMaintenance } from "../rig/work.js";
import { OperatorButton, isOfferedOperations, operate } from "../shell/sign-in.js";
import { DecimalField, Form } from "../ui/form.js";
import { NM, range, sentence } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { Card, Notice } from "../ui/parts.js";
import { html } from "../ui/view.js";
import {
  SegmentsField,
  TakeProgress,
  TrainingOutcome,
  askToCommission,
  askToRetrain,
  useLatestTraining,
} from "./commissioning.js";
import { PatternField, TakeTable, askToRelabel, isInUse } from "./takes.js";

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

/** The steps are those of the calibration under way. Once it is over, they begin afresh. */
function useProgress({ rig, assembly, maintenance }, active, takes) {
  const { data: work } = useResource(
    `${rigPath(rig)}/events?kind=retightening&kind=reassembly&limit=1`,
    { everyMs: 5000 },
  );
  const isLearned = (take) => Boolean(active?.takes.includes(take.id));
  const isAfter = (time, take) => Date.parse(time) > Date.parse(take.created_at);
  const isOfThisRound = (take) =>
    (maintenance && !isAfter(maintenance.began_at, take)) ||
    take.use === "questioned" ||
    (take.use !== "other_structure" && !isLearned(take) && !isAfter(active?.created_at, take));
  const tight = takes.items.filter((take) => isInUse(take) && take.healthy);
  const round = takes.items.filter(
    (take) => !take.healthy && take.use !== "collecting" && isOfThisRound(take),
  );
  const recorded = round.filter(isInUse);
  return {
    reference: tight.find((take) => take.assembly === assembly),
    tightNm: tight.find((take) => take.torque_nm !== null)?.torque_nm ?? null,
    learned: takes.items.filter(isLearned),
    round,
    isRecorded: recorded.length > 0 && !round.some((take) => take.use === "questioned"),
    isRetightened: round.length > 0 && isAfter(work?.items[0]?.time, round[0]),
    isTrained: recorded.length > 0 && recorded.every(isLearned) && !takes.retraining_due,
  };
}

export function CalibrationTab({ health, setup, versions, takes }) {
  const { rig, maintenance, take } = health;
  const active = versions.find((baseline) => baseline.active);
  const job = useLatestTraining(health);
  const { reference, tightNm, learned, round, isRecorded, isRetightened, isTrained } = useProgress(
    health,
    active,
    takes,
  );
  const isCommissioned = Boolean(reference) && tightNm !== null;
  const isOutcomeOfRound = round.some(({ id }) => job?.task.takes.includes(id));
  const button = (label, action, disabled) =>
    html`<${OperatorButton} action=${action} disabled=${disabled}>${label}<//>`;
  const begin = reference
    ? button("Give its torque…", () => askToRelabel(rig, reference))
    : button("Commission…", () => askToCommission(health, setup));
  const record = (labels) => operate(() => change("POST", `${rigPath(rig)}/takes`, labels));
  const takeForm = html`<${Form}
    name="in-line"
    submitLabel="Record take"
    disabled=${Boolean(take)}
    onSubmit=${record}
  >
    <${DecimalField} label="Torque (${NM})" name="torque_nm" />
    <${PatternField} label="Or a pattern" />
    <${SegmentsField} min="1" defaultValue=${TAKE_SEGMENTS} />
  <//>`;

  return html`<div class="columns">
    <${Card} title="Calibrate torque" name="calibration">
      <ol class="step-list">
        <${Step}
          title="Commission the tight joint"
          isDone=${isCommissioned}
          action=${!isCommissioned && begin}
        >
          <p>
            ${
              isCommissioned
                ? `Tight is ${tightNm} ${NM}.`
                : "Give the torque that it is tight at: every estimate starts from there."
            }
          </p>
        <//>
        <${Step}
          title="Begin maintenance"
          isDone=${Boolean(maintenance)}
          action=${!maintenance && button("Begin…", () => askForMaintenance(health))}
        >
          <p>
            You are about to loosen the joint on purpose, and nobody should be called out for it.
          </p>
        <//>
        <${Step}
          title="Record a take at each torque"
          isDone=${isRecorded && (isRetightened || isTrained)}
        >
          <p>
            Stop the shaker, set all the bolts with a torque wrench, start it again and record. Go
            down in four or more steps, to the loosest that you want to measure. To teach it which
            bolt is loose, name a pattern instead: such a take calibrates no torque.
          </p>
          ${isOfferedOperations() && takeForm}
          ${take && html`<${TakeProgress} health=${health} />`}
          ${round.length > 0 && html`<${TakeTable} brief rig=${rig} takes=${round} />`}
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
          <p>A new baseline learns from the takes in use.</p>
          ${
            takes.retraining_due &&
            !health.training &&
            html`<${Notice} tone="commissioning">
              <strong>A retraining is due. </strong>${sentence(takes.retraining_due)}
            <//>`
          }
          ${!take && html`<${TakeProgress} health=${health} />`}
          ${isOutcomeOfRound && html`<${TrainingOutcome} job=${job} versions=${versions} />`}
        <//>
        <${Step}
          title="Return to service"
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
      .filter((take) => take.healthy || !take.pattern)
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
