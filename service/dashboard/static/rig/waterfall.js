// The kept spectra over the span of the trends, as colours.

import { read, rigPath, withQuery } from "../client/api.js";
import { useLoaded } from "../client/resource.js";
import { heatMap } from "../plots/heat.js";
import { Plot } from "../plots/plot.js";
import { hertz, isoOfSeconds, significant } from "../ui/format.js";
import { Failure } from "../ui/parts.js";
import { html, useMemo } from "../ui/view.js";
import { bandAround, zoomBand } from "./address.js";

const LINES = 200;
const SHORTEST_REFRESH_MS = 10_000;
const SAME_HZ = 0.001;

/** Each spectrum is drawn until the next, but not into a time from which there is no data. */
const columnsOf = (timesS, runs) =>
  timesS.map((time, index) => {
    const [first, last] = runs.find(([, end]) => end > time) ?? [time, time];
    const from = Math.max(time, first);
    return [from, Math.max(from, Math.min(timesS[index + 1] ?? last, last))];
  });

const peakOf = (frequenciesHz, levels) =>
  frequenciesHz[levels.indexOf(Math.max(...levels.filter((level) => level !== null)))] ?? null;

/** `shared` describes what it has in common with the trends, which `source` says how to load. */
export function Waterfall({ rig, source, shared, runs, channel, bandHz, zoomHz, modes }) {
  function load(signal) {
    const [since, until] = source.range().map(isoOfSeconds);
    const [low_hz, high_hz] = bandHz;
    const query = { since, until, channel, low_hz, high_hz, lines: LINES, with_previous: true };
    return read(withQuery(`${rigPath(rig)}/waterfall`, query), { signal });
  }
  const everyMs = source.everyMs && Math.max(source.everyMs, SHORTEST_REFRESH_MS);
  const { data, error } = useLoaded(load, [...source.keys, channel, ...bandHz], everyMs);
  const heat = useMemo(() => data && heatMap(data.frequencies_hz, data.magnitudes_db), [data]);

  const plot = useMemo(
    () =>
      data && {
        ...shared,
        title: `Waterfall of ${channel}, Hz`,
        height: 170,
        hasXAxis: true,
        x: data.times_s,
        yRange: heat?.yRange ?? bandHz,
        heat: heat && { ...heat, columns: columnsOf(data.times_s, runs) },
        format: (peakHz) => `Strongest at ${hertz(peakHz)} Hz`,
        lines: [
          {
            label: "",
            colour: "text",
            width: 0,
            values: data.magnitudes_db.map((levels) => peakOf(data.frequencies_hz, levels)),
          },
        ],
      },
    [data, shared],
  );
  const tools = html`<${BandChoice} modes=${modes} zoomHz=${zoomHz} />`;
  return html`<${Failure} error=${error} />
    ${plot && html`<${Plot} plot=${plot} tools=${tools} />`}`;
}

function BandChoice({ modes, zoomHz }) {
  const isShown = (mode) =>
    bandAround(mode).every((hz, side) => Math.abs(hz - zoomHz[side]) < SAME_HZ);
  const chosen = zoomHz ? String(modes.findIndex(isShown)) : "";
  const choose = ({ target: { value } }) => zoomBand(value ? bandAround(modes[value]) : null);
  return html`<select aria-label="Band" value=${chosen} onChange=${choose}>
    <option value="">Whole band</option>
    ${chosen === "-1" && html`<option value="-1" disabled>As in the spectrum</option>`}
    ${modes.map(
      ({ number, frequency_hz }, index) =>
        html`<option value=${index}>Mode ${number} · ${significant(frequency_hz)} Hz</option>`,
    )}
  </select>`;
}
