// Levels as colours. They grow lighter with the level, so that they also read without hue.

import { fixed } from "../ui/format.js";
import { html } from "../ui/view.js";

const RAMP = [
  [20, 16, 56],
  [44, 66, 140],
  [32, 140, 146],
  [110, 200, 100],
  [252, 238, 110],
];
/** This share of the levels gets the darkest colour, or a few deep notches would use the ramp. */
const DARKEST_SHARE = 0.05;

function shade(share) {
  const place = Math.min(Math.max(share, 0), 0.999) * (RAMP.length - 1);
  const [from, to] = RAMP.slice(Math.floor(place));
  return [...from.map((part, index) => part + (place % 1) * (to[index] - part)), 255];
}

/** An image with a pixel for each level, which `columns` give at evenly spaced `ys`; or null. */
export function heatMap(ys, columns) {
  const sorted = Float32Array.from(columns.flat().filter((level) => level !== null)).sort();
  if (!sorted.length) return null;
  const [low, high] = [sorted[Math.floor(DARKEST_SHARE * sorted.length)], sorted.at(-1)];
  const pixels = new ImageData(columns.length, ys.length);
  columns.forEach((levels, x) =>
    levels.forEach((level, row) => {
      const offset = 4 * ((ys.length - 1 - row) * columns.length + x);
      if (level !== null) pixels.data.set(shade((level - low) / (high - low || 1)), offset);
    }),
  );
  const image = new OffscreenCanvas(pixels.width, pixels.height);
  image.getContext("2d").putImageData(pixels, 0, 0);
  const half = (ys[1] - ys[0]) / 2;
  return { image, low, high, yRange: [ys[0] - half, ys.at(-1) + half] };
}

/** `columns` gives the stretch of x, as [from, to], that each column of the image covers. */
export function drawHeat(plot, { image, columns }) {
  const { ctx, bbox } = plot;
  const position = (x) =>
    Math.min(Math.max(Math.round(plot.valToPos(x, "x", true)), bbox.left), bbox.left + bbox.width);
  ctx.save();
  ctx.imageSmoothingEnabled = false;
  columns.forEach((ends, index) => {
    const [left, right] = ends.map(position);
    ctx.drawImage(image, index, 0, 1, image.height, left, bbox.top, right - left, bbox.height);
  });
  ctx.restore();
}

const GRADIENT = `linear-gradient(to right, ${RAMP.map((parts) => `rgb(${parts})`)})`;

export const HeatKey = ({ low, high }) =>
  html`${fixed(low, 0)}<i class="ramp" style=${{ background: GRADIENT }} />${fixed(high, 0)} dB`;
