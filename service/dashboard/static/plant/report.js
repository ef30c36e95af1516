// Fetches a period's report on all rigs, which is a page of its own to keep or print.

import { download, withQuery } from "../client/api.js";
import { Field, Form } from "../ui/form.js";
import { Card } from "../ui/parts.js";
import { confirmDone } from "../ui/toast.js";
import { html } from "../ui/view.js";

async function save({ period, zone }) {
  const fileName = `boltwatch-report-${period.replaceAll(/\W+/g, "-")}.html`;
  await download(withQuery("/report", { period, zone }), fileName);
  confirmDone(`Saved ${fileName}. Open it to read or print it.`);
}

export const ReportPage = () =>
  html`<header class="page-heading"><h1>Report</h1></header>
    <${Card} title="All rigs, over a period">
      <p class="muted">
        ${"What needs attention, the alarms, the inspections, and how long each rig was watched. "}
        Give a period such as “last month”, “March 2026” or “2026-03-01 to 2026-03-15”.
      </p>
      <${Form} name="in-line" submitLabel="Download the report" onSubmit=${save}>
        <${Field} label="Period" name="period" defaultValue="last 7 days" required />
        <${Field}
          label="Time zone"
          name="zone"
          defaultValue=${Intl.DateTimeFormat().resolvedOptions().timeZone}
        />
      <//>
    <//>`;
