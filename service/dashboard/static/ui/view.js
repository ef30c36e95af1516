// Templates. Whatever is put into one becomes text or an attribute's value, never markup.

import htm from "../vendor/htm/htm.js";
import { useLayoutEffect, useState } from "../vendor/preact/hooks.js";
import { h } from "../vendor/preact/preact.js";

export {
  useEffect,
  useId,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "../vendor/preact/hooks.js";
export { render } from "../vendor/preact/preact.js";

export const html = htm.bind(h);

/** A value that components share. Those that `use` it are drawn again when it is set. */
export function createStore(value) {
  const listeners = new Set();
  function listen(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener({});
    },
    listen,
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => listen(redraw), []);
      return value;
    },
  };
}
