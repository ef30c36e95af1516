// The live transmissibility over the healthy band, with its coherence.

import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { commonGrid, decibelsOn, modeMarks, resample, usefulBand } from "../plots/curves.js";
import { Plot } from "../plots/plot.js";
import { dateTime, fixed } from "../ui/format.js";
import { Card, Empty, Failure } from "../ui/parts.js";
import { html, useMemo, useState } from "../ui/view.js";
import { OldTag } from "./findings.js";

const REFRESH_MS = 2000;

function describePlots({ spectrum, band, channel, modes, setup, zoomHz, onZoom }) {
  const liveHz = spectrum.frequencies_hz;
  const wholeHz = band?.frequencies_hz ?? liveHz;
  const x = commonGrid(liveHz, wholeHz);
  const healthy = (name) => decibelsOn(x, band.frequencies_hz, band[name][channel]);
  const hasBand = Boolean(band?.median[channel]);
  const coherence = spectrum.coherences[channel];
  const shared = { x, xRange: zoomHz ?? usefulBand(wholeHz, setup), group: "spectrum", onZoom };
  const marks = modeMarks(modes);

  const magnitudePlot = {
    ...shared,
    title: "Magnitude, dB re 1 in SI units",
    height: 200,
    hasXAxis: !coherence,
    format: (value) => fixed(value, 1),
    marks,
    bands: hasBand
      ? [
          {
            label: "5 to 95 %",
            colour: "reference-fill",
            low: healthy("low"),
            high: healthy("high"),
          },
        ]
      : [],
    lines: [
      ...(hasBand
        ? [
            {
              label: "Baseline",
              colour: "reference",
              isDashed: true,
              width: 1.25,
              values: healthy("median"),
            },
          ]
        : []),
      {
        label: "Latest",
        colour: "accent",
        width: 1.25,
        values: decibelsOn(x, liveHz, spectrum.magnitudes[channel]),
      },
    ],
  };
  const coherencePlot = coherence && {
    ...shared,
    title: "Coherence",
    height: 62,
    hasXAxis: true,
    yRange: [0, 1.05],
    format: (value) => fixed(value, 3),
    marks: marks.map((mark) => ({ ...mark, label: null })),
    lines: [{ label: "", colour: "series-2", width: 1, values: resample(liveHz, coherence, x) }],
  };
  return [magnitudePlot, coherencePlot].filter(Boolean);
}

export function Spectrum({ health, setup, summary, zoomHz, onZoom }) {
  const path = rigPath(health.rig);
  const [chosen, setChosen] = useState(0);
  const { data: spectrum, error } = useResource(`${path}/spectrum`, { everyMs: REFRESH_MS });
  const { data: baseline } = useResource(health.baseline && `${path}/baselines/${health.baseline}`);
  const band = health.latest?.other_test ? null : baseline?.healthy_band;
  const channel = chosen < spectrum?.channels.length ? chosen : 0;
  const modes = health.latest?.modes.length ? health.latest.modes : (summary?.modes ?? []);
  const plots = useMemo(
    () => spectrum && describePlots({ spectrum, band, channel, modes, setup, zoomHz, onZoom }),
    [spectrum, band, channel, zoomHz],
  );
  if (summary?.kind === "row of features") return null;

  const tools =
    spectrum &&
    html`${
        zoomHz &&
        html`<button class="button small" onClick=${() => onZoom(null)}>Whole band</button>`
      }
      ${
        spectrum.channels.length > 1 &&
        html`<select
          aria-label="Channel"
          value=${channel}
          onChange=${({ target }) => setChosen(Number(target.value))}
        >
          ${spectrum.channels.map((name, index) => html`<option value=${index}>${name}</option>`)}
        </select>`
      }
      <${OldTag} health=${health} />
      ${health.latest?.verdict === "idle" && html`<span class="tag">When it last ran</span>`}
      <span class="muted">
        ${spectrum.channels.length === 1 && `${spectrum.channels[0]} · `}${dateTime(spectrum.time)}
      </span>`;

  const isPerForce = setup?.level_unit === "N" || health.latest?.other_test;
  const ratio = isPerForce ? "Frequency response" : "Transmissibility";
  const title = summary?.levels_rms === null ? "Spectrum" : ratio;
  return html`<${Card} title=${title} name="spectrum" tools=${tools}>
    <${Failure} error=${error} />
    ${spectrum === null && html`<${Empty}>No signal has arrived yet.<//>`}
    ${
      plots &&
      html`${plots.map((plot) => html`<${Plot} key=${plot.title} plot=${plot} />`)}
        <p class="axis-title">Frequency, Hz</p>`
    }
  <//>`;
}
