// Which plots a trend makes.

import { NM, fixed, levelUnit, signed, significant, steady } from "../ui/format.js";
import { KINDS } from "./evidence.js";

const SMALLEST_SCORE = 0.01;
const SERIES_COLOURS = 6;
const FEATURE = "feature.";
const MOST_FEATURE_PLOTS = 8;
const SCORE_AXIS = {
  height: 110,
  format: (value) => (value === SMALLEST_SCORE ? `≤ ${value}` : steady(value)),
  isLog: true,
  include: [0.1, 2],
  limit: { y: 1, label: "Threshold" },
};

function silences({ times_s, bucket_s }, staleAfterS) {
  const longestS = Math.max(2.5 * bucket_s, staleAfterS + bucket_s);
  return times_s.map((time, index) => time - times_s[index - 1] > longestS);
}

/** Each unbroken run of data, as [from, to]. */
export function dataRuns(trend, staleAfterS) {
  const { times_s, bucket_s } = trend;
  const isAfterSilence = silences(trend, staleAfterS);
  const firsts = times_s.filter((_, index) => index === 0 || isAfterSilence[index]);
  const lasts = times_s.filter((_, index) => isAfterSilence[index + 1] ?? true);
  return firsts.map((first, index) => [first - bucket_s, lasts[index] + bucket_s]);
}

/** A null between points that are too far apart, so that no line is drawn across a silence. */
function breakAtSilences(trend, staleAfterS) {
  const { times_s } = trend;
  const isAfterSilence = silences(trend, staleAfterS);
  const broken = (values, filler = () => null) =>
    values.flatMap((value, index) => (isAfterSilence[index] ? [filler(index), value] : [value]));
  return { x: broken(times_s, (index) => (times_s[index - 1] + times_s[index]) / 2), broken };
}

export function trendPlots(trend, { staleAfterS, setup, limitNm }) {
  const { series } = trend;
  const { x, broken } = breakAtSilences(trend, staleAfterS);
  const column = (name, statistic = "mean", convert = (value) => value) =>
    broken(series[name][statistic].map((value) => (value === null ? null : convert(value))));
  const withExtremes = (name, convert) => ({
    bands: [
      {
        colour: "accent-fill",
        low: column(name, "min", convert),
        high: column(name, "max", convert),
      },
    ],
    lines: [{ label: "", colour: "accent", values: column(name, "mean", convert) }],
  });
  const percent = (ratio) => 100 * ratio;
  const shownScore = (score) => Math.max(score, SMALLEST_SCORE);
  const modeLines = (quantity) =>
    Object.keys(series)
      .flatMap((name) => name.match(`^mode_(\\d+)_${quantity}$`)?.[1] ?? [])
      .sort((a, b) => a - b)
      .map((number) => ({
        label: `Mode ${number}`,
        tag: number,
        colour: `series-${((number - 1) % SERIES_COLOURS) + 1}`,
        isDashed: number > SERIES_COLOURS,
        width: 1.25,
        values: column(`mode_${number}_${quantity}`, "mean", percent),
      }));
  const shareOfSegments = (name, title, colour) =>
    series[name]?.max.some(Boolean) && {
      title: `${title} segments, %`,
      height: 70,
      include: [0],
      lines: [{ label: "", colour, values: column(name, "mean", percent) }],
    };
  const kinds = Object.entries(KINDS).filter(([kind]) => series[`score.${kind}`]);
  const features = Object.keys(series).filter((name) => name.startsWith(FEATURE));

  const plots = [
    series.torque_nm && {
      title: `Torque, ${NM}`,
      height: 120,
      format: steady,
      include: [0],
      limit: limitNm && { y: limitNm, label: "Limit" },
      bands: [
        {
          label: "95 % interval",
          colour: "accent-fill",
          low: column("torque_low_nm", "min"),
          high: column("torque_high_nm", "max"),
        },
      ],
      lines: [{ label: "Estimate", colour: "accent", values: column("torque_nm") }],
    },
    series.score && { title: "Score", ...SCORE_AXIS, ...withExtremes("score", shownScore) },
    kinds.length > 1 && {
      title: "Each kind of evidence",
      ...SCORE_AXIS,
      lines: kinds.map(([kind, [label, colour]]) => ({
        label,
        tag: label.slice(0, 2),
        colour,
        width: 1.25,
        values: column(`score.${kind}`, "mean", shownScore),
      })),
    },
    {
      title: "Shift of each mode, %",
      height: 130,
      format: (value) => signed(value, 2),
      include: [-0.05, 0.05],
      lines: modeLines("shift_ratio"),
    },
    {
      title: "Change of each shape, %",
      format: (value) => fixed(value, 2),
      include: [0],
      lines: modeLines("shape_change_ratio"),
    },
    {
      title: "Damping of each mode, %",
      format: (value) => fixed(value, 2),
      include: [0],
      lines: modeLines("damping_ratio"),
    },
    ...features.slice(0, MOST_FEATURE_PLOTS).map((name) => ({
      title: `Feature ${name.slice(FEATURE.length)}`,
      height: 70,
      ...withExtremes(name),
    })),
    series.level_rms && {
      title: `Level, ${levelUnit(setup)} RMS`,
      height: 70,
      include: [0],
      ...withExtremes("level_rms"),
    },
    series.temperature_c && {
      title: "Temperature, °C",
      height: 70,
      format: (value) => fixed(value, 1),
      ...withExtremes("temperature_c"),
    },
    series.speed_rpm?.max.some(Boolean) && {
      title: "Speed, rpm",
      height: 70,
      format: (value) => significant(value, 4),
      ...withExtremes("speed_rpm"),
    },
    shareOfSegments("idle_ratio", "Idle", "reference"),
    shareOfSegments("invalid_ratio", "Unusable", "fault"),
  ].filter((plot) => plot && plot.lines.length > 0);
  return plots.map((plot, index) => ({
    ...plot,
    x,
    hasXAxis: index === 0 || index === plots.length - 1,
  }));
}
