// A rig's heading, its actions and its tabs.

import { CalibrationTab } from "../baselines/calibration.js";
import { TakeNotices, TakesTab } from "../baselines/takes-tab.js";
import { useTakes } from "../baselines/takes.js";
import { BaselinesTab, HeldBackNotice } from "../baselines/versions.js";
import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { link } from "../shell/route.js";
import { OperatorButton, ResponderButton } from "../shell/sign-in.js";
import { NM } from "../ui/format.js";
import { Badge, Failure } from "../ui/parts.js";
import { html } from "../ui/view.js";
import { CampaignNotice, CampaignTab } from "./campaign.js";
import { ExportTab } from "./export.js";
import { LogbookTab } from "./logbook.js";
import { MonitorTab } from "./monitor.js";
import { StartButton, describeShaker } from "./shaker.js";
import { shownState, whereabouts } from "./states.js";
import { MaintenanceNotice, askAboutWork, askForMaintenance } from "./work.js";

const TABS = new Map([
  ["monitor", ["Monitor", MonitorTab]],
  ["baselines", ["Baselines", BaselinesTab]],
  ["takes", ["Takes", TakesTab]],
  ["calibration", ["Calibration", CalibrationTab]],
  ["campaign", ["Campaign", CampaignTab]],
  ["logbook", ["Logbook", LogbookTab]],
  ["export", ["Export", ExportTab]],
]);
const DEVICES = {
  simulated: "Simulated",
  "ni-emulator": "Simulated cDAQ",
  ni: "NI cDAQ",
  replay: "Replay",
};

export function RigPage({ health, tab }) {
  const path = rigPath(health.rig);
  const tabs = new Map([...TABS].filter(([name]) => name !== "campaign" || health.acquisition));
  const shown = tabs.has(tab) ? tab : "monitor";
  const [, Tab] = TABS.get(shown);
  const { data: setup, error } = useResource(`${path}/setup`);
  const keys = [health.baseline, health.training, health.take?.id];
  const baselines = useResource(`${path}/baselines`, {
    keys,
    everyMs: shown === "baselines" ? 5000 : 0,
  });
  const versions = baselines.data?.items;
  const { data: takes, error: takesError } = useTakes(health);
  const target = health.target_torque_nm && `Target torque ${health.target_torque_nm} ${NM}`;
  const asset = [whereabouts(health), target].filter(Boolean).join(" · ");

  return html`<header class="page-heading">
      <h1>${health.rig}</h1>
      ${shown !== "monitor" && html`<${Badge} tone=${shownState(health)} />`}
      ${health.device && html`<span class="tag">${DEVICES[health.device]}</span>`}
      <span class="muted">${describeShaker(health.rig)}</span>
      <div class="buttons">
        ${setup && html`<${StartButton} health=${health} setup=${setup} />`}
        <${ResponderButton} action=${() => askAboutWork(health)}>Record work…<//>
        ${
          !health.maintenance &&
          html`<${OperatorButton} action=${() => askForMaintenance(health)}>Maintenance…<//>`
        }
      </div>
    </header>
    ${asset && html`<p class="asset muted">${asset}</p>`}
    <nav class="tabs" aria-label="This rig">
      ${[...tabs].map(
        ([name, [label]]) =>
          html`<a
            href=${link("rigs", health.rig, name)}
            aria-current=${name === shown ? "page" : null}
          >
            ${label}
          </a>`,
      )}
    </nav>
    <${MaintenanceNotice} health=${health} />
    <${CampaignNotice} health=${health} tab=${shown} />
    <${HeldBackNotice} health=${health} tab=${shown} />
    <${Failure} error=${error ?? baselines.error ?? takesError} />
    ${
      setup &&
      versions &&
      takes &&
      html`<${TakeNotices} health=${health} setup=${setup} takes=${takes} tab=${shown} />
        <${Tab} health=${health} setup=${setup} versions=${versions} takes=${takes} />`
    }`;
}
