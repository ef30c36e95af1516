// The open alarms that the stream does not carry: the service's own, and those of former rigs.

import { read, withQuery } from "../client/api.js";
import { useLoaded } from "../client/resource.js";

const REFRESH_MS = 10_000;

async function readOpenAlarms(signal) {
  const alarms = [];
  let cursor = null;
  do {
    const page = await read(withQuery("/alarms", { open: true, limit: 1000, cursor }), { signal });
    alarms.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return alarms;
}

/** `rigs` are the configured ones, by name. `data` is undefined until the service has answered. */
export function useOtherAlarms(rigs) {
  const { data, error } = useLoaded(readOpenAlarms, [], REFRESH_MS);
  return { data: data?.filter((alarm) => !rigs.has(alarm.rig)), error };
}
