// The keys of a thread. What belongs to a checkpoint sorts just after it, so one page in reverse has all of the latest.
//
//   lgjs c <namespace> <id>                    the checkpoint
//   lgjs c <namespace> <id> s <namespace>      a subgraph that one of its tasks has started
//   lgjs c <namespace> <id> w <time>           ordinary writes, of which the first for a task and index counts
//   lgjs c <namespace> <id> x <task> <index>   an error, interrupt or resume value, which a later one replaces
//   lgjs p <root> <end> <hash>                 a piece of a long value

import { createHash, randomBytes } from "node:crypto";

import { compareWritesSortKeys } from "@langchain/langgraph-checkpoint";

import type { ListValues, Ref } from "./pieces.js";

export const ROW_PREFIX = "lgjs c ";
const MAX_FIELD_BYTES = 300;

/** A serializer's type and bytes. */
export type Typed = { type: string; parts: Ref[] };

export interface CheckpointRow {
  namespace: string;
  id: string;
  parentId?: string;
  /** Without its values. */
  checkpoint: Typed;
  metadata: Typed;
  channels: [name: string, value: Typed][];
}

export interface WriteRow {
  task: string;
  path: string;
  index: number;
  channel: string;
  value: Typed;
}

/** A checkpoint with what belongs to it. */
export interface Entry extends CheckpointRow {
  writes: WriteRow[];
  subgraphs: string[];
}

export interface EntryFilter {
  namespace?: string;
  id?: string;
  /** Only those with a lower id. It needs a namespace. */
  before?: string;
  pageSize?: number;
}

function field(text: string): string {
  const encoded = encodeURIComponent(text);
  return encoded.length > MAX_FIELD_BYTES ? `#${createHash("sha256").update(text).digest("hex")}` : encoded;
}

export const checkpointKey = (namespace: string, id: string): string =>
  `${ROW_PREFIX}${field(namespace)} ${field(id)} `;
export const subgraphKey = (checkpoint: string, namespace: string): string => `${checkpoint}s ${field(namespace)}`;
export const specialKey = (checkpoint: string, task: string, index: number): string =>
  `${checkpoint}x ${field(task)} ${index}`;

let lastTime = 0;

export function writesKey(checkpoint: string): string {
  lastTime = Math.max(lastTime + 1, Date.now() * 1000);
  return `${checkpoint}w ${lastTime.toString(16).padStart(14, "0")}${randomBytes(4).toString("hex")}`;
}

/** Yields each namespace's checkpoints, newest first. Writes whose checkpoint is not stored yet are passed over. */
export async function* readEntries(
  list: ListValues,
  parse: (value: Uint8Array) => Promise<unknown>,
  { namespace, id, before, pageSize }: EntryFilter,
): AsyncGenerator<Entry, void> {
  let [prefix, after] = [ROW_PREFIX, ""];
  if (namespace !== undefined) {
    prefix = id ? checkpointKey(namespace, id) : `${prefix}${field(namespace)} `;
    after = before ? checkpointKey(namespace, before) : "";
  }
  let later: { key: string; value: Uint8Array }[] = [];
  for await (const { key, value } of list({ prefix, after, reverse: true, pageSize })) {
    if (key.split(" ")[4] !== "") {
      later.push({ key, value });
      continue;
    }
    const own = later.filter((each) => each.key.startsWith(key)).reverse();
    later = [];
    const rows = (kinds: string): Promise<unknown[]> =>
      Promise.all(own.filter((each) => kinds.includes(each.key[key.length]!)).map((each) => parse(each.value)));
    const row = (await parse(value)) as CheckpointRow;
    if ((!id || row.id === id) && (!before || row.id < before)) {
      const writes = firstOfEach(((await rows("wx")) as WriteRow[][]).flat());
      yield { ...row, writes, subgraphs: (await rows("s")) as string[] };
    }
  }
}

function firstOfEach(writes: WriteRow[]): WriteRow[] {
  const first = new Map(writes.reverse().map((write) => [`${write.index} ${write.task}`, write]));
  return [...first.values()].sort((a, b) =>
    compareWritesSortKeys([a.path, a.task, a.index], [b.path, b.task, b.index]),
  );
}
