import { Activity, type Client, Code, Order, type SessionRecord, SessiondError } from "sessiond";

import type { Source } from "../lists/use-listing.js";
import type { Filters } from "./filters.js";

const SCAN_PAGE_SIZE = 1000;

/** The sessions that match, most recent first. One whose id is exactly `id` comes before those that only contain it. */
export function search(client: Client, filters: Partial<Filters>): Source<SessionRecord> {
  const { id = "", agent, owner } = filters;
  const labels = Object.fromEntries(
    (filters.labels ?? []).map((label) => label.match(/^([^=]*)=?(.*)$/s)!.slice(1) as [string, string]),
  );
  const matches = (record: SessionRecord): boolean =>
    (!agent || agent === record.agent) &&
    (!owner || owner === record.owner) &&
    Object.entries(labels).every(([name, value]) => record.labels[name] === value);

  return async function* ({ pageSize, signal }) {
    const exact = id ? await lookUp(client, id, signal) : undefined;
    if (exact && matches(exact)) {
      yield exact;
    }
    const request = { agent, owner: owner || undefined, labels, order: Order.RECENT, signal };
    for await (const record of client.listRecords({ ...request, pageSize: id ? SCAN_PAGE_SIZE : pageSize })) {
      yield record.sessionId !== id && record.sessionId.toLowerCase().includes(id.toLowerCase()) ? record : undefined;
    }
  };
}

async function lookUp(client: Client, id: string, signal: AbortSignal): Promise<SessionRecord | undefined> {
  try {
    const [record, status] = await Promise.all([client.getRecord(id, { signal }), client.getStatus(id, { signal })]);
    // Only a listing sets a record's activity.
    const { runningTurn, waitingTurn, queueDepth } = status;
    const activity = runningTurn
      ? Activity.RUNNING
      : waitingTurn
        ? Activity.WAITING
        : queueDepth
          ? Activity.QUEUED
          : Activity.IDLE;
    return { ...record, activity };
  } catch (error) {
    if (
      error instanceof SessiondError &&
      [Code.NotFound, Code.PermissionDenied, Code.InvalidArgument].includes(error.code)
    ) {
      return undefined;
    }
    throw error;
  }
}
