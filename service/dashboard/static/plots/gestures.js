// Picking a place on a plot, and zooming by touch. uPlot itself follows only the mouse.

/** A pointer that moves less, in CSS pixels, has stayed where it was. */
export const DRAG_PX = 6;
const DOUBLE_CLICK_MS = 250;

/**
 * A click or a tap picks, one finger drags over what to zoom to, and two pinch. `current()` gives
 * the plot's description, and `preview(range)` shows a pinch until it ends with null.
 */
export function followGestures(plot, current, preview) {
  const { over } = plot;
  const pointers = new Map();
  const place = (event) => event.clientX - over.getBoundingClientRect().left;
  let picking, pinch;

  function end() {
    pointers.clear();
    pinch = null;
    preview(null);
    plot.setSelect({ width: 0, height: 0 }, false);
  }

  /** The range that keeps under each finger the value on which it came down. */
  function pinchedRange() {
    const [a, b] = pointers.values();
    const perPx = Math.abs(b.value - a.value) / Math.max(Math.abs(b.px - a.px), DRAG_PX);
    const from = (a.value + b.value - perPx * (a.px + b.px)) / 2;
    return perPx ? [from, from + perPx * over.clientWidth] : null;
  }

  over.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (event.isPrimary) pointers.clear();
    clearTimeout(picking);
    const px = place(event);
    pointers.set(event.pointerId, { startPx: px, px, value: plot.posToVal(px, "x") });
  });

  over.addEventListener("pointermove", (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointer || event.pointerType === "mouse") return;
    pointer.px = Math.min(Math.max(place(event), 0), over.clientWidth);
    const isPinch = pointers.size > 1;
    if (isPinch) preview((pinch = pinchedRange()));
    const left = Math.min(pointer.startPx, pointer.px);
    const width = isPinch ? 0 : Math.abs(pointer.px - pointer.startPx);
    plot.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
  });

  over.addEventListener("pointerup", (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return;
    const { onPick, onZoom } = current();
    const isMouse = event.pointerType === "mouse";
    if (pointers.size > 1) pinch && onZoom(pinch);
    else if (Math.abs(place(event) - pointer.startPx) < DRAG_PX)
      picking = setTimeout(() => over.isConnected && onPick?.(pointer.value), DOUBLE_CLICK_MS);
    else if (!isMouse) onZoom([pointer.value, plot.posToVal(pointer.px, "x")].sort((a, b) => a - b));
    if (isMouse) pointers.clear();
    else end();
  });

  over.addEventListener("pointercancel", end);
  over.addEventListener("dblclick", () => clearTimeout(picking));
}
