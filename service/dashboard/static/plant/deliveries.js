// Where alarms are sent, and what became of each message.

import { change } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { useAddressChoice } from "../shell/route.js";
import { OperatorButton } from "../shell/sign-in.js";
import { ask } from "../ui/dialog.js";
import { capitalised, count, dateTime, NONE } from "../ui/format.js";
import { PagedTable } from "../ui/pages.js";
import { Badge, Card, Choice, Empty, Failure, Table } from "../ui/parts.js";
import { confirmDone } from "../ui/toast.js";
import { html } from "../ui/view.js";

const TONES = {
  pending: "stale",
  delivered: "healthy",
  accepted: "healthy",
  failed: "fault",
  dismissed: "stopped",
};
const TARGET_STATES = {
  idle: ["healthy", "Up to date"],
  sending: ["healthy", "Sending"],
  retrying: ["stale", "Retrying"],
  failing: ["fault", "Failing"],
  removed: ["fault", "Not configured"],
};
const REFRESH_MS = 3000;
const FILTERS = [
  [null, "All"],
  ["pending", "Pending"],
  ["failed", "Failed"],
];

function askToDismiss(path, what) {
  ask({
    title: `Give up ${what}?`,
    text: "The target will not be told. The log keeps a record, from which you can send again.",
    submitLabel: "Give up",
    onSubmit: () => change("POST", `${path}/dismiss`),
  });
}

function targetActions({ name, state }) {
  const path = `/targets/${encodeURIComponent(name)}`;
  async function test() {
    await change("POST", `${path}/test`);
    confirmDone("A test message is on its way. The log shows what becomes of it.");
  }
  async function retry() {
    const { messages } = await change("POST", `${path}/replay`);
    confirmDone(messages ? `Trying ${count(messages, "message")} again.` : "Nothing is waiting.");
  }
  const giveUp = () => askToDismiss(path, `all that is waiting for ${name}`);
  return html`${
      state !== "removed" &&
      html`<${OperatorButton} kind="small" action=${test}>Send a test<//>
        <${OperatorButton} kind="small" action=${retry}>Retry backlog<//>`
    }<${OperatorButton} kind="small" action=${giveUp}>Give up backlog…<//>`;
}

function messageActions({ id, status }) {
  const path = `/deliveries/${id}`;
  async function replay() {
    await change("POST", `${path}/replay`);
    confirmDone("The message is on its way again. The log shows what becomes of it.");
  }
  const giveUp = () => askToDismiss(path, "this message");
  return html`<${OperatorButton} kind="small quiet" action=${replay}>Send again<//> ${
      ["pending", "failed"].includes(status) &&
      html`<${OperatorButton} kind="small quiet" action=${giveUp}>Give up…<//>`
    }`;
}

function describeAttempts({ attempts, outcome, status, next_attempt_at }) {
  const next = status === "pending" && next_attempt_at && `next at ${dateTime(next_attempt_at)}`;
  return [outcome, count(attempts, "attempt"), next].filter(Boolean).join(", ");
}

const statusBadge = ({ status }) =>
  html`<${Badge} tone=${TONES[status]}>${capitalised(status)}<//>`;

function stateBadge({ state }) {
  const [tone, text] = TARGET_STATES[state];
  return html`<${Badge} tone=${tone}>${text}<//>`;
}

function describeBacklog({ pending, failed, oldest_at, recipients_behind }) {
  if (!oldest_at) return "Nothing is waiting.";
  const counts = [pending && `${pending} pending`, failed && `${failed} failed`].filter(Boolean);
  const whose = recipients_behind.length ? ` for ${recipients_behind.join(", ")},` : "";
  return `${counts.join(" and ")}${whose} since ${dateTime(oldest_at)}`;
}

const backlogAndError = (target) =>
  html`<div>${describeBacklog(target)}</div>
    <div class="muted">${target.last_error}</div>`;

const messageAndOutcome = (delivery) =>
  html`<div>${delivery.summary}</div>
    <div class="muted">${describeAttempts(delivery)}</div>`;

const addressee = ({ target, recipient }) => (recipient ? `${target}: ${recipient}` : target);

const TARGET_COLUMNS = [
  { heading: "State", kind: "state", cell: stateBadge },
  { heading: "Target", kind: "lead", cell: (target) => target.name },
  { heading: "Kind", cell: (target) => capitalised(target.kind ?? NONE) },
  { heading: "Backlog and last error", kind: "prose", cell: backlogAndError },
  { heading: "", kind: "actions", cell: targetActions },
];
const MESSAGE_COLUMNS = [
  { heading: "Status", kind: "state", cell: statusBadge },
  { heading: "Target", kind: "lead", cell: addressee },
  { heading: "Made", kind: "time", cell: (delivery) => dateTime(delivery.created_at) },
  { heading: "Message and outcome", kind: "prose", cell: messageAndOutcome },
  { heading: "", kind: "actions", cell: messageActions },
];

export function DeliveriesPage() {
  const [status, setStatus] = useAddressChoice("show", FILTERS.map(([value]) => value));
  const { data, error } = useResource("/targets", { everyMs: REFRESH_MS });
  const filter = html`<${Choice}
    label="Show"
    options=${FILTERS}
    value=${status}
    onChange=${setStatus}
  />`;

  return html`<header class="page-heading"><h1>Deliveries</h1></header>
    <${Card} title="Targets">
      <${Failure} error=${error} />
      ${
        data?.items.length > 0 &&
        html`<${Table} columns=${TARGET_COLUMNS} rows=${data.items} keyOf=${({ name }) => name} />`
      }
      ${
        data?.items.length === 0 &&
        html`<${Empty}>
          Alarms are sent to nobody. Add a [[targets]] table to the configuration file.
        <//>`
      }
    <//>
    <${Card} title="Messages" tools=${filter}>
      <${PagedTable}
        key=${status}
        path="/deliveries"
        query=${{ status }}
        columns=${MESSAGE_COLUMNS}
        empty="No messages."
      />
    <//>`;
}
