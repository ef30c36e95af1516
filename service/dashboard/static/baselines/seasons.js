// What the baseline covers, beside what the rig has met, and what inspections have found.

import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { askAboutInspection } from "../rig/work.js";
import { ResponderButton } from "../shell/sign-in.js";
import { NONE, duration, levelUnit, range, significant } from "../ui/format.js";
import { Badge, Card, Empty, Failure, Table } from "../ui/parts.js";
import { html } from "../ui/view.js";

const EVERY_MS = 60_000;
/** Over less, a rate for a month would mostly be chance. */
const LEAST_DAYS = 7;

function Coverage({ health, setup }) {
  const { data, error } = useResource(`${rigPath(health.rig)}/coverage`, {
    keys: [health.baseline],
    everyMs: EVERY_MS,
  });
  const rows = [
    { id: "Temperature", unit: "°C", ...data?.temperature_c },
    { id: "Level", unit: `${levelUnit(setup)} RMS`, ...data?.level_rms },
    { id: "Speed", unit: "rpm", ...data?.speed_rpm },
  ].filter(({ covered, met }) => covered || met);
  const columns = [
    { heading: "", kind: "muted", cell: ({ id }) => id },
    { heading: "Covered", cell: ({ covered, unit }) => range(covered, unit) },
    {
      heading: "Met in the last year",
      cell: ({ met, unit, is_exceeded }) =>
        html`${range(met, unit)} ${is_exceeded && html`<${Badge} tone="warning">Beyond<//>`}`,
    },
  ];
  return html`<${Card} title="Conditions">
    <${Failure} error=${error} />
    ${rows.length > 0 && html`<${Table} compact columns=${columns} rows=${rows} />`}
    ${data && !rows.length && html`<${Empty}>No temperature, level or speed is measured.<//>`}
    ${
      rows.some((row) => row.is_exceeded) &&
      html`<p class="muted">An inspection that finds the joint tight can teach it the rest.</p>`
    }
  <//>`;
}

function Inspections({ health }) {
  const { data, error } = useResource(`${rigPath(health.rig)}/inspections`, { everyMs: EVERY_MS });
  const tools = html`<${ResponderButton} action=${() => askAboutInspection(health)}>
    Record inspection…
  <//>`;
  const columns = [
    { heading: "Finding", kind: "muted", cell: ([label]) => label },
    { heading: "Count", kind: "number", cell: ([, value]) => value },
  ];
  return html`<${Card} title="Inspections" tools=${tools}>
    <${Failure} error=${error} />
    ${
      data &&
      html`<${Table} compact columns=${columns} rows=${findings(data)} keyOf=${([label]) => label} />`
    }
  <//>`;
}

const findings = ({ outcomes, watched_days, false_alarms_per_month }) => [
  ["False alarms: found tight", outcomes.false_alarm],
  ["True alarms: found loose", outcomes.true_alarm],
  ["Found loose with no alarm", outcomes.missed],
  ["Found tight with no alarm", outcomes.sound],
  [
    `False alarms a month, over ${duration(86400 * watched_days)}`,
    watched_days < LEAST_DAYS ? NONE : significant(false_alarms_per_month, 2),
  ],
];

export const Seasons = ({ health, setup }) =>
  html`<div class="columns even">
    <${Coverage} health=${health} setup=${setup} />
    <${Inspections} health=${health} />
  </div>`;
