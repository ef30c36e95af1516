// Each mode's shape over the sensors: that of the moment, against the baseline's.

import { NONE, fixed, significant } from "../ui/format.js";
import { Card } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { MomentTag } from "./moment.js";

const [WIDTH, HEIGHT, MARGIN, LABEL_HEIGHT] = [200, 92, 10, 14];
const MOST_LABELS = 10;
/** Of the largest change. The sensors are not marked on a shape that changed less. */
const NOTABLE_SHARE = 0.4;

const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

/** A shape has no scale or sign of its own, and its largest entry may pass to another sensor. */
function alignedWith(tight, shape) {
  const scale = Math.sqrt(dot(tight, tight) / dot(shape, shape));
  return shape.map((entry) => entry * (dot(tight, shape) < 0 ? -scale : scale));
}

function ShapePlot({ tight, shape, marked }) {
  const latest = shape && alignedWith(tight, shape);
  const reach = Math.max(...[...tight, ...(latest ?? [])].map(Math.abs));
  const x = (index) => MARGIN + ((WIDTH - 2 * MARGIN) * index) / (tight.length - 1);
  const y = (entry) => HEIGHT / 2 - ((HEIGHT / 2 - 6) * entry) / reach;
  const points = (entries) => entries.map((entry, index) => `${x(index)},${y(entry)}`).join(" ");
  const step = Math.ceil(tight.length / MOST_LABELS);

  return html`<svg viewBox="0 0 ${WIDTH} ${HEIGHT + LABEL_HEIGHT}" aria-hidden="true">
    ${marked.map(
      (index) => html`<rect x=${x(index) - 7} width="14" height=${HEIGHT + LABEL_HEIGHT} rx="4" />`,
    )}
    <path class="axis" d="M0 ${y(0)}H${WIDTH}" />
    <polyline class="tight" points=${points(tight)} />
    ${latest && html`<polyline class="latest" points=${points(latest)} />`}
    ${latest?.map((entry, index) => html`<circle cx=${x(index)} cy=${y(entry)} r="2.2" />`)}
    ${tight.map(
      (_, index) =>
        index % step === 0 && html`<text x=${x(index)} y=${HEIGHT + 10}>${index + 1}</text>`,
    )}
  </svg>`;
}

export function Shapes({ moment }) {
  const { summary, comparable: result, label } = moment;
  const shaped = summary?.modes.filter((mode) => mode.shape) ?? [];
  if (!shaped.length) return null;
  const found = new Map(result?.modes.map((mode) => [mode.number, mode]));
  const near = result?.changed_near ?? [];
  const marked = near.map((name) => summary.responses.indexOf(name));
  const largest = Math.max(...[...found.values()].map((mode) => mode.shape_change_ratio ?? 0));
  const tools = html`<${MomentTag} moment=${moment} />
    <ul class="legend">
      <li><i class="swatch tight" />Baseline</li>
      <li><i class="swatch latest" />${label}</li>
    </ul>`;

  return html`<${Card} title="Mode shapes" name="shapes" tools=${tools}>
    <div class="shape-grid" style=${{ "--columns": shaped.length % 3 ? 4 : 3 }}>
      ${shaped.map(({ number, frequency_hz, shape }) => {
        const ratio = found.get(number)?.shape_change_ratio;
        return html`<figure key=${number}>
          <figcaption>
            <h3>Mode ${number} <span class="muted">· ${significant(frequency_hz)} Hz</span></h3>
            <span class="number">${ratio == null ? NONE : `${fixed(100 * ratio, 1)} % off`}</span>
          </figcaption>
          <${ShapePlot}
            tight=${shape}
            shape=${found.get(number)?.shape}
            marked=${ratio >= NOTABLE_SHARE * largest ? marked : []}
          />
        </figure>`;
      })}
    </div>
    <ol class="sensors" aria-label="Sensors">
      ${summary.responses.map(
        (name, index) =>
          html`<li class=${near.includes(name) ? "marked" : ""}>
            <b>${index + 1}</b> ${name}${near.includes(name) && " (changed most)"}
          </li>`,
      )}
    </ol>
  <//>`;
}
