// The knobs of a simulated rig.

import { change, rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { OperatorButton, askToSignIn, isOperator, operate } from "../shell/sign-in.js";
import { Field } from "../ui/form.js";
import { NM, fixed, words } from "../ui/format.js";
import { Card } from "../ui/parts.js";
import { html, useEffect, useId, useState } from "../ui/view.js";

const TIGHT_NM = 0.8;
const TORQUE_SCALE = { unit: NM, min: 0, max: 1, decimals: 2 };
const DEEPEST_CRACK_RATIO = 0.5;

export function Simulator({ health, setup }) {
  const path = `${rigPath(health.rig)}/simulator`;
  const { data: state } = useResource(path, { everyMs: 1000 });
  if (!state || !setup.simulator) return null;
  const { forcing, channel_count, faults, hammer } = setup.simulator;
  const adjust = (changes) => change("PATCH", path, changes);
  const slider = (key, options) =>
    html`<${Slider}
      value=${state[key]}
      onSet=${(value) => operate(() => adjust({ [key]: value }))}
      ...${options}
    />`;

  const gains = state.sensor_gains ?? Array(channel_count).fill(1);
  const tip = forcing === "shaker" ? 1 : 0;
  const setTipGain = (gain) => operate(() => adjust({ sensor_gains: gains.with(tip, gain) }));

  const isBeam = setup.structure === "cantilever";
  const presets = isBeam
    ? {
        Crack: {
          crack_position_mm: 0.3 * setup.length_mm,
          crack_depth_mm: 0.3 * setup.thickness_mm,
        },
        Mend: { crack_depth_mm: 0 },
      }
    : { Loosen: { torque_nm: 0.3 }, Tighten: { torque_nm: TIGHT_NM } };
  if (!isBeam) presets.Reassemble = { torque_nm: TIGHT_NM, assembly: state.assembly + 1 };
  if (hammer !== "none") presets.Hit = { hammer_blows: state.hammer_blows + 1 };
  const tools = Object.entries(presets).map(
    ([label, changes]) =>
      html`<${OperatorButton} kind="small" action=${() => adjust(changes)}>${label}<//>`,
  );

  return html`<${Card} title="Simulator" name="simulator" tools=${tools}>
    <fieldset disabled=${!isOperator()}>
      ${
        isBeam
          ? [
              slider("crack_position_mm", {
                label: "Crack position",
                unit: "mm",
                min: 0,
                max: setup.length_mm,
                decimals: 0,
              }),
              slider("crack_depth_mm", {
                label: "Crack depth",
                unit: "mm",
                min: 0,
                max: DEEPEST_CRACK_RATIO * setup.thickness_mm,
                decimals: 1,
              }),
            ]
          : slider("torque_nm", { label: "True torque", ...TORQUE_SCALE })
      }
      ${!isBeam && html`<${Bolts} state=${state} adjust=${adjust} />`}
      ${
        forcing === "machine" &&
        slider("speed_rpm", { label: "Speed", unit: "rpm", min: 0, max: 2000, decimals: 0 })
      }
      ${slider("temperature_c", { label: "Temperature", unit: "°C", min: -10, max: 60, decimals: 0 })}
      ${slider("clamp_warming_k", { label: "Warmer clamp", unit: "K", min: 0, max: 30, decimals: 0 })}
      <${Slider}
        label="Tip's gain"
        min=${0.8}
        max=${1.2}
        decimals=${2}
        value=${gains[tip]}
        onSet=${setTipGain}
      />
      <${Field}
        label="Fault"
        options=${faults.map((fault) => [fault, words(fault)])}
        value=${state.fault}
        onChange=${({ target: { value } }) => operate(() => adjust({ fault: value }))}
      />
    </fieldset>
    ${
      !isOperator() &&
      html`<p class="muted">
        <button class="link" onClick=${() => askToSignIn()}>Sign in</button> with an operator's
        token to use these.
      </p>`
    }
  <//>`;
}

/** "True torque" sets the outer two. Here each is set by itself, from the clamp outwards. */
function Bolts({ state: { bolt_torques_nm, torque_nm }, adjust }) {
  const torques = bolt_torques_nm ?? [torque_nm, TIGHT_NM, torque_nm];
  const set = (index, value) => adjust({ bolt_torques_nm: torques.with(index, value) });
  return html`<details>
    <summary>Bolt by bolt${bolt_torques_nm && `: ${bolt_torques_nm.join(", ")} ${NM}`}</summary>
    ${torques.map(
      (torque, index) =>
        html`<${Slider}
          label="Bolt ${index + 1}"
          ...${TORQUE_SCALE}
          value=${torque}
          onSet=${(value) => operate(() => set(index, value))}
        />`,
    )}
  </details>`;
}

const HOLD_MS = 1500;

function Slider({ label, unit, min, max, decimals, value, onSet }) {
  const id = useId();
  // The hand's value is shown while it drags, and until the service has had time to agree.
  const [hand, setHand] = useState(null);
  useEffect(() => {
    if (!hand?.isSent) return;
    const timer = setTimeout(() => setHand(null), HOLD_MS);
    return () => clearTimeout(timer);
  }, [hand]);

  async function release({ target }) {
    const released = { value: target.valueAsNumber };
    setHand(released);
    await onSet(released.value);
    setHand((latest) => (latest === released ? { ...released, isSent: true } : latest));
  }

  const shown = hand?.value ?? value;
  return html`<div class="slider">
    <label for=${id}>${label}</label>
    <input
      id=${id}
      type="range"
      min=${min}
      max=${max}
      step=${10 ** -decimals}
      value=${shown}
      onInput=${({ target }) => setHand({ value: target.valueAsNumber })}
      onChange=${release}
    />
    <span class="number">${fixed(shown, decimals)} ${unit}</span>
  </div>`;
}
