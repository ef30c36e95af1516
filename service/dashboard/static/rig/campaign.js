// Leads through a campaign. The service knows how far it is, so any page or terminal can carry on.

import { change, download, rigPath } from "../client/api.js";
import { live } from "../client/live.js";
import { useResource } from "../client/resource.js";
import { start } from "../client/stops.js";
import { link } from "../shell/route.js";
import { OperatorButton, isOfferedOperations } from "../shell/sign-in.js";
import { ask } from "../ui/dialog.js";
import { Field, Form } from "../ui/form.js";
import { capitalised, count, dateTime, duration, sentence, unbroken } from "../ui/format.js";
import { Card, Empty, Failure, Notice, Table } from "../ui/parts.js";
import { reportFailure } from "../ui/toast.js";
import { html } from "../ui/view.js";
import { isLost } from "./states.js";

const MAX_PLAN_BYTES = 50_000;

const pathOf = (rig, { id }) => `${rigPath(rig)}/campaigns/${id}`;

const Outline = ({ outline: { description, steps, records, duration_s } }) =>
  html`${description.map((line) => html`<p>${unbroken(line)}</p>`)}
    <p>
      That is ${count(steps, "step")} and ${count(records, "record")}, in
      about ${duration(duration_s)} of measuring.
    </p>`;

/** Unlike `file.text()`, this heeds the mark of UTF-16, which PowerShell writes. */
const textOf = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });

async function askToBegin(rig, file) {
  if (file.size > MAX_PLAN_BYTES) throw new Error("that file is too large to be a plan");
  const plan = await textOf(file);
  const stem = file.name.replace(/\.\w+$/, "").replaceAll(/[^\p{L}\p{N}_.-]+/gu, "-");
  const name = stem.replace(/^[.-]+/, "").slice(0, 64) || "campaign";
  const outline = await change("POST", `${rigPath(rig)}/campaigns/outline`, { plan });
  ask({
    title: `Begin the campaign ${name}?`,
    text: "This stops the rig. Nothing starts until you say so.",
    fields: html`<${Outline} outline=${outline} />`,
    submitLabel: "Begin",
    onSubmit: () => change("POST", `${rigPath(rig)}/campaigns`, { plan, name }),
  });
}

/** The dialog answers the prompt that it was opened for, and no later one. */
function askToGoOn(rig, campaign, { id, instruction, consequence, starts_shaker }) {
  const route = `campaigns/${campaign.id}/go`;
  ask({
    title: "Is the joint ready, and is everyone clear?",
    text: unbroken(instruction),
    fields: html`<${Notice} tone="warning">${unbroken(consequence)}<//>`,
    submitLabel: starts_shaker ? "Start the shaker" : "Start measuring",
    onSubmit: () => start(rig, route, { prompt: id }),
  });
}

function askToSkip(rig, campaign, { step, description, prompt }) {
  ask({
    title: `Skip step ${step}?`,
    text: `${sentence(description)} Its missing records cannot be taken later.`,
    submitLabel: "Skip it",
    onSubmit: () => change("POST", `${pathOf(rig, campaign)}/skip`, { prompt: prompt.id }),
  });
}

function askToAbandon(rig, campaign) {
  ask({
    title: `Abandon the campaign ${campaign.name}?`,
    text: "It cannot be resumed. Its records are kept, and the rig is left stopped.",
    submitLabel: "Abandon it",
    onSubmit: () => change("POST", `${pathOf(rig, campaign)}/abandon`),
  });
}

function askToDelete(rig, campaign) {
  ask({
    title: `Delete the campaign ${campaign.name}?`,
    text: `The service will no longer have its ${count(campaign.records, "record")}.`,
    submitLabel: "Delete it",
    onSubmit: () => change("DELETE", pathOf(rig, campaign)),
  });
}

function Situation({ rig, campaign }) {
  const { position, outline } = campaign;
  const { prompt, pause, is_measuring, rejection, hits } = position;
  const paused = pause && html`<${Notice} tone="stopped"><strong>Paused. </strong>${pause}<//>`;
  const repeating = is_measuring && rejection && html`<p>A bad record is repeated: ${rejection}</p>`;
  if (hits) return html`<p class="instruction">${hits}</p>${repeating}`;
  if (!prompt) {
    const doing = is_measuring ? "Measuring." : "Waiting for the worker to confirm 0 V.";
    return html`<${Notice} tone="warning"><strong>${doing} </strong>Keep clear of the rig.<//>
      ${paused}${repeating}`;
  }
  return html`${paused}
    <p class="muted">The shaker is stopped.</p>
    <p class="instruction">${unbroken(prompt.instruction)}</p>
    ${outline.is_simulated && html`<p class="muted">The simulated rig does that by itself.</p>`}
    <div class="buttons">
      <${OperatorButton} kind="primary" action=${() => askToGoOn(rig, campaign, prompt)}>
        Go on…
      <//>
      <${OperatorButton} action=${() => askToSkip(rig, campaign, position)}>Skip this step…<//>
    </div>`;
}

