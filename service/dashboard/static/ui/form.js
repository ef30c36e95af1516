// Forms. A refusal is shown beside what was typed, and nothing typed is lost.

import { sentence } from "./format.js";
import { Notice } from "./parts.js";
import { html, useId, useState } from "./view.js";

const DECIMAL = /^(\d+[.,]?\d*|[.,]\d+)$/;
const MAYBE_THOUSANDS = /^[1-9]\d{0,2},\d{3}$/;

function decimalOf(text, label) {
  if (DECIMAL.test(text) && !MAYBE_THOUSANDS.test(text)) return Number(text.replace(",", "."));
  throw new Error(`${label}: write a positive number, such as 0.8 or 1200`);
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "file") return control.files[0];
  const text = control.value.trim();
  if (text === "") return undefined;
  if (control.inputMode === "decimal") return decimalOf(text, control.labels[0].textContent);
  return control.type === "number" ? control.valueAsNumber : text;
}

/** The service names a value by its key, and the person knows it by its label. */
function inWordsOfForm({ message, errors = [] }, controls) {
  const causes = errors.map(({ pointer, parameter = pointer.slice("#/".length), detail }) => {
    const label = controls.find(({ name }) => name === parameter)?.labels[0].textContent;
    return label && `${label}: ${detail.replace(/^(Input|String) /, "it ")}`;
  });
  return (causes.length && causes.every(Boolean) ? causes : [message]).map(sentence).join(" ");
}

/** `onSubmit` gets the values by name, with those left empty undefined. */
export function Form({ onSubmit, submitLabel, onCancel, disabled, name = "", children }) {
  const [{ isBusy, refusal }, setProgress] = useState({});

  async function submit(event) {
    event.preventDefault();
    if (isBusy) return;
    const controls = [...event.target.elements].filter((control) => control.name);
    setProgress({ isBusy: true });
    try {
      await onSubmit(
        Object.fromEntries(controls.map((control) => [control.name, valueOf(control)])),
      );
      setProgress({});
    } catch (error) {
      setProgress({ refusal: inWordsOfForm(error, controls) });
    }
  }

  return html`<form class="form ${name}" onSubmit=${submit} aria-busy=${isBusy}>
    ${children}
    ${refusal && html`<div role="alert"><${Notice} tone="fault">${refusal}<//></div>`}
    <div class="buttons">
      ${onCancel && html`<button type="button" class="button" onClick=${onCancel}>Cancel</button>`}
      <button class="button primary" disabled=${disabled}>${submitLabel}</button>
    </div>
  </form>`;
}

/** An input, or a list if there are `options`, which are [value, label] pairs. */
export function Field({ label, hint, options, ...control }) {
  const id = useId();
  const shared = { id, "aria-describedby": hint && `${id}-hint`, ...control };
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${
      options
        ? html`<select ...${shared}>
            ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
          </select>`
        : html`<input autocomplete="off" ...${shared} />`
    }
    ${hint && html`<small id="${id}-hint">${hint}</small>`}
  </div>`;
}

/** Not of the type "number", from which an English browser drops a comma, so that 0,8 becomes 8. */
export const DecimalField = (field) => html`<${Field} inputmode="decimal" ...${field} />`;

export const NoteField = (field) =>
  html`<${Field} label="Note" name="note" maxlength="2000" ...${field} />`;

export const Checkbox = ({ label, hint, ...control }) =>
  html`<label class="checkbox">
    <input type="checkbox" ...${control} />
    <span>${label}${hint && html`<small>${hint}</small>`}</span>
  </label>`;

export const HoldField = () =>
  html`<${Field}
    label="For how long"
    name="duration_s"
    options=${[
      [3600, "1 hour"],
      [8 * 3600, "8 hours"],
      [86400, "1 day"],
      [7 * 86400, "1 week"],
    ]}
  />`;
