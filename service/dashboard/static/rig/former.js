// The page of a name that the stream lacks: its rig has been renamed or retired, or never was.

import { rigPath } from "../client/api.js";
import { useResource } from "../client/resource.js";
import { link, pageState, withState } from "../shell/route.js";
import { Empty, Failure, Notice } from "../ui/parts.js";
import { html, useLayoutEffect } from "../ui/view.js";
import { ExportTab } from "./export.js";
import { LogbookTab } from "./logbook.js";

const REFRESH_MS = 5000;

export function FormerRigPage({ name, tab }) {
  const { data: health, error } = useResource(`${rigPath(name)}/health`, { everyMs: REFRESH_MS });
  const newName = health && health.rig !== name && health.rig;
  useLayoutEffect(() => {
    if (!newName) return;
    location.replace(withState(link("rigs", newName, ...(tab ? [tab] : [])), pageState.get()));
  }, [newName]);

  if (error?.status === 404)
    return html`<${Empty}>
      There is no rig named “${name}”. <a href=${link("rigs")}>See all rigs</a>
    <//>`;
  if (!health?.retired || newName) return html`<${Failure} error=${error} />`;
  return html`<header class="page-heading"><h1>${name}</h1></header>
    <${Notice} tone="unknown">This rig is retired. Its history is kept, but it is not watched.<//>
    <${LogbookTab} health=${health} />
    <${ExportTab} health=${health} />`;
}
