import { isDeepStrictEqual } from "node:util";

import type { RunnableConfig } from "@langchain/core/runnables";
import { START } from "@langchain/langgraph";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointTuple,
  type DeltaChannelHistory,
  INTERRUPT,
  type PendingWrite,
  type SerializerProtocol,
  WRITES_IDX_MAP,
  getCheckpointId,
} from "@langchain/langgraph-checkpoint";

import { checkRange, invalid } from "../check.js";
import { checkId } from "../worker/config.js";
import { type CutRun, endAhead, endInPlace } from "./cut-runs.js";
import { forceSnapshot, hasTasks, runOf, stopWith } from "./internals.js";
import { fieldOf } from "./messages.js";
import { type NewPieces, type Ref, toBuffer } from "./pieces.js";
import { type Entry, type Typed, checkpointKey, specialKey, subgraphKey, writesKey } from "./rows.js";
import type { MakeRows, ThreadStore } from "./thread.js";
import { type ThreadOptions, Threads } from "./threads.js";
import { Tuples, configOf } from "./tuples.js";

const INLINE_VALUE_BYTES = 2 << 10;
/** A checkpoint's versions change throughout, so pieces would only cost a reader another call. */
const INLINE_CHECKPOINT_BYTES = 64 << 10;

type Refer = (pieces: NewPieces, bytes: Buffer) => Ref[];

const referWhole: Refer = (pieces, bytes) => [pieces.refer(bytes, INLINE_CHECKPOINT_BYTES)];

/** The key in `configurable` that names a channel whose cut run the input itself ends. */
export const ENDED_BY_INPUT = "__sessiond_ended_by_input";

export interface SessiondSaverOptions extends ThreadOptions {
  /** The default is LangGraph's. */
  serde?: SerializerProtocol;
}

/**
 * Keeps each thread's checkpoints in the values of the session with the thread's id.
 *
 * A write is durable when it returns. Inside a turn of that session it is made under the turn's fence. If the session
 * is deleted during a run, that run fails with `SESSION_NOT_FOUND`, and the next starts afresh.
 */
export class SessiondSaver extends BaseCheckpointSaver {
  readonly #threads: Threads;
  /** By the run that has read them, and by their key. */
  readonly #cutRuns = new WeakMap<object, Map<string, CutRun>>();

  constructor({ serde, ...options }: SessiondSaverOptions = {}) {
    super(serde);
    checkRange("waitMs", options.waitMs ?? 0, 0, Infinity);
    this.#threads = new Threads(options);
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (given(config, "thread_id") === undefined) {
      return undefined;
    }
    const run = runOf(config);
    const turn = this.#threads.turn(threadOf(config));
    if (run && turn && !namespaceOf(config)) {
      // No tool may start after Stop, even if the handler has not passed its signal on.
      stopWith(config, [turn.signal, turn.active.signal]);
    }
    const { entry, tuples, done } = await this.#find(config);
    if (!entry || !run || getCheckpointId(config)) {
      return entry && tuples.tuple(entry).finally(done);
    }
    const read = await tuples.withSubgraphs(entry).finally(done);
    if (!hasTasks(read.tuple)) {
      return read.tuple;
    }
    this.#noteCutRun(config, run, entry, read);
    const { channel_versions: versions, channel_values: values } = read.tuple.checkpoint;
    const isDelta = "messages" in versions && !Array.isArray(values.messages);
    return isDelta ? forceSnapshot(read.tuple, "messages") : read.tuple;
  }

  /** @internal */
  async getCutRun(config: RunnableConfig): Promise<CutRun | undefined> {
    const { entry, tuples, done } = await this.#find(config);
    return entry && tuples.withSubgraphs(entry).finally(done);
  }

