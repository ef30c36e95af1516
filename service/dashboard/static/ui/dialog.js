// One dialog at a time. It is not the browser's modal kind, which would put Stop out of reach.

import { Form } from "./form.js";
import { createStore, html, useLayoutEffect, useRef } from "./view.js";

export const dialog = createStore(null);

/**
 * Under a `title` and a `text`, show `fields` as a form, which closes once `onSubmit` has succeeded.
 * The dialog names the rig of the page, unless the question has its own `rig`, or null for none.
 */
export function ask(question) {
  dialog.set({ ...question, opener: dialog.get()?.opener ?? document.activeElement });
}

/** `subject` is the name of the rig in question, and `place` says which one that is. */
export function Dialog({ question, subject, place, onClose }) {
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
    <div class="dialog" role="dialog" aria-labelledby="question" ref=${box}>
      <hgroup id="question">
        <h2>${title}</h2>
        ${subject && html`<p><b>${subject}</b><small>${place}</small></p>`}
      </hgroup>
      ${text && html`<p>${text}</p>`}
      <${Form} key=${title} onSubmit=${submit} onCancel=${onClose} submitLabel=${submitLabel}>
        ${fields}
      <//>
    </div>
  </div>`;
}
