import type { RunnableConfig } from "@langchain/core/runnables";

import { sharedClient } from "../adapters/shared-client.js";
import { enclosingTurn } from "../adapters/turns.js";
import type { Client } from "../client.js";
import { hasReason, ignoring } from "../errors.js";
import type { Value } from "../gen/aimon/session/v1/record_pb.js";
import type { ValueFilter } from "../types.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { runOf } from "./internals.js";
import type { Entry } from "./rows.js";
import { type Thread, ThreadCache, ThreadStore } from "./thread.js";

export interface ThreadOptions {
  /** The default calls the gateways in `SESSIOND_URL`, with the token in `SESSIOND_TOKEN`. */
  client?: Client;
  /** The agent of a session that a write outside a turn creates. The default is "langgraph". */
  agent?: string;
  /** The end user of such a session. */
  owner?: string;
  /** How long a write outside a turn waits for another holder to finish its turn. The default is 60 seconds. */
  waitMs?: number;
}

/** Finds the store for a call: that of its turn, or of the generation of the session in which its run began. */
export class Threads {
  readonly #cache = new ThreadCache();
  readonly #ofThread = new WeakMap<Thread, ThreadStore>();
  readonly #ofTurn = new WeakMap<object, ThreadStore>();
  readonly #ofRun = new WeakMap<object, Map<string, ThreadStore>>();

  constructor(private readonly options: ThreadOptions) {}

  private get client(): Client {
    return this.options.client ?? sharedClient();
  }

  all(): AsyncIterable<{ sessionId: string }> {
    return this.client.listRecords({ owner: this.options.owner });
  }

  turn(id: string): RunningTurn<unknown> | undefined {
    return enclosingTurn(id, this.options.client);
  }

  forWrite(id: string, config: RunnableConfig): ThreadStore {
    return (
      this.#inTurn(id) ??
      this.#inRun(id, config) ??
      this.#store(id, this.#cache.get(id) ?? this.#cache.at(id, undefined))
    );
  }

  /** Returns the store of the session as it is now. */
  async open(id: string): Promise<ThreadStore> {
    const inTurn = this.#inTurn(id);
    if (inTurn) {
      return inTurn;
    }
    const record = await this.client.getRecord(id).catch(ignoring("SESSION_NOT_FOUND"));
    return this.#store(id, this.#cache.at(id, record?.generation));
  }

  /** Reads a checkpoint. A run that begins with it writes to the same generation, or not at all. */
  async find(id: string, namespace: string, checkpointId: string, config: RunnableConfig): Promise<Found> {
    const store = this.#inTurn(id) ?? (namespace ? this.#inRun(id, config) : undefined);
    const found = store
      ? { store, entry: await store.entry(namespace, checkpointId) }
      : await this.#findAnew(id, namespace, checkpointId);
    const [run, { thread }] = [runOf(config), found.store];
    if (run && !store) {
      this.#ofRun.set(run, (this.#ofRun.get(run) ?? new Map<string, ThreadStore>()).set(id, found.store));
    }
    if (!namespace && !checkpointId && found.entry?.id !== thread.latest) {
      thread.pieces.distrust();
      thread.latest = found.entry?.id;
    }
    return found;
  }

  touch(id: string, { thread }: ThreadStore): void {
    this.#cache.touch(id, thread);
  }

  async delete(id: string): Promise<void> {
    const turn = this.turn(id);
    if (turn) {
      return this.#inTurn(id)!.clear((remove) => turn.putValues({}, { remove }));
    }
    await this.client.deleteRecord(id);
    this.#cache.drop(id);
  }

  async #findAnew(id: string, namespace: string, checkpointId: string): Promise<Found> {
    const known = this.#cache.get(id);
    const early = known?.latest ? this.#store(id, known) : undefined;
    const entry = await early?.entry(namespace, checkpointId);
    // A checkpoint that this generation is known to have proves that the session has not been deleted.
    const store = entry && entry.id === known!.latest ? early! : await this.open(id);
    if (store === early || store.thread.generation === undefined) {
      return { store, entry: store === early ? entry : undefined };
    }
    return { store, entry: await store.entry(namespace, checkpointId) };
  }

  #inRun(id: string, config: RunnableConfig): ThreadStore | undefined {
    const run = runOf(config);
    return run && this.#ofRun.get(run)?.get(id);
  }

  #inTurn(id: string): ThreadStore | undefined {
    const turn = this.turn(id);
    if (turn && !this.#ofTurn.has(turn)) {
      const thread = this.#cache.at(id, turn.record.generation);
      const list = (filter: ValueFilter): AsyncIterable<Value> => turn.listValues(filter);
      this.#ofTurn.set(turn, new ThreadStore(thread, list, (values) => turn.putValues(values)));
    }
    return turn && this.#ofTurn.get(turn);
  }

  #store(id: string, thread: Thread): ThreadStore {
    const { agent = "langgraph", owner, waitMs } = this.options;
    const put = async (values: Record<string, Uint8Array>): Promise<void> => {
      try {
        const write = { agent, owner, waitMs, values, ifGeneration: thread.generation };
        thread.generation = (await this.client.writeRecord(id, write)).generation;
      } catch (error) {
        if (hasReason(error, "SESSION_NOT_FOUND") && this.#cache.get(id) === thread) {
          this.#cache.drop(id);
        }
        throw error;
      }
    };
    if (!this.#ofThread.has(thread)) {
      this.#ofThread.set(thread, new ThreadStore(thread, (filter) => this.client.listValues(id, filter), put));
    }
    return this.#ofThread.get(thread)!;
  }
}

interface Found {
  store: ThreadStore;
  entry: Entry | undefined;
}
