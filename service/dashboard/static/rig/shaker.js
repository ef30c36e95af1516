// Starting and resetting, which always ask, and what a shaker is doing.

import { live } from "../client/live.js";
import { reset, start, stops } from "../client/stops.js";
import { OperatorButton } from "../shell/sign-in.js";
import { ask } from "../ui/dialog.js";
import { capitalised, levelUnit, range, sentence, significant } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { Notice } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { isSimulated, isStopping } from "./states.js";

const SIGNALS = { noise: "noise", stepped_sine: "a stepped sine", sweep: "a swept sine" };

function describeDrive(setup) {
  const { kind, frequency_hz, levels_rms } = setup.excitation;
  const band = setup.driven_band_hz;
  const signal = band ? `${SIGNALS[kind]} from ${range(band, "Hz")}` : `a sine at ${frequency_hz} Hz`;
  const levels = levels_rms.map((level) => significant(level)).join(", ");
  return `It will play ${signal}, at ${levels} ${levelUnit(setup)} RMS.`;
}

function askToStart(health, setup) {
  const caution = html`<${Notice} tone="warning">
    The shaker will move. Check that everyone is clear of the rig and that the fixture is secure.
  <//>`;
  const task = setup.hits ? "waits for hits" : "only listens";
  ask({
    title: "Start this rig?",
    text: setup.excitation ? describeDrive(setup) : `This rig ${task}: it drives no shaker.`,
    fields: setup.excitation && !isSimulated(health) && caution,
    submitLabel: setup.excitation ? "Start the shaker" : "Start measuring",
    onSubmit: () => start(health.rig),
  });
}

function askToReset({ rig, acquisition }) {
  ask({
    title: "Reset the abort?",
    text: `${sentence(acquisition.reason ?? "it aborted")} Find the cause first. The shaker stays stopped until you start it.`,
    submitLabel: "Reset",
    onSubmit: () => reset(rig),
  });
}

export function StartButton({ health, setup }) {
  const { acquisition } = health;
  if (!acquisition || (acquisition.run && !stops.get().has(health.rig))) return null;
  if (health.campaign && !acquisition.aborted) return null;
  return acquisition.aborted
    ? html`<${OperatorButton} kind="primary" action=${() => askToReset(health)}>Reset abort…<//>`
    : html`<${OperatorButton} kind="primary" action=${() => askToStart(health, setup)}>
        <${Icon} name="start" />Start…
      <//>`;
}

export function describeShaker(rig) {
  const { shakers, areShakersFresh } = live.get();
  if (!shakers.has(rig)) return "Takes uploads only";
  if (isStopping(rig)) return "Stopping, not yet confirmed";
  if (!areShakersFresh) return "No word of its shaker";
  const { run, pending, phase, aborted, drive_rms_v, hits, sine_pass, spooled_segments } =
    shakers.get(rig);
  if (aborted) return "Aborted";
  if (!phase) return "No word from its worker";
  if (pending) return "Told to start, not yet confirmed";
  const drive = run && drive_rms_v ? `, drive ${drive_rms_v.toPrecision(2)} V RMS` : "";
  const waiting = spooled_segments > 1 ? `, ${spooled_segments} segments waiting` : "";
  const place = sine_pass ? `, ${sine_pass.text}` : "";
  return capitalised((hits?.text ?? phase) + place + drive + waiting);
}
