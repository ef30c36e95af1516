// What the result of the moment says: where, what kind of change, and how each mode has moved.

import {
  NM,
  NONE,
  capitalised,
  fixed,
  hertz,
  sentence,
  signed,
  significant,
  steady,
  torqueTexts,
} from "../ui/format.js";
import { Card, Table } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { bandAround, zoomBand } from "./address.js";
import { Drawing } from "./drawing.js";
import { Evidence } from "./evidence.js";
import { MomentTag } from "./moment.js";

const CAUSES = {
  joint: "Stiffness lost",
  mass: "Mass lost, or a stiffer joint",
  weather: "A change of temperature",
  sensor: "A change in a sensor",
  unknown: "No known cause",
};
const VERDICTS = {
  healthy: "Like the baseline",
  changed: "Changed",
  idle: "Idle, so not judged",
  invalid: "Unusable",
};
const SMALLEST_FULL_BAR_RATIO = 0.002;

// A change is put down to the weather only where that cannot be told from damage.
const describeCause = ({ cause, verdict }) =>
  cause === "weather" && verdict === "changed"
    ? "A change in the clamp, or of temperature"
    : CAUSES[cause];

function describePattern({ label, probability }) {
  return label === "unknown"
    ? "Unlike any that was trained"
    : `${capitalised(label)} (${fixed(100 * probability, 0)} % likely)`;
}

function crackFacts({
  position_mm,
  low_mm,
  high_mm,
  depth_mm,
  weak_clamp,
  other_positions_mm,
  note,
}) {
  const mm = (value) => fixed(value, 0);
  const interval = low_mm === null ? "" : ` (${mm(low_mm)} to ${mm(high_mm)})`;
  return [
    [
      "Crack",
      position_mm === null ? "None found" : `${mm(position_mm)} mm from the clamp${interval}`,
    ],
    ["Also fits", other_positions_mm.length > 0 && `${other_positions_mm.map(mm).join(", ")} mm`],
    ["Depth", position_mm !== null && depth_mm !== null && `${significant(depth_mm, 2)} mm`],
    ["Clamp", weak_clamp && "Weakened"],
    ["Remark", note && sentence(note)],
  ];
}

function facts(result, shownReason) {
  return [
    ["Segment", VERDICTS[result.verdict]],
    [
      "Why",
      result.reason && !shownReason.includes(sentence(result.reason)) && sentence(result.reason),
    ],
    ["Looks like", describeCause(result)],
    ["Pattern", result.pattern && describePattern(result.pattern)],
    ...(result.crack ? crackFacts(result.crack) : []),
    ...result.notes.map((note) => ["Remark", sentence(note)]),
    ["Speed", result.speed_rpm != null && `${significant(result.speed_rpm, 4)} rpm`],
    ["Judged by", result.score !== null && `Baseline ${result.baseline}`],
  ].filter(([, text]) => text);
}

/** Those of the present are in the verdict. */
function pastReadings({ score, torque, temperature_c }) {
  const texts = torque && torqueTexts(torque);
  return [
    ["Score", score !== null && steady(score)],
    ["Torque", texts && `${texts.estimate} ${NM} (${texts.interval})`],
    ["Temperature", temperature_c != null && `${fixed(temperature_c, 1)} °C`],
  ].filter(([, text]) => text);
}

export function Diagnosis({ health, setup, moment }) {
  const { atS, result } = moment;
  const listed =
    result && (atS ? [...facts(result, ""), ...pastReadings(result)] : facts(result, health.reason));
  const tools = html`<${MomentTag} moment=${moment} />`;
  return html`<${Card} title="Diagnosis" name="diagnosis" tools=${tools}>
    <${Drawing} setup=${setup} result=${result} />
    ${
      listed
        ? html`<dl class="facts">
            ${listed.map(
              ([label, text]) =>
                html`<dt>${label}</dt>
                  <dd>${text}</dd>`,
            )}
          </dl>`
        : result === null && html`<p class="muted">Nothing has been judged yet.</p>`
    }
    <${Evidence} scores=${result?.scores} />
  <//>`;
}

export function Modes({ moment }) {
  const { summary, comparable: result } = moment;
  if (!summary?.modes.length) return null;
  const found = new Map(result?.modes.map((mode) => [mode.number, mode]));
  const rows = summary.modes.map((tight) => ({
    id: tight.number,
    tight,
    mode: found.get(tight.number),
  }));
  const fullBar = Math.max(
    SMALLEST_FULL_BAR_RATIO,
    ...rows.map(({ mode }) => Math.abs(mode?.shift_ratio ?? 0)),
  );
  const percent = (ratio) => (ratio == null ? null : 100 * ratio);

  function zoomTo(mode) {
    zoomBand(bandAround(mode));
    document.querySelector(".spectrum")?.scrollIntoView({ block: "nearest" });
  }

  const columns = [
    {
      heading: "Mode",
      cell: ({ id, tight }) =>
        html`<button
          class="button small"
          aria-label="Zoom to mode ${id}"
          title="Zoom to mode ${id}"
          onClick=${() => zoomTo(tight)}
        >
          ${id}
        </button>`,
    },
    {
      heading: "Hz",
      kind: "number",
      cell: ({ id, mode }) =>
        mode
          ? hertz(mode.frequency_hz)
          : result?.missing_modes.includes(id)
            ? "Vanished"
            : NONE,
    },
    {
      heading: "Damping (tight), %",
      kind: "number",
      cell: ({ mode, tight }) =>
        html`${fixed(percent(mode?.damping_ratio), 2)}${
          tight.damping_ratio !== null &&
          html` <span class="muted">(${fixed(percent(tight.damping_ratio), 2)})</span>`
        }`,
    },
    {
      heading: "Shift, %",
      kind: "number",
      cell: ({ mode }) => signed(percent(mode?.shift_ratio), 3),
    },
    {
      heading: "",
      kind: "bar",
      cell: ({ mode }) => html`<${ShiftBar} share=${(mode?.shift_ratio ?? 0) / fullBar} />`,
    },
  ];
  const tools = html`<${MomentTag} moment=${moment} />`;
  return html`<${Card} title="Modes" name="modes" tools=${tools}>
    <${Table} compact columns=${columns} rows=${rows} />
  <//>`;
}

const ShiftBar = ({ share }) =>
  html`<svg class="shift-bar" viewBox="-1 0 2 1" preserveAspectRatio="none" aria-hidden="true">
    <rect x=${Math.min(share, 0)} y="0.2" width=${Math.abs(share)} height="0.6" />
    <path d="M0 0v1" />
  </svg>`;
