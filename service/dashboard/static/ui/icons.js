// Each state has a shape of its own, so that none is told by colour alone.

import { html } from "./view.js";

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  healthy: `${CIRCLE}M8 12.3l2.8 2.8L16 9.5`,
  warning: "M12 3.5L22 20H2zM12 10v4M12 17v.1",
  alarm: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM12 7.5V13M12 16.4v.1",
  fault: "M12 2l10 10-10 10L2 12zM9.5 9.5l5 5M14.5 9.5l-5 5",
  stale: `${CIRCLE}M12 7v5l3.2 2`,
  stopping: "M6 3h12M6 21h12M8 3v4l8 10v4M16 3v4L8 17v4",
  stopped: "M4 4h16v16H4zM10 9v6M14 9v6",
  commissioning: `${CIRCLE}M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM12 12v.1`,
  idle: "M20.5 14.2A8.8 8.8 0 0 1 9.8 3.5a8.8 8.8 0 1 0 10.7 10.7z",
  unknown: `${CIRCLE}M9.5 9.5a2.5 2.5 0 1 1 3.8 2.1c-.9.6-1.3 1-1.3 1.9M12 16.6v.1`,
  stop: "M6 6h12v12H6z",
  start: "M7 4.5v15L19.5 12z",
  done: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  earlier: "M15 5l-7 7 7 7",
  later: "M9 5l7 7-7 7",
  past: "M3.5 12a8.5 8.5 0 1 0 2.7-6.2L3.5 8.5M3.5 4v4.5H8M12 8v4.5l3 1.8",
  note: "M4 4.5h16v12h-9l-4.5 4v-4H4zM8 9h8M8 12.5h5",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  theme: `${CIRCLE}M12 3v18M12 8l4.5-3.5M12 13l7.5-6M12 18l9-7`,
  wrench:
    "M14.5 3.5a5.5 5.5 0 0 0-4.7 7.3L3.5 17a2.4 2.4 0 0 0 3.5 3.5l6.2-6.3a5.5 5.5 0 0 0 7.3-6l-3.5 3.3-3.5-1-1-3.5z",
};

export const Icon = ({ name }) =>
  html`<svg class="icon icon-${name}" viewBox="0 0 24 24" aria-hidden="true">
    <path d=${PATHS[name]} />
  </svg>`;

export const IconButton = ({ icon, label, ...rest }) =>
  html`<button
    type="button"
    class="button quiet square"
    aria-label=${label}
    title=${label}
    ...${rest}
  >
    <${Icon} name=${icon} />
  </button>`;
