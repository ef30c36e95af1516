// Trends from a minute to a year. Zooming asks the service again, so detail appears as it is needed.

import { read, rigPath, withQuery } from "../client/api.js";
import { now } from "../client/live.js";
import { useLoaded } from "../client/resource.js";
import { usefulBand } from "../plots/curves.js";
import { Plot } from "../plots/plot.js";
import { dateTime, isoOfSeconds, localIso, secondsOf, zone } from "../ui/format.js";
import { IconButton } from "../ui/icons.js";
import { Card, Choice, Empty, Failure } from "../ui/parts.js";
import { html, useMemo } from "../ui/view.js";
import { SPANS, clamp, followClock, lookAt, rangeOf, showRange } from "./address.js";
import { EventLanes, eventMarks } from "./event-lanes.js";
import { LANES } from "./events.js";
import { dataRuns, trendPlots } from "./trend-plots.js";
import { Waterfall } from "./waterfall.js";

const POINTS = 500;
const MOST_EVENTS = 1000;
const MARKED = Object.values(LANES).flatMap(Object.keys);
const ALL_HZ = [0, 1e9];

async function loadHistory(rig, xRange, signal) {
  const [since, until] = xRange.map(isoOfSeconds);
  const get = (route, query) => read(withQuery(`${rigPath(rig)}/${route}`, query), { signal });
  const [trend, inSpan, earlierGap] = await Promise.all([
    get("trend", { since, until, points: POINTS }),
    get("events", { since, until, kind: ["gap", ...MARKED], limit: MOST_EVENTS }),
    get("events", { until: since, kind: "gap", limit: 1 }), // It may reach into the span.
  ]);
  const spans = [...inSpan.items, ...earlierGap.items]
    .filter(({ kind, end }) => kind === "gap" && secondsOf(end) >= xRange[0])
    .map((gap) => ({ from: secondsOf(gap.time), to: secondsOf(gap.end) }));
  const events = inSpan.items.filter(({ kind }) => kind !== "gap");
  return { xRange, trend, spans, events, hasMoreEvents: inSpan.next !== null };
}

export function Trends({ health, setup, moment, view, channel, watchedSince, limitNm }) {
  const { atS, spanS, endS, zoomHz } = view;
  const range = () => rangeOf(view, watchedSince, health);
  const [fromS, toS] = range();
  const isGrowing = endS === null || endS > now() / 1000;
  const pointS = clamp(2 ** Math.round(Math.log2((toS - fromS) / POINTS)), [1, 60]);
  const source = {
    range,
    keys: [spanS ?? atS, endS, watchedSince, health.state],
    everyMs: isGrowing ? 1000 * pointS : 0,
  };
  const load = (signal) => loadHistory(health.rig, range(), signal);
  const { data: history, error } = useLoaded(load, source.keys, source.everyMs);

  const shared = useMemo(
    () =>
      history && {
        isTime: true,
        xRange: history.xRange,
        spans: history.spans,
        marks: eventMarks(history),
        picked: atS,
        group: "trends",
        onZoom: showRange,
        onPick: (timeS) => lookAt(timeS, history.xRange),
      },
    [history, atS],
  );
  const plots = useMemo(() => {
    if (!history) return [];
    const context = { staleAfterS: health.stale_after_s, setup, limitNm };
    return trendPlots(history.trend, context).map((plot) => ({ ...plot, ...shared }));
  }, [shared, limitNm]);

  const shift = (share) => () => showRange([fromS, toS].map((end) => end + share * (toS - fromS)));
  const isPickInView = atS !== null && fromS <= atS && atS <= toS;
  const fixedS = isPickInView ? atS : endS === null ? toS : (fromS + toS) / 2;
  const zoom = (ratio) => () =>
    showRange([fromS, toS].map((end) => fixedS + ratio * (end - fixedS)));

  const whyEmpty = health.baseline
    ? "No results in this span."
    : "Trends begin once the rig has a baseline.";
  const isFollowing = endS === null;
  const tools = html`<${Choice}
      label="Span"
      options=${SPANS}
      value=${isFollowing ? spanS : undefined}
      onChange=${followClock}
    />
    <div class="steps">
      <${IconButton} icon="earlier" label="Earlier" onClick=${shift(-0.5)} />
      <${IconButton} icon="minus" label="Zoom out" onClick=${zoom(2)} />
      <${IconButton} icon="plus" label="Zoom in" onClick=${zoom(0.5)} />
      <${IconButton} icon="later" label="Later" disabled=${isFollowing} onClick=${shift(0.5)} />
    </div>`;

  return html`<${Card} title="Trends" name="trends" tools=${tools}>
    <${Failure} error=${error} />
    <p class="paused">
      ${
        isFollowing
          ? "Click or tap a plot to look back at that time."
          : html`<span>These plots show the past.</span>
              <button class="link" onClick=${() => followClock(spanS)}>Follow live data</button>`
      }
    </p>
    ${plots.length > 0 && html`<${EventLanes} history=${history} onPick=${shared.onPick} />`}
    ${
      plots.length > 0 &&
      channel &&
      html`<${Waterfall}
        rig=${health.rig}
        source=${source}
        shared=${shared}
        runs=${dataRuns(history.trend, health.stale_after_s)}
        channel=${channel}
        bandHz=${zoomHz ?? usefulBand(ALL_HZ, setup)}
        zoomHz=${zoomHz}
        modes=${moment.summary?.modes ?? []}
      />`
    }
    ${plots.map((plot) => html`<${Plot} key=${plot.title} plot=${plot} />`)}
    ${history && !plots.length && html`<${Empty}>${whyEmpty}<//>`}
    ${history && html`<p class="axis-title">${describeAxis(history)}</p>`}
  <//>`;
}

function describeAxis({ xRange, spans, hasMoreEvents }) {
  const [from, to] = xRange.map((seconds) => 1000 * seconds);
  const start = zone(from) === zone(to) ? localIso(from).replace("T", " ") : dateTime(from);
  const parts = [
    `${start} to ${dateTime(to)}`,
    spans.length > 0 && "grey stretches are gaps",
    hasMoreEvents && `only the newest ${MOST_EVENTS} events are marked`,
  ];
  return parts.filter(Boolean).join(" · ");
}
