// Whether the joint is tight, and why we think so.

import { OpenAlarms } from "../alarms/open.js";
import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { isOfferedOperations } from "../shell/sign-in.js";
import { Notice } from "../ui/parts.js";
import { html, useEffect, useState } from "../ui/view.js";
import { lookAt, rangeOf, useView } from "./address.js";
import { Diagnosis, Modes } from "./findings.js";
import { LookingBack, revealFindings, useMoment } from "./moment.js";
import { Shapes } from "./shapes.js";
import { Simulator } from "./simulator.js";
import { Spectrum } from "./spectrum.js";
import { isSimulated } from "./states.js";
import { Trends } from "./trends.js";
import { Verdict } from "./verdict.js";

const UNREADABLE_TIME =
  "This is the present, as the time in the address cannot be read. Write it as 2026-03-01T13:00Z.";

export function MonitorTab({ health, setup, versions }) {
  const view = useView();
  const moment = useMoment(health, versions, view.atS);
  const { data: outlook } = useResource(`${rigPath(health.rig)}/forecast`, { everyMs: 5000 });
  const summary = versions.find(({ version }) => version === health.baseline)?.summary;
  const watchedSince = versions.at(-1)?.created_at;
  const channels = moment.spectrum?.channels;
  const channel = channels?.includes(view.channel) ? view.channel : channels?.[0];
  const present = { health, setup, summary };
  const shown = { health, setup, moment, view, channel };
  useArrival(moment, view.atS);

  const pick = (atS) => lookAt(atS, rangeOf(view, watchedSince, health));
  return html`${view.atS && html`<${LookingBack} atS=${view.atS} onPick=${pick} />`}
    ${view.isTimeUnreadable && html`<${Notice} tone="unknown">${UNREADABLE_TIME}<//>`}
    <div class="columns monitor">
      <div class="column">
        <${Verdict} ...${present} outlook=${outlook} />
        <${OpenAlarms} alarms=${health.alarms} shownMessage=${health.reason} />
        <${Spectrum} ...${shown} />
        <${Shapes} ...${shown} />
        <${Trends} ...${shown} watchedSince=${watchedSince} limitNm=${outlook?.limit_nm} />
      </div>
      <div class="column">
        ${
          isSimulated(health) &&
          isOfferedOperations() &&
          !view.atS &&
          html`<${Simulator} ...${present} />`
        }
        <${Diagnosis} ...${shown} />
        <${Modes} ...${shown} />
      </div>
    </div>`;
}

/** A link to a past time leads to its findings. A pick on a plot leaves the page where it is. */
function useArrival({ atS, result }, wantedS) {
  const [isArriving, setArriving] = useState(true);
  useEffect(() => {
    const arrive = () => setArriving(true);
    addEventListener("hashchange", arrive);
    return () => removeEventListener("hashchange", arrive);
  }, []);
  const hasArrived = isArriving && atS === wantedS && result !== undefined;
  useEffect(() => {
    if (!hasArrived) return;
    if (atS) revealFindings();
    setArriving(false);
  }, [hasArrived]);
}
