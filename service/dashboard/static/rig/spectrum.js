// The spectrum of the moment over the healthy band, with its coherence.

import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { commonGrid, decibelsOn, modeMarks, resample, usefulBand } from "../plots/curves.js";
import { Plot } from "../plots/plot.js";
import { changeState } from "../shell/route.js";
import { dateTime, fixed } from "../ui/format.js";
import { Card, Empty, Failure } from "../ui/parts.js";
import { html, useMemo } from "../ui/view.js";
import { zoomBand } from "./address.js";
import { MomentTag } from "./moment.js";

/** It is called a ratio only where a reference is known to have been measured. */
function titleOf({ spectrum, result }, setup) {
  if (!(spectrum?.coherences.length || setup.excitation || setup.hits)) return "Spectrum";
  const isPerMotion = setup.level_unit && setup.level_unit !== "N" && !result?.other_test;
  return isPerMotion ? "Transmissibility" : "Frequency response";
}

function describePlots({ spectrum, label, band, channel, modes, setup, zoomHz }) {
  const liveHz = spectrum.frequencies_hz;
  const wholeHz = band?.frequencies_hz ?? liveHz;
  const x = commonGrid(liveHz, wholeHz);
  const healthy = (name) => decibelsOn(x, band.frequencies_hz, band[name][channel]);
  const hasBand = Boolean(band?.median[channel]);
  const coherence = spectrum.coherences[channel];
  const xRange = zoomHz ?? usefulBand(wholeHz, setup);
  const shared = { x, xRange, group: "spectrum", onZoom: zoomBand };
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
        label,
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

export function Spectrum({ health, setup, moment, view: { zoomHz }, channel: name }) {
  const { atS, spectrum, result, summary, label, error } = moment;
  const version = atS ? spectrum?.baseline : health.baseline;
  const { data: baseline } = useResource(version && `${rigPath(health.rig)}/baselines/${version}`);
  const band = result?.other_test || baseline?.version !== version ? null : baseline?.healthy_band;
  const channel = spectrum?.channels.indexOf(name);
  const modes = result?.modes.length ? result.modes : (summary?.modes ?? []);
  const plots = useMemo(
    () => spectrum && describePlots({ spectrum, label, band, channel, modes, setup, zoomHz }),
    [spectrum, band, channel, String(zoomHz)],
  );
  if (summary?.kind === "row of features") return null;

  const tools =
    spectrum &&
    html`${
        zoomHz &&
        html`<button class="button small" onClick=${() => zoomBand(null)}>Whole band</button>`
      }
      ${
        spectrum.channels.length > 1
          ? html`<select
              aria-label="Channel"
              value=${name}
              onChange=${({ target }) => changeState({ channel: target.value })}
            >
              ${spectrum.channels.map((one) => html`<option value=${one}>${one}</option>`)}
            </select>`
          : html`<span class="muted">${name}</span>`
      }
      <${MomentTag} moment=${moment} time=${spectrum.time} />
      ${!atS && result?.verdict === "idle" && html`<span class="tag">When it last ran</span>`}
      ${!atS && html`<span class="muted">${dateTime(spectrum.time)}</span>`}`;

  const whyEmpty = atS ? "No spectrum has been kept." : "No signal has arrived yet.";
  return html`<${Card} title=${titleOf(moment, setup)} name="spectrum" tools=${tools}>
    <${Failure} error=${error} />
    ${spectrum === null && html`<${Empty}>${whyEmpty}<//>`}
    ${
      plots &&
      html`${plots.map((plot) => html`<${Plot} key=${plot.title} plot=${plot} />`)}
        <p class="axis-title">Frequency, Hz</p>`
    }
  <//>`;
}
