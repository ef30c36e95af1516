// What is on every page: the way around, the connection, who is signed in, and Stop.

import { readToken, signOutOfEveryTab } from "../client/token.js";
import { StopButton } from "../rig/stop.js";
import { IconButton } from "../ui/icons.js";
import { toggleTheme } from "../ui/theme.js";
import { html } from "../ui/view.js";
import { link } from "./route.js";
import { askToSignIn } from "./sign-in.js";

const CONNECTION = { connecting: "Connecting", live: "Live", lost: "Offline" };

/** `rig` names the rig that the page is about, if there is one. */
export function TopBar({ page, status, caller, rig, openAlarms }) {
  const tab = (name, ...label) =>
    html`<a href=${link(name)} aria-current=${page === name ? "page" : null}>${label}</a>`;
  const alarmCount = openAlarms > 0 && html` <span class="count">${openAlarms}</span>`;
  return html`<header class="top-bar">
    <a class="brand" href="#/"><img src="static/icon.svg" alt="" /><span>Boltwatch</span></a>
    <nav aria-label="Main">
      ${tab("rigs", "Rigs")}${tab("alarms", "Alarms", alarmCount)}${tab("deliveries", "Deliveries")}
      ${tab("report", "Report")}
      <a href="docs">API</a>
    </nav>
    <span class="connection ${status}">${CONNECTION[status]}</span>
    <${IconButton} icon="theme" label="Switch between light and dark" onClick=${toggleTheme} />
    ${
      readToken() && caller
        ? html`<button
            class="button quiet account"
            title="${caller.name}, ${caller.role}"
            onClick=${signOutOfEveryTab}
          >
            <span class="name">${caller.name}</span>Sign out
          </button>`
        : html`<button class="button quiet account" onClick=${() => askToSignIn()}>Sign in</button>`
    }
    <${StopButton} rig=${rig} />
  </header>`;
}