  /** @internal */
  async getLatestId(config: RunnableConfig): Promise<string> {
    return (await this.#find(config)).entry?.id ?? "";
  }

  /** Without a thread's id it goes through all of the tenant's sessions, or those of `owner`, one after the other. */
  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const namespace = given(config, "checkpoint_ns") as string | undefined;
    const wanted = { namespace, id: getCheckpointId(config), before: getCheckpointId(options.before ?? {}) };
    const filter = Object.entries<unknown>(options.filter ?? {}).filter(([, value]) => value !== undefined);
    const threadId = given(config, "thread_id");
    let left = options.limit ?? Infinity;
    const sessions = threadId === undefined ? this.#threads.all() : [{ sessionId: threadOf(config) }];
    for await (const { sessionId } of left > 0 ? sessions : []) {
      const store = await this.#threads.open(sessionId);
      const tuples = new Tuples(store, this.serde, threadId ?? sessionId);
      const entries = store.entries({ ...wanted, pageSize: 100 });
      for await (const entry of namespace === undefined ? await newestFirst(entries) : entries) {
        const metadata = filter.length > 0 && (await tuples.load(entry.metadata));
        if (filter.every(([key, value]) => isDeepStrictEqual(fieldOf(metadata, key), value))) {
          yield await tuples.tuple(entry).finally(() => this.#threads.touch(sessionId, store));
          if (--left <= 0) {
            return;
          }
        }
      }
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const [namespace, { id }] = [namespaceOf(config), checkpoint];
    const parentId = getCheckpointId(config) || undefined;
    const key = checkpointKey(namespace, id);
    this.#endCutRun(config, checkpoint, metadata);
    // A row names all of its values, so that it needs no other row. A first checkpoint has inherited none.
    const inherits = parentId !== undefined || metadata.source === "fork";
    const values = Object.entries(checkpoint.channel_values).filter(([name]) => inherits || name in newVersions);
    const dumping = Promise.all([
      this.#dump({ ...checkpoint, channel_values: {} }, referWhole),
      this.#dump(metadata, referWhole),
      Promise.all(values.map(async ([name, value]) => [name, await this.#dumpChannel(name, value)] as const)),
    ]);
    const caller = metadata.source === "input" ? callerKey(namespace, metadata) : undefined;
    const { thread } = await this.#write(config, dumping, ([bare, about, channels]) => (pieces) => [
      ...(caller ? [[subgraphKey(caller, namespace), namespace] as [string, unknown]] : []),
      [
        key,
        {
          ...{ namespace, id, parentId, checkpoint: bare(pieces), metadata: about(pieces) },
          channels: channels.map(([name, value]) => [name, value(pieces)]),
        },
      ],
    ]);
    if (!namespace) {
      thread.latest = id;
    }
    return configOf(given(config, "thread_id"), namespace, id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], task: string, path = ""): Promise<void> {
    const id = getCheckpointId(config);
    if (!id) {
      throw invalid("the config has no checkpoint_id in its configurable");
    }
    const key = checkpointKey(namespaceOf(config), id);
    const dumping = Promise.all(writes.map(([channel, value]) => this.#dumpChannel(channel, value)));
    await this.#write(config, dumping, (values) => (pieces) => {
      const rows = writes.map(([channel], position) => {
        const index = Object.hasOwn(WRITES_IDX_MAP, channel) ? WRITES_IDX_MAP[channel]! : position;
        return { task, path, index, channel, value: values[position]!(pieces) };
      });
      const ordinary = rows.filter(({ index }) => index >= 0);
      const special = rows.filter(({ index }) => index < 0);
      const made = special.map((row): [string, unknown] => [specialKey(key, task, row.index), [row]]);
      return ordinary.length > 0 ? [[writesKey(key), ordinary], ...made] : made;
    });
  }

  /** Deletes the thread's session, with all else that it has. Inside one of its turns, removes only the checkpoints. */
  async deleteThread(threadId: string): Promise<void> {
    await this.#threads.delete(threadOf({ configurable: { thread_id: threadId } }));
  }

  override async getDeltaChannelHistory(options: {
    config: RunnableConfig;
    channels: string[];
  }): Promise<Record<string, DeltaChannelHistory>> {
    const { entry, tuples, done } = await this.#find(options.config);
    const histories = options.channels.map(async (name) => [name, await tuples.history(entry, name)] as const);
    return Object.fromEntries(await Promise.all(histories).finally(done));
  }

  async #find(config: RunnableConfig): Promise<{ entry?: Entry; tuples: Tuples; done: () => void }> {
    const id = threadOf(config);
    const { store, entry } = await this.#threads.find(id, namespaceOf(config), getCheckpointId(config), config);
    const tuples = new Tuples(store, this.serde, given(config, "thread_id"));
    return { entry, tuples, done: () => this.#threads.touch(id, store) };
  }

  /** A read does not tell whether its run resumes the tasks or drops them for new input. The run's first write does. */
  #noteCutRun(config: RunnableConfig, run: object, { namespace, id, writes }: Entry, read: CutRun): void {
    if (fieldOf(config, "durability") !== "exit") {
      const noted = this.#cutRuns.get(run) ?? new Map<string, CutRun>();
      this.#cutRuns.set(run, noted.set(checkpointKey(namespace, id), read));
      return;
    }
    // This run writes only when it ends.
    const turn = this.#threads.turn(threadOf(config));
    const failed = turn && (turn.unfinished.length > 0 || turn.attempt > 1);
    if (failed && !writes.some(({ channel }) => channel === INTERRUPT)) {
      endAhead(read);
    }
  }

  #endCutRun(config: RunnableConfig, { channel_values: values }: Checkpoint, { source }: CheckpointMetadata): void {
    const noted = this.#cutRuns.get(runOf(config) ?? {});
    const key = checkpointKey(namespaceOf(config), getCheckpointId(config));
    const cut = noted?.get(key);
    noted?.delete(key);
    if (cut && source === "input" && START in values) {
      const skipped = namespaceOf(config) ? undefined : (given(config, ENDED_BY_INPUT) as string);
      endInPlace(cut, values, values[START], skipped);
    }
  }

  #dumpChannel(name: string, value: unknown): Promise<(pieces: NewPieces) => Typed> {
    // LangGraph's own channels carry inputs, such as a send's or a subgraph's, which often hold the whole history.
    return this.#dump(value, (pieces, bytes) =>
      (name.startsWith("__") ? pieces.splitAtLists(bytes) : [bytes]).map((part) =>
        pieces.refer(part, INLINE_VALUE_BYTES),
      ),
    );
  }

  /** Serializes at once, since the run goes on and may change the value. */
  async #dump(value: unknown, refer: Refer): Promise<(pieces: NewPieces) => Typed> {
    const [type, bytes] = await this.serde.dumpsTyped(value instanceof Uint8Array ? new Uint8Array(value) : value);
    return (pieces) => ({ type, parts: refer(pieces, toBuffer(bytes)) });
  }

  #write<T>(config: RunnableConfig, dumping: Promise<T>, rows: (dumped: T) => MakeRows): Promise<ThreadStore> {
    const id = threadOf(config);
    const store = this.#threads.forWrite(id, config);
    const writing = dumping.then(async (dumped) => {
      await store.write(rows(dumped));
      this.#threads.touch(id, store);
      return store;
    });
    // A run that is aborted rejects without waiting for its writes.
    this.#threads.turn(id)?.endAfter(writing);
    return writing;
  }
}

function given(config: RunnableConfig, name: string): unknown {
  return fieldOf(config.configurable, name) ?? undefined;
}

function threadOf(config: RunnableConfig): string {
  const id = given(config, "thread_id");
  if (typeof id !== "string" && typeof id !== "number") {
    throw invalid('the config names no thread; pass { configurable: { thread_id: "..." } }');
  }
  return checkId("thread_id", String(id));
}

function namespaceOf(config: RunnableConfig): string {
  return (given(config, "checkpoint_ns") as string | undefined) ?? "";
}

/** The key of the checkpoint whose task has started a subgraph. */
function callerKey(namespace: string, { parents }: CheckpointMetadata): string | undefined {
  const outer = Object.entries(parents ?? {}).filter(([each]) => each !== namespace);
  const [nearest] = outer.sort(([a], [b]) => b.split("|").length - a.split("|").length || b.length - a.length);
  return nearest && checkpointKey(...nearest);
}

async function newestFirst(entries: AsyncIterable<Entry>): Promise<Entry[]> {
  const all: Entry[] = [];
  for await (const entry of entries) {
    all.push(entry);
  }
  return all.sort((a, b) => (a.id < b.id ? 1 : -1));
}
