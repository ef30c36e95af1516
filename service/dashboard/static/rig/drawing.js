// A sketch of the joint or the beam. It marks a place only as finely as the result names one.

import { fixed } from "../ui/format.js";
import { html } from "../ui/view.js";

const CLAMP_X = 22;
const TIP_X = 326;
const AXIS_Y = 52;
const JOINT = { left: 96, right: 212 };
const MOST_BOLTS = 8;

/** The bolts that a label such as "bolt 2", "bolts 1 and 3" or "outer bolts" names. */
function namedBolts(label, setup) {
  if (setup.structure === "lap-joint" && label === "outer bolts") return [1, 3];
  const list = label.match(/\bbolts? ?(\d+(?:(?:, ?| and | ?[+&] ?)\d+)*)(?: loose)?$/i)?.[1];
  const numbers = list?.match(/\d+/g).map(Number) ?? [];
  return numbers.every((number) => number >= 1 && number <= MOST_BOLTS) ? numbers : [];
}

export function Drawing({ setup, result }) {
  const finding = result?.verdict === "changed" ? result : null;
  const drawn =
    setup.structure === "cantilever" ? beam(setup, finding?.crack) : joint(setup, finding);
  if (!drawn) return null;
  const { shapes, caption } = drawn;
  return html`<figure class="drawing">
    <svg viewBox="0 0 340 104" role="img" aria-label=${caption}>${shapes}</svg>
    <figcaption>${caption}</figcaption>
  </figure>`;
}

function Clamp({ isMarked }) {
  const hatching = [0, 1, 2, 3, 4, 5].map((step) => `M${CLAMP_X} ${24 + 10 * step}l-9 9`).join("");
  return html`<path class="ground" d="M${CLAMP_X} 22v60${hatching}" />
    ${isMarked && html`<rect class="marked-area" x="6" y="14" width="32" height="76" rx="6" />`}`;
}

function joint(setup, finding) {
  const loose = finding?.pattern ? namedBolts(finding.pattern.label, setup) : [];
  // A structure that we know nothing of is sketched only to show which bolts are meant.
  if (!setup.structure && !loose.length) return null;
  const isMarkedWhole = !loose.length && finding?.cause === "joint";
  const boltCount = Math.max(3, ...loose);
  const pitch = (JOINT.right - JOINT.left) / boltCount;
  const bolts = Array.from({ length: boltCount }, (_, index) => index + 1);
  const shapes = html`${setup.structure && html`<${Clamp} />`}
    ${
      isMarkedWhole &&
      html`<rect
        class="marked-area"
        x=${JOINT.left - 8}
        y="14"
        width=${JOINT.right - JOINT.left + 16}
        height="84"
        rx="8"
      />`
    }
    <rect class="metal" x=${CLAMP_X} y=${AXIS_Y} width=${JOINT.right - CLAMP_X} height="10" />
    <rect class="metal" x=${JOINT.left} y=${AXIS_Y - 10} width=${TIP_X - JOINT.left} height="10" />
    ${bolts.map(
      (number) =>
        html`<${Bolt}
          number=${number}
          x=${JOINT.left + pitch * (number - 0.5)}
          isLoose=${loose.includes(number)}
        />`,
    )}`;

  const subject = setup.structure ? "Lap joint" : "Sketch of a joint";
  if (loose.length)
    return {
      shapes,
      caption: `${subject}: ${loose.length > 1 ? "bolts" : "bolt"} ${loose.join(", ")} marked loose`,
    };
  return {
    shapes,
    caption: `${subject}: ${isMarkedWhole ? "the change points to the joint" : "nothing is marked"}`,
  };
}

const Bolt = ({ number, x, isLoose }) =>
  html`<g class="bolt ${isLoose ? "loose" : ""}" transform="translate(${x} ${AXIS_Y})">
    <rect x="-2.5" y=${isLoose ? -20 : -12} width="5" height=${isLoose ? 42 : 34} rx="1" />
    <rect x="-7" y=${isLoose ? -26 : -17} width="14" height="7" rx="1.5" />
    <rect x="-7" y="10" width="14" height="7" rx="1.5" />
    <text y="38">${number}</text>
    ${isLoose && html`<text y="-32">!</text>`}
  </g>`;

function beam({ length_mm }, crack) {
  const xOf = (mm) => CLAMP_X + (TIP_X - CLAMP_X) * Math.min(mm / length_mm, 1);
  const notch = (mm, kind) =>
    html`<path class=${kind} d="M${xOf(mm) - 4} ${AXIS_Y - 7}l4 11l4 -11z" />`;
  const hasCrack = crack?.position_mm != null;
  const [left, right] = hasCrack
    ? [crack.low_mm, crack.high_mm].map((mm) => xOf(mm ?? crack.position_mm))
    : [];
  const shapes = html`<${Clamp} isMarked=${crack?.weak_clamp} />
    ${
      hasCrack &&
      html`<rect
        class="marked-area"
        x=${left - 7}
        y=${AXIS_Y - 18}
        width=${right - left + 14}
        height="36"
        rx="5"
      />`
    }
    <rect class="metal" x=${CLAMP_X} y=${AXIS_Y - 7} width=${TIP_X - CLAMP_X} height="14" />
    ${
      hasCrack && [
        notch(crack.position_mm, "crack"),
        crack.other_positions_mm.map((mm) => notch(mm, "crack other")),
      ]
    }
    <path class="ground" d="M${CLAMP_X} 84v4H${TIP_X}v-4" />
    <text x=${CLAMP_X} y="101">0</text>
    <text x=${TIP_X + 4} y="101" class="end">${fixed(length_mm, 0)} mm</text>`;

  const marks = [
    hasCrack && `a crack near ${fixed(crack.position_mm, 0)} mm`,
    crack?.weak_clamp && "a weak clamp",
  ];
  return {
    shapes,
    caption: `Cantilever: ${marks.filter(Boolean).join(" and ") || "nothing is marked"}`,
  };
}
