import {
  type Checkpoint,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  type DeltaChannelHistory,
  type SerializerProtocol,
  TASKS,
  maxChannelVersion,
} from "@langchain/langgraph-checkpoint";

import type { CutRun } from "./cut-runs.js";
import type { Entry, Typed, WriteRow } from "./rows.js";
import type { ThreadStore } from "./thread.js";

export function configOf(threadId: unknown, namespace: string, id: string): CheckpointTuple["config"] {
  return { configurable: { thread_id: threadId, checkpoint_ns: namespace, checkpoint_id: id } };
}

/** Makes LangGraph's objects from a thread's rows. Each call makes new ones. */
export class Tuples {
  constructor(
    private readonly store: ThreadStore,
    private readonly serde: SerializerProtocol,
    private readonly threadId: unknown,
  ) {}

  async load(value: Typed): Promise<unknown> {
    const parts: Buffer[] = [];
    for (const part of value.parts) {
      parts.push(await this.store.bytes(part)); // In turn, so that a chain which they share is fetched once.
    }
    // A copy with memory of its own, since a serializer may return the very bytes.
    return this.serde.loadsTyped(value.type, new Uint8Array(Buffer.concat(parts))) as unknown;
  }

  async tuple(entry: Entry): Promise<CheckpointTuple> {
    const { namespace, id, parentId } = entry;
    const [bare, metadata, values, pendingWrites] = await Promise.all([
      this.load(entry.checkpoint) as Promise<Checkpoint>,
      this.load(entry.metadata) as Promise<CheckpointMetadata>,
      Promise.all(entry.channels.map(async ([name, value]) => [name, await this.load(value)] as const)),
      this.#writes(entry.writes),
    ]);
    const checkpoint = { ...bare, channel_values: Object.fromEntries(values) };
    if (checkpoint.v < 4 && parentId) {
      // Until version 4, a checkpoint's sends were among its parent's writes.
      const writes = (await this.store.entry(namespace, parentId))?.writes ?? [];
      const sends = writes.filter(({ channel }) => channel === TASKS);
      const versions = Object.values(checkpoint.channel_versions);
      checkpoint.channel_values[TASKS] = await Promise.all(sends.map(({ value }) => this.load(value)));
      checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
    }
    const parent = parentId && { parentConfig: configOf(this.threadId, namespace, parentId) };
    return { config: configOf(this.threadId, namespace, id), checkpoint, metadata, pendingWrites, ...parent };
  }

  async withSubgraphs(entry: Entry): Promise<CutRun> {
    const latest = await Promise.all(entry.subgraphs.map((namespace) => this.store.entry(namespace)));
    const subgraphs = await Promise.all(latest.flatMap((each) => (each ? [this.withSubgraphs(each)] : [])));
    return { tuple: await this.tuple(entry), subgraphs };
  }

  /** Returns the channel's last stored value before a checkpoint, and the writes since. */
  async history(entry: Entry | undefined, channel: string): Promise<DeltaChannelHistory> {
    const writes: WriteRow[][] = [];
    let seed: Typed | undefined;
    for await (const ancestor of this.#ancestors(entry)) {
      writes.push(ancestor.writes.filter((write) => write.channel === channel));
      seed = ancestor.channels.find(([name]) => name === channel)?.[1];
      if (seed) {
        break;
      }
    }
    return { writes: await this.#writes(writes.reverse().flat()), ...(seed && { seed: await this.load(seed) }) };
  }

  async *#ancestors(entry: Entry | undefined): AsyncGenerator<Entry, void> {
    // A listing has them in order, unless the clocks behind their ids disagreed. Then it begins anew.
    while (entry?.parentId && (entry = await this.store.entry(entry.namespace, entry.parentId))) {
      yield entry;
      for await (const older of this.store.entries({ namespace: entry.namespace, before: entry.id })) {
        if (!entry.parentId || older.id < entry.parentId) {
          break;
        }
        if (older.id === entry.parentId) {
          yield (entry = older);
        }
      }
    }
  }

  #writes(rows: WriteRow[]): Promise<CheckpointPendingWrite[]> {
    return Promise.all(
      rows.map(async ({ task, channel, value }): Promise<CheckpointPendingWrite> => [
        task,
        channel,
        await this.load(value),
      ]),
    );
  }
}
