// The user's chats, most recent first. sessiond has no stream for a list, so it is read again when it may have changed.

import { client } from "./client.js";
import { explain } from "./errors.js";
import { Order, signal } from "./vendor.js";

const PAGE_SIZE = 30;
const POLL_MS = 5000; // for other devices, and for chats that no tab has open

export const list = signal({ records: undefined, hasMore: false, error: "" });

const otherTabs = new BroadcastChannel("chat-list");
let limit = PAGE_SIZE;
let reading = false;
let stale = false;

export function listChanged() {
  otherTabs.postMessage("");
  return refresh();
}

export function showMore() {
  limit += PAGE_SIZE;
  return refresh();
}

/** Reads from the top each time, since a chat that becomes active moves there. */
async function refresh() {
  stale = true;
  if (reading || document.hidden) {
    return;
  }
  for (reading = true; stale;) {
    stale = false;
    list.value = await read().catch((error) => ({ ...list.value, error: explain(error) }));
  }
  reading = false;
}

async function read() {
  const records = [];
  for await (const record of client.listRecords({ order: Order.RECENT, pageSize: Math.min(limit + 1, 200) })) {
    if (records.length === limit) {
      return { records, hasMore: true };
    }
    records.push(record);
  }
  return { records, hasMore: false };
}

/** "Lisbon" gives "Lisbon (2)", or the next number that is free. */
export function titleForCopy(title) {
  const taken = new Set(list.value.records?.map((record) => record.title));
  const [, stem, current = 1] = title.match(/^(.*?)(?: \((\d{1,6})\))?$/s);
  let number = Number(current) + 1;
  while (taken.has(`${stem} (${number})`)) {
    number++;
  }
  return `${stem} (${number})`;
}

otherTabs.onmessage = refresh;
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, POLL_MS);
refresh();