function OpenCampaign({ rig, campaign, isCurrent }) {
  const { position, outline, records } = campaign;
  const abandon = html`<${OperatorButton} action=${() => askToAbandon(rig, campaign)}>
    Abandon…
  <//>`;
  return html`<div class="columns">
    <${Card} title="Campaign ${campaign.name}" tools=${abandon}>
      ${
        isCurrent
          ? html`<${Situation} rig=${rig} campaign=${campaign} />`
          : html`<${Notice} tone="warning">Keep clear of the rig until the next prompt.<//>`
      }
      <div class="progress">
        <label>
          ${records} of ${count(outline.records, "record")}
          <progress value=${records} max=${outline.records} />
        </label>
      </div>
      <dl class="facts">
        <dt>Step ${position.step} of ${outline.steps}</dt>
        <dd>${unbroken(capitalised(position.description))}</dd>
        <dt>Its records</dt>
        <dd>${position.kept} of ${position.repeats}</dd>
        <dt>Left</dt>
        <dd>
          About ${duration(position.time_left_s)} of measuring,
          and ${count(position.settings_left, "setting")} of the bolts
        </dd>
      </dl>
    <//>
    <${Card} title="Plan"><${Outline} outline=${outline} /><//>
  </div>`;
}

const NewCampaign = ({ rig }) =>
  html`<${Card} title="New campaign">
    <p class="muted">
      A plan is a short TOML file that lists assemblies, torques, levels, repeats and tests.
    </p>
    <${Form} submitLabel="Check the plan…" onSubmit=${({ plan }) => askToBegin(rig, plan)}>
      <${Field} label="Plan" name="plan" type="file" accept=".toml" required />
    <//>
  <//>`;

function campaignColumns(rig) {
  const save = (one) => download(`${pathOf(rig, one)}/archive`, `${one.name}.zip`);
  const actions = (one) =>
    html`${
      one.records > 0 &&
      html`<button class="button small" onClick=${() => save(one).catch(reportFailure)}>
        Download
      </button>`
    }${
      one.status !== "open" &&
      html`<${OperatorButton} kind="small" action=${() => askToDelete(rig, one)}>Delete…<//>`
    }`;
  return [
    { heading: "Campaign", cell: ({ name }) => name },
    { heading: "Began", kind: "time", cell: ({ created_at }) => dateTime(created_at) },
    { heading: "Status", cell: ({ status }) => capitalised(status) },
    { heading: "Records", kind: "number", cell: (it) => `${it.records} of ${it.outline.records}` },
    { heading: "", kind: "actions", cell: actions },
  ];
}

export function CampaignTab({ health: { rig, campaign, acquisition } }) {
  const hits = live.get().shakers.get(rig)?.hits?.text;
  const { data, error } = useResource(`${rigPath(rig)}/campaigns`, {
    keys: [campaign, acquisition.run, acquisition.pending, hits],
    everyMs: campaign ? 1000 : 0,
  });
  const open = data?.items.find((one) => one.position);
  // An old "The shaker is stopped" must not stand while anything says otherwise, or nothing is heard.
  const isCurrent = !error && !isLost() && !(open?.position.prompt && acquisition.run);
  return html`<${Failure} error=${error} />
    ${open && html`<${OpenCampaign} rig=${rig} campaign=${open} isCurrent=${isCurrent} />`}
    ${data && !open && isOfferedOperations() && html`<${NewCampaign} rig=${rig} />`}
    ${data?.items.length === 0 && !isOfferedOperations() && html`<${Empty}>No campaign yet.<//>`}
    ${
      data?.items.length > 0 &&
      html`<${Card} title="Records of campaigns">
        <${Table} columns=${campaignColumns(rig)} rows=${data.items} />
      <//>`
    }`;
}

export function CampaignNotice({ health: { rig, campaign }, tab }) {
  if (!campaign || tab === "campaign") return null;
  const show = html`<a class="button" href=${link("rigs", rig, "campaign")}>Show the campaign</a>`;
  return html`<${Notice} tone="commissioning" action=${show}>
    <strong>A campaign has this rig. </strong>It is not monitored, and starts only from there.
  <//>`;
}
