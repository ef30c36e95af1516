// Turns a plot's description into uPlot's options.

import { significant } from "../ui/format.js";
import { colour } from "../ui/theme.js";
import { DRAG_PX } from "./gestures.js";
import { drawHeat } from "./heat.js";
import { drawLimit, drawMarks, drawPicked, font, shadeSpans, tagLines } from "./overlays.js";

/** Keep these equal to the margins of `.event-lane`. */
const Y_AXIS_WIDTH = 50;
const RIGHT_MARGIN = 20;
const X_AXIS_HEIGHT = 24;
const DAY_S = 86400;

// By the step between ticks: each tick's text, and what it becomes at a new year, month or day.
const TIME_TICKS = [
  [365 * DAY_S, "{YYYY}", null, null, null, null, null, null, 0],
  [28 * DAY_S, "{MMM}", "{MMM} {YYYY}", null, null, null, null, null, 0],
  [DAY_S, "{D} {MMM}", null, null, null, null, null, null, 0],
  [60, "{HH}:{mm}", null, null, null, null, null, null, 0],
  [1, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 0],
  [0.001, "{mm}:{ss}.{fff}", null, null, null, null, null, null, 0],
];

export const plotData = ({ x, bands, lines }) => [
  x,
  ...bands.flatMap(({ high, low }) => [high, low]),
  ...lines.map(({ values }) => values),
];

function yRange({ yRange: fixedRange, include = [], isLog }, dataMin, dataMax) {
  if (fixedRange) return fixedRange;
  const values = [dataMin, dataMax, ...include].filter(Number.isFinite);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0.1, 1];
  if (isLog) return [10 ** Math.floor(Math.log10(low)), 10 ** Math.ceil(Math.log10(high))];
  const margin = 0.08 * (high - low) || 0.05 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}

/** Powers of ten, thinned to about four. */
function decades(_plot, _axis, low, high) {
  const [first, last] = [low, high].map((end) => Math.round(Math.log10(end)));
  const step = Math.ceil((last - first) / 4);
  const exponents = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  return exponents.filter((exponent) => exponent % step === 0).map((exponent) => 10 ** exponent);
}

/** A point with no neighbour has no line through it, and would not be seen. */
function lonePoints(plot, series) {
  const values = plot.data[series];
  return values.flatMap((value, index) =>
    value != null && values[index - 1] == null && values[index + 1] == null ? [index] : [],
  );
}

/** `current()` gives the latest description, whose data and ranges may change between draws. */
export function plotOptions(current, { width, onCursor }) {
  const { bands, lines, marks, height, isTime, isLog, hasXAxis, group } = current();
  const axis = {
    stroke: colour("muted"),
    font: font(),
    gap: 4,
    ticks: { show: false },
    grid: { stroke: colour("grid"), width: 1 },
  };
  const numbers = (_, ticks) => ticks.map((tick) => (tick === null ? "" : significant(tick, 6)));
  const edge = { stroke: "transparent", width: 0.01, points: { show: false } };

  return {
    width,
    height: height + (hasXAxis ? X_AXIS_HEIGHT : 0),
    padding: [marks.some((mark) => mark.label) ? 18 : 6, RIGHT_MARGIN, hasXAxis ? 0 : 6, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false, dist: DRAG_PX },
      sync: { key: group },
      bind: { dblclick: () => () => current().onZoom(null) },
    },
    scales: {
      x: { time: isTime, range: () => current().xRange },
      y: { distr: isLog ? 3 : 1, range: (_, low, high) => yRange(current(), low, high) },
    },
    axes: [
      {
        ...axis,
        space: isTime ? 68 : 54,
        size: hasXAxis ? X_AXIS_HEIGHT : 0,
        values: hasXAxis ? (isTime ? TIME_TICKS : numbers) : () => [],
      },
      {
        ...axis,
        space: 24,
        size: Y_AXIS_WIDTH,
        values: numbers,
        ...(isLog && { splits: decades, filter: (_, ticks) => ticks }),
      },
    ],
    series: [
      {},
      ...bands.flatMap(() => [edge, edge]),
      ...lines.map((line) => ({
        stroke: colour(line.colour),
        width: line.width ?? 1.5,
        dash: line.isDashed ? [4, 3] : undefined,
        points: {
          show: false,
          filter: line.width === 0 ? null : lonePoints,
          size: 4,
          fill: colour(line.colour),
        },
      })),
    ],
    bands: bands.map((band, index) => ({
      series: [2 * index + 1, 2 * index + 2],
      fill: colour(band.colour),
    })),
    hooks: {
      drawAxes: [
        (plot) => current().heat && drawHeat(plot, current().heat),
        (plot) => shadeSpans(plot, current().spans),
        (plot) => drawMarks(plot, current().marks),
      ],
      draw: [
        (plot) => current().limit && drawLimit(plot, current().limit),
        (plot) => current().picked && drawPicked(plot, current().picked),
        (plot) => tagLines(plot, current().lines),
      ],
      setCursor: [(plot) => onCursor(plot.cursor.idx)],
      setSelect: [
        (plot) => {
          const { left, width: selected } = plot.select;
          if (selected > 0)
            current().onZoom(
              [left, left + selected].map((position) => plot.posToVal(position, "x")),
            );
          plot.setSelect({ width: 0, height: 0 }, false);
        },
      ],
    },
  };
}
