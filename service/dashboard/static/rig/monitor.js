// Whether the joint is tight, and why we think so.

import { OpenAlarms } from "../alarms/open.js";
import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { isOfferedOperations } from "../shell/sign-in.js";
import { html, useState } from "../ui/view.js";
import { Diagnosis, Modes } from "./findings.js";
import { Shapes } from "./shapes.js";
import { Simulator } from "./simulator.js";
import { Spectrum } from "./spectrum.js";
import { isSimulated } from "./states.js";
import { Trends } from "./trends.js";
import { Verdict } from "./verdict.js";

export function MonitorTab({ health, setup, versions }) {
  const [zoomHz, setZoomHz] = useState(null);
  const { data: outlook } = useResource(`${rigPath(health.rig)}/forecast`, { everyMs: 5000 });
  const summary = versions.find(({ version }) => version === health.baseline)?.summary;
  const shared = { health, setup, summary };

  return html`<div class="columns monitor">
    <div class="column">
      <${Verdict} ...${shared} outlook=${outlook} />
      <${OpenAlarms} alarms=${health.alarms} shownMessage=${health.reason} />
      <${Spectrum} ...${shared} zoomHz=${zoomHz} onZoom=${setZoomHz} />
      <${Shapes} ...${shared} />
      <${Trends}
        ...${shared}
        watchedSince=${versions.at(-1)?.created_at}
        limitNm=${outlook?.limit_nm}
      />
    </div>
    <div class="column">
      ${isSimulated(health) && isOfferedOperations() && html`<${Simulator} ...${shared} />`}
      <${Diagnosis} ...${shared} />
      <${Modes} ...${shared} onZoom=${setZoomHz} />
    </div>
  </div>`;
}
