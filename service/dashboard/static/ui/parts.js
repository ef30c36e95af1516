// Small pieces that every page is made of.

import { capitalised, sentence } from "./format.js";
import { Icon } from "./icons.js";
import { html } from "./view.js";

export const Card = ({ title, tools, name = "", children }) =>
  html`<section class="card ${name}" aria-label=${title}>
    <header>
      <h2>${title}</h2>
      <div class="tools">${tools}</div>
    </header>
    ${children}
  </section>`;

/** `tone` is one of the health states, and gives the shape and the colour. */
export const Badge = ({ tone, children = capitalised(tone) }) =>
  html`<span class="badge tone-${tone}"><${Icon} name=${tone} />${children}</span>`;

export const Notice = ({ tone, children, action }) =>
  html`<div class="notice tone-${tone}">
    <${Icon} name=${tone} />
    <p>${children}</p>
    ${action}
  </div>`;

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

export const Failure = ({ error }) =>
  error && html`<${Notice} tone="fault">Not up to date. ${sentence(error.message)}<//>`;

/** One choice among a few. `options` are [value, label] pairs. */
export const Choice = ({ label, options, value, onChange }) =>
  html`<div class="choice" role="group" aria-label=${label}>
    ${options.map(
      ([option, text]) =>
        html`<button
          type="button"
          aria-pressed=${option === value}
          onClick=${() => onChange(option)}
        >
          ${text}
        </button>`,
    )}
  </div>`;

/**
 * `columns` are {heading, cell(row), kind}, where `kind` names classes of the cell. Unless the
 * table is `compact`, each row becomes a block on a phone. `groupOf` gives the heading under which
 * a row goes, and the groups come in the order of their first rows.
 */
export const Table = (table) =>
  table.compact ? html`<div class="sideways">${tableOf(table)}</div>` : tableOf(table);

const tableOf = ({ columns, rows, keyOf = (row) => row.id, groupOf, name = "", compact }) =>
  html`<table class="table ${compact ? "compact" : "stacking"} ${name}">
    <thead>
      <tr>
        ${columns.map(({ heading, kind }) => html`<th scope="col" class=${kind}>${heading}</th>`)}
      </tr>
    </thead>
    ${[...Map.groupBy(rows, groupOf ?? (() => ""))].map(
      ([group, members]) =>
        html`<tbody key=${group}>
          ${group && html`<tr><th scope="rowgroup" colspan=${columns.length}>${group}</th></tr>`}
          ${members.map(
            (row) =>
              html`<tr key=${keyOf(row)}>
                ${columns.map(
                  ({ heading, kind, cell }) =>
                    html`<td class=${kind} data-heading=${heading}>${cell(row)}</td>`,
                )}
              </tr>`,
          )}
        </tbody>`,
    )}
  </table>`;
