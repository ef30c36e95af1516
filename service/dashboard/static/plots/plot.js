// One plot, with a caption that is also its legend and its readout.

import { dateTime, hertz, significant } from "../ui/format.js";
import { theme } from "../ui/theme.js";
import { html, useLayoutEffect, useRef, useState } from "../ui/view.js";
import { followGestures } from "./gestures.js";
import { HeatKey } from "./heat.js";
import { plotData, plotOptions } from "./options.js";

const DEFAULTS = { bands: [], marks: [], spans: [], height: 100, format: significant };
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20 };

/**
 * `plot` describes it, and is drawn again whenever it is a new object:
 * - `title`, `x`, `xRange`, `isTime` (else x is in Hz), `hasXAxis`, `height`, `format(value)`;
 * - `lines`: {label, colour, values, isDashed, tag}; `bands`: {label, colour, low, high};
 * - `yRange`, or values that y should `include`; `isLog`;
 * - `marks`, `spans` and `limit`, as in overlays.js; `heat`, as in heat.js;
 * - `onPick(x)`, if a place can be picked, and the one that is `picked`;
 * - `group`: plots of one group share a cursor; `onZoom([from, to])`, with null to zoom out.
 */
export function Plot({ plot, tools }) {
  const holder = useRef();
  const canvas = useRef();
  const described = useRef();
  const [cursor, setCursor] = useState(null);
  const [pinched, setPinched] = useState(null);
  described.current = { ...DEFAULTS, ...plot, xRange: pinched ?? plot.xRange };
  const { title, x, lines, bands, marks, heat, isTime, format, hasXAxis } = described.current;
  const shape = JSON.stringify([
    theme.use(),
    hasXAxis,
    marks.some((mark) => mark.label),
    bands.length,
    lines.map((line) => line.label),
  ]);

  useLayoutEffect(() => {
    const element = holder.current;
    const options = plotOptions(() => described.current, {
      width: element.clientWidth,
      onCursor: setCursor,
    });
    const made = (canvas.current = new uPlot(options, plotData(described.current), element));
    followGestures(made, () => described.current, setPinched);
    const resizing = new ResizeObserver(() => {
      if (element.clientWidth !== made.width)
        made.setSize({ width: element.clientWidth, height: made.height });
    });
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [shape]);

  useLayoutEffect(() => canvas.current.setData(plotData(described.current)), [plot, pinched]);

  const isPointing = cursor !== null && cursor < x.length;

  function followKey(event) {
    if (event.key === "Enter" && isPointing) plot.onPick?.(x[cursor]);
    if (!(event.key in KEY_STEPS) || !x.length) return;
    event.preventDefault();
    const made = canvas.current;
    const [first, last] = made.series[0].idxs;
    const start = cursor ?? (plot.picked ? made.valToIdx(plot.picked) : last);
    const index = Math.max(first, Math.min(last, start + KEY_STEPS[event.key]));
    made.setCursor({ left: made.valToPos(x[index], "x"), top: 1 });
  }

  const keys = `Arrow keys move the cursor${plot.onPick ? ", and Enter looks back at its time" : ""}`;
  const position = (value) => (isTime ? dateTime(1000 * value) : `${hertz(value)} Hz`);
  const readout = ({ values }) => isPointing && format(values[cursor]);
  return html`<figure class="plot">
    <figcaption>
      <h3>${title}</h3>
      ${tools}
      ${isPointing && html`<span class="position">${position(x[cursor])}</span>`}
      <ul class="legend">
        ${bands.map((band) => band.label && html`<li><${Key} of=${band} /></li>`)}
        ${lines.map((line) => html`<li><${Key} of=${line} /> <b>${readout(line)}</b></li>`)}
        ${heat && html`<li><${HeatKey} ...${heat} /></li>`}
      </ul>
    </figcaption>
    <div
      ref=${holder}
      tabindex="0"
      role="img"
      aria-label="Plot of ${title}. ${keys}."
      onKeyDown=${followKey}
      onBlur=${() => canvas.current.setCursor({ left: -10, top: -10 })}
    />
  </figure>`;
}

function Key({ of: { label, colour, low, isDashed } }) {
  const kind = low ? "band" : isDashed ? "dashed" : "";
  return label && html`<i class="swatch ${kind}" style=${{ color: `var(--${colour})` }} />${label}`;
}
