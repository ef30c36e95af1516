// Results, frequency responses and recordings as files.

import { download, read, rigPath, withQuery } from "../client/api.js";
import { now } from "../client/live.js";
import { Field, Form } from "../ui/form.js";
import {
  NM,
  NONE,
  capitalised,
  dateTime,
  localIso,
  sentence,
  significant,
  steady,
  torqueTexts,
  zone,
} from "../ui/format.js";
import { PagedTable } from "../ui/pages.js";
import { Badge, Card } from "../ui/parts.js";
import { reportFailure } from "../ui/toast.js";
import { html, useState } from "../ui/view.js";

const DAY_MS = 86_400_000;
const ROWS = "row of features";
const RESULT_FORMATS = [
  ["csv", "CSV"],
  ["tdms", "TDMS"],
  ["uff", "UFF (numbers only)"],
  ["mat", "MAT"],
];
const RESPONSE_FORMATS = ["csv", "tdms", "uff", "mat", "npz"];
const KEPT_FOR = {
  take: "A take",
  alarm: "Near an alarm",
  routine: "Hourly sample",
  conditions: "New conditions",
};
const VERDICTS = {
  healthy: ["healthy", "Healthy"],
  changed: ["alarm", "Changed"],
  idle: ["idle", "Idle"],
  invalid: ["fault", "Unusable"],
};
const none = html`<span class="none">${NONE}</span>`;

function verdictCell({ result }) {
  if (!result) return none;
  const [tone, text] = VERDICTS[result.verdict];
  return html`<${Badge} tone=${tone}>${text}<//>`;
}

function describeFindings({ result }) {
  const { torque, pattern, reason } = result ?? {};
  const estimate = torque && `${torqueTexts(torque).estimate} ${NM}`;
  return capitalised([estimate, pattern?.label, reason].filter(Boolean).join(", "));
}

function recordColumns(rig) {
  const save = ({ id }, format) =>
    download(withQuery(`${rigPath(rig)}/recordings/${id}`, { format })).catch(reportFailure);
  const buttons = (recording) =>
    recording.formats.map(
      (format) =>
        html`<button class="button small" onClick=${() => save(recording, format)}>
          ${format.toUpperCase()}
        </button>`,
    );
  return [
    { heading: "Recorded", kind: "time", cell: ({ time }) => dateTime(time) },
    { heading: "Verdict", cell: verdictCell },
    {
      heading: "Score",
      kind: "number labelled",
      cell: ({ result }) => (result?.score == null ? none : steady(result.score)),
    },
    { heading: "Result", kind: "prose", cell: describeFindings },
    { heading: "Kept as", kind: "brief", cell: ({ kept_for }) => KEPT_FOR[kept_for] },
    { heading: "Size", kind: "number", cell: (one) => `${significant(one.size_bytes / 1000)} kB` },
    { heading: "", kind: "actions", cell: buttons },
  ];
}

function FrequencyResponse({ rig }) {
  const [warning, setWarning] = useState(null);

  async function save({ take, response_format: format }) {
    setWarning(null);
    const path = withQuery(`${rigPath(rig)}/frequency-response`, { take, format });
    const name = `${rig}-frequency-response${take ? `-take-${take}` : ""}.${format}`;
    setWarning((await download(path, name)).get("Boltwatch-Warning"));
  }

  const formats = RESPONSE_FORMATS.map((format) => [format, format.toUpperCase()]);
  return html`<${Card} title="Frequency response">
    <p class="muted">With phase and coherence, averaged over the records of one take.</p>
    <${Form} name="in-line" submitLabel="Download response" onSubmit=${save}>
      <${Field} label="Take" name="take" type="number" min="1" placeholder="The newest" />
      <${Field} label="Format" name="response_format" options=${formats} />
    <//>
    ${warning && html`<p role="status">${sentence(warning)}</p>`}
  <//>`;
}

export function ExportTab({ health: { rig }, versions = [] }) {
  const [yesterday] = useState(() => localIso(now() - DAY_MS).slice(0, 16));
  const hasOnlyRows = versions.length > 0 && versions.every((one) => one.summary.kind === ROWS);

  async function saveResults({ since, until, format }) {
    const inUtc = (minute, seconds) =>
      minute && `${new Date(minute).toISOString().slice(0, 16)}:${seconds}Z`;
    const span = { since: inUtc(since, "00"), until: inUtc(until, "59.999999") };
    const { items } = await read(withQuery(`${rigPath(rig)}/results`, { ...span, limit: 1 }));
    if (!items.length) throw new Error("there are no results in that span");
    await download(withQuery(`${rigPath(rig)}/results/export`, { ...span, format }));
  }

  return html`<${Card} title="Results">
      <p class="muted">One row for each segment. Leave an end empty for all that there is.</p>
      <${Form} name="in-line" submitLabel="Download results" onSubmit=${saveResults}>
        <${Field}
          label="From (${zone(now())})"
          name="since"
          type="datetime-local"
          defaultValue=${yesterday}
        />
        <${Field} label="To (${zone(now())})" name="until" type="datetime-local" />
        <${Field} label="Format" name="format" options=${RESULT_FORMATS} />
      <//>
    <//>
    ${!hasOnlyRows && html`<${FrequencyResponse} rig=${rig} />`}
    <${Card} title="Recordings">
      <${PagedTable}
        path="${rigPath(rig)}/recordings"
        columns=${recordColumns(rig)}
        empty="None is kept yet."
      />
    <//>`;
}
