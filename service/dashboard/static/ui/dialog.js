// One dialog at a time. It is not the browser's modal kind, which would put Stop out of reach.

import { Form } from "./form.js";
import { createStore, html, useLayoutEffect, useRef } from "./view.js";

export const dialog = createStore(null);

/** Show `fields` as a form, which closes once `onSubmit` has succeeded. */
export function ask({ title, text, fields, submitLabel, onSubmit }) {
  const opener = dialog.get()?.opener ?? document.activeElement;
  dialog.set({ title, text, fields, submitLabel, onSubmit, opener });
}

export function Dialog({ question, onClose }) {
  const { title, text, fields, submitLabel, onSubmit, opener } = question;
  const box = useRef();

  useLayoutEffect(() => {
    // With nothing to fill in, this is Cancel: a second Enter must not start a shaker.
    box.current.querySelector("input, select, button").focus();
    const closeOnEscape = (event) => event.key === "Escape" && onClose();
    addEventListener("keydown", closeOnEscape);
    return () => {
      removeEventListener("keydown", closeOnEscape);
      setTimeout(() => dialog.get() || opener?.focus());
    };
  }, [question]);

  async function submit(values) {
    await onSubmit(values);
    onClose();
  }

  return html`<div class="backdrop">
    <div class="dialog" role="dialog" aria-label=${title} ref=${box}>
      <h2>${title}</h2>
      ${text && html`<p>${text}</p>`}
      <${Form} key=${title} onSubmit=${submit} onCancel=${onClose} submitLabel=${submitLabel}>
        ${fields}
      <//>
    </div>
  </div>`;
}
