// Chooses the page, and frames it.

import { useOtherAlarms } from "../alarms/others.js";
import { AlarmsPage } from "../alarms/page.js";
import { now } from "../client/live.js";
import { DeliveriesPage } from "../plant/deliveries.js";
import { Overview } from "../plant/overview.js";
import { ReportPage } from "../plant/report.js";
import { Shakers } from "../plant/shakers.js";
import { FormerRigPage } from "../rig/former.js";
import { RigPage } from "../rig/page.js";
import { shownState, worstFirst } from "../rig/states.js";
import { dialog } from "../ui/dialog.js";
import { ago, capitalised, dateTime } from "../ui/format.js";
import { Icon } from "../ui/icons.js";
import { html, useLayoutEffect } from "../ui/view.js";
import { Frame, useLive } from "./frame.js";
import { route } from "./route.js";
import { TopBar } from "./top-bar.js";

export function App() {
  const { status, caller, rigs, heardAt, shakers, areShakersFresh } = useLive();
  const address = route.use();
  const [page = "rigs", rigName, tab] =
    !address.length && rigs.size === 1 ? ["rigs", ...rigs.keys()] : address;
  const allRigs = worstFirst(rigs.values());
  const rig = rigs.get(rigName);

  const others = useOtherAlarms(rigs);
  const otherAlarms = others.data ?? [];
  const alarms = [...otherAlarms, ...allRigs.flatMap((health) => health.alarms)];

  const worst = rig ?? allRigs[0];
  const title = worst
    ? `${capitalised(shownState(worst))} · ${worst.rig} · Boltwatch`
    : "Boltwatch";
  useLayoutEffect(() => void (document.title = title), [title]);
  // A question about one rig must not be answered over the page of another.
  useLayoutEffect(() => dialog.set(null), [address]);

  function content() {
    if (heardAt === null)
      return shakers?.size > 0 && html`<${Shakers} rigs=${[...shakers.keys()]} />`;
    if (page === "alarms") return html`<${AlarmsPage} alarms=${alarms} others=${others} />`;
    if (page === "deliveries") return html`<${DeliveriesPage} />`;
    if (page === "report") return html`<${ReportPage} />`;
    if (rig) return html`<${RigPage} key=${rig.rig} health=${rig} tab=${tab} />`;
    if (rigName) return html`<${FormerRigPage} key=${rigName} name=${rigName} tab=${tab} />`;
    return html`<${Overview} rigs=${allRigs} otherAlarms=${otherAlarms} />`;
  }

  const masthead = html`<${TopBar}
      page=${page}
      status=${status}
      caller=${caller}
      rig=${rigName}
      openAlarms=${alarms.length}
    />
    ${status === "lost" && html`<${ConnectionLost} heardAt=${heardAt} canStop=${areShakersFresh} />`}`;
  const name = heardAt === null ? "page" : `page ${status}`;
  return html`<${Frame} rig=${rigName} masthead=${masthead} name=${name}>${content()}<//>`;
}

const ConnectionLost = ({ heardAt, canStop }) =>
  html`<div class="connection-lost">
    <${Icon} name="unknown" />
    <p>
      <strong role="alert">
        ${canStop ? "The service sends no live data, but Stop works. " : "No connection to the service. "}
      </strong>
      ${
        heardAt !== null && `What you see is from ${dateTime(heardAt)}, ${ago(heardAt, now())}. `
      }Trying
      again.
    </p>
  </div>`;
