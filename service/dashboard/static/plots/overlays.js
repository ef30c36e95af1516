// What is drawn on a plot beside its curves. Canvas units are device pixels.

import { colour } from "../ui/theme.js";

const LABEL_HEIGHT = 12;

export const font = (scale = 1) => `${11 * scale}px Inter, system-ui, sans-serif`;

function withPen(plot, draw) {
  const { ctx } = plot;
  ctx.save();
  Object.assign(ctx, {
    font: font(devicePixelRatio),
    lineWidth: devicePixelRatio,
    textBaseline: "middle",
  });
  draw(ctx, plot.bbox, devicePixelRatio);
  ctx.restore();
}

function dashedLine(ctx, colourName, from, to) {
  ctx.strokeStyle = ctx.fillStyle = colour(colourName);
  ctx.setLineDash([3 * devicePixelRatio, 3 * devicePixelRatio]);
  ctx.beginPath();
  ctx.moveTo(...from);
  ctx.lineTo(...to);
  ctx.stroke();
}

/** Stretches of the x axis, each {from, to}, such as gaps in the data. */
export function shadeSpans(plot, spans) {
  withPen(plot, (ctx, { left, top, width, height }, scale) => {
    ctx.fillStyle = colour("gap");
    for (const { from, to } of spans) {
      const start = Math.max(plot.valToPos(from, "x", true), left);
      const end = Math.min(plot.valToPos(to, "x", true), left + width);
      if (end - start >= 2 * scale) ctx.fillRect(start, top, end - start, height);
      // Too short to see at this span, and a year of them would stripe the whole plot.
      else if (end >= start) ctx.fillRect(start, top + height, 2 * scale, -5 * scale);
    }
  });
}

/** Upright lines, each {x, colour, label}. A label that would overlap the last is left out. */
export function drawMarks(plot, marks) {
  withPen(plot, (ctx, { left, top, width, height }, scale) => {
    let labelEnd = -Infinity;
    ctx.textAlign = "center";
    for (const mark of marks) {
      const x = Math.round(plot.valToPos(mark.x, "x", true)) + 0.5;
      if (x < left || x > left + width) continue;
      dashedLine(ctx, mark.colour, [x, top], [x, top + height]);
      const halfWidth = mark.label ? ctx.measureText(mark.label).width / 2 + scale : 0;
      if (!mark.label || x - halfWidth < labelEnd) continue;
      ctx.fillStyle = colour("muted");
      ctx.fillText(mark.label, x, top - 8 * scale);
      labelEnd = x + halfWidth;
    }
  });
}

/** The place that was picked. Its rim lets it show on any colour. */
export function drawPicked(plot, value) {
  withPen(plot, (ctx, { left, top, width, height }, scale) => {
    const x = Math.round(plot.valToPos(value, "x", true));
    if (x < left || x > left + width) return;
    ctx.fillStyle = colour("surface");
    ctx.fillRect(x - 2 * scale, top, 4 * scale, height);
    ctx.fillStyle = colour("text");
    ctx.fillRect(x - scale, top, 2 * scale, height);
  });
}

export function drawLimit(plot, { y: value, label }) {
  withPen(plot, (ctx, { left, top, width, height }, scale) => {
    const y = Math.round(plot.valToPos(value, "y", true)) + 0.5;
    if (!(y >= top && y <= top + height)) return;
    dashedLine(ctx, "alarm", [left, y], [left + width, y]);
    ctx.textAlign = "left";
    const place = [left + 6 * scale, y + (y - top < 16 * scale ? 9 : -8) * scale];
    ctx.setLineDash([]);
    Object.assign(ctx, { strokeStyle: colour("surface"), lineWidth: 4 * scale, lineJoin: "round" });
    ctx.strokeText(label, ...place);
    ctx.fillText(label, ...place);
  });
}

/** Put each line's `tag` in the margin where it ends, so that no line is known by colour alone. */
export function tagLines(plot, lines) {
  withPen(plot, (ctx, { left, top, width, height }, scale) => {
    const ends = lines
      .map((line) => ({ line, value: line.values.findLast((value) => value !== null) }))
      .filter(({ line, value }) => line.tag && value !== undefined)
      .map(({ line, value }) => ({ line, y: plot.valToPos(value, "y", true) }))
      .sort((a, b) => a.y - b.y);
    const step = LABEL_HEIGHT * scale;
    ends.forEach((end, index) => (end.y = Math.max(end.y, index ? ends[index - 1].y + step : top)));
    ctx.textAlign = "left";
    ends.forEach(({ line, y }, index) => {
      ctx.fillStyle = colour(line.colour);
      ctx.fillText(
        line.tag,
        left + width + 4 * scale,
        Math.min(y, top + height - (ends.length - 1 - index) * step),
      );
    });
  });
}
