// A session backend for the OpenAI Agents SDK. It needs only that package's types.

import type { AgentInputItem, Session as AgentsMemory } from "@openai/agents";

import { invalid } from "./check.js";
import { Client } from "./client.js";
import { hasReason } from "./errors.js";
import { currentTurn } from "./worker/current-turn.js";
import { RunningTurn } from "./worker/running-turn.js";
import { Worker } from "./worker/worker.js";

export interface SessiondSessionOptions {
  sessionId: string;
  /** The default calls the gateways in `SESSIOND_URL`, with the token in `SESSIOND_TOKEN`. */
  client?: Client;
  /** The agent that the session is bound to. The default is "openai-agents". */
  agent?: string;
  /** How long a write outside a turn waits for another holder to finish its turn. The default is 60 seconds. */
  waitMs?: number;
}

/** Where the items are kept, as JSON text. */
interface Items {
  /** Returns the last so many, or all for 0. */
  read(last: number): Promise<string[]> | string[];
  /** Drops up to so many from the end and adds others, in one step. */
  write(drop: number, messages: string[]): Promise<void> | void;
  pop(): Promise<string | undefined> | string | undefined;
}

/**
 * Keeps a run's items in a sessiond session, one message for each item.
 *
 * Inside a turn of that session, the items are the turn's history, and commit or are dropped with the turn.
 * Outside one, each write claims the session for a moment and is durable when it returns.
 */
export class SessiondSession implements AgentsMemory {
  readonly #sessionId: string;
  readonly #items: () => Items;

  constructor(source: RunningTurn<unknown> | SessiondSessionOptions) {
    this.#sessionId = source.sessionId;
    if (source instanceof RunningTurn) {
      this.#items = () => itemsOfTurn(source);
      return;
    }
    const { sessionId, client } = source;
    const stored = storedItems(source);
    this.#items = () => {
      // A claim of its own would wait for the very turn that it is part of.
      const turn = currentTurn.getStore();
      const joins = turn?.sessionId === sessionId && (!client || client.connection === turn.connection);
      return joins ? itemsOfTurn(turn) : stored;
    };
  }

  getSessionId(): Promise<string> {
    return Promise.resolve(this.#sessionId);
  }

  async getItems(limit?: number): Promise<AgentInputItem[]> {
    if (limit !== undefined && limit <= 0) {
      return [];
    }
    return (await this.#items().read(Math.min(limit ?? 0, 2 ** 31 - 1))).map(decode);
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    if (items.length > 0) {
      await this.#items().write(0, items.map(encode));
    }
  }

  async replaceHistoryWithCompaction(items: AgentInputItem[]): Promise<void> {
    await this.#items().write(Infinity, items.map(encode));
  }

  async popItem(): Promise<AgentInputItem | undefined> {
    const message = await this.#items().pop();
    return message === undefined ? undefined : decode(message);
  }

  /** Empties the transcript. The session stays, with its labels and totals; `Client.deleteRecord` erases it. */
  async clearSession(): Promise<void> {
    await this.#items().write(Infinity, []);
  }
}

function itemsOfTurn({ active, history }: RunningTurn<unknown>): Items {
  active.signal.throwIfAborted(); // or a run that outlives its handler would lose its items unawares
  const write = (drop: number, messages: string[]): void =>
    history.replace(Math.max(history.length - drop, 0), ...messages);
  return {
    read: (last) => history.messages(-last),
    write,
    pop() {
      const [last] = history.messages(-1);
      write(1, []);
      return last;
    },
  };
}

function storedItems({
  sessionId,
  client = new Client(),
  agent = "openai-agents",
  waitMs = 60_000,
}: SessiondSessionOptions): Items {
  const worker = new Worker(client, { agent });

  async function read(last: number): Promise<string[]> {
    try {
      return (await client.readTranscript(sessionId, { last })).map((entry) => entry.message);
    } catch (error) {
      if (hasReason(error, "SESSION_NOT_FOUND")) {
        return [];
      }
      throw error;
    }
  }

  async function holding<T>(job: (write: Items["write"]) => Promise<T> | T): Promise<T> {
    const live = await worker.open(sessionId).catch(async (error: unknown) => {
      if (!hasReason(error, "HELD")) {
        throw error;
      }
      await client.requestYield(sessionId); // or a worker would keep it while it is idle
      return worker.open(sessionId, { waitMs });
    });
    const write = (drop: number, messages: string[]): Promise<void> => {
      const edit = { keep: Math.max(live.record.messageCount - drop, 0), messages, truncates: drop > 0 };
      return live.replica.checkpoint(edit, "", live.lease.held.signal);
    };
    return live.work(async () => job(write)).finally(() => live.close());
  }

  return {
    read,
    write: (drop, messages) => holding((write) => write(drop, messages)),
    pop: () =>
      holding(async (write) => {
        const [last] = await read(1);
        await write(1, []);
        return last;
      }),
  };
}

function encode(item: AgentInputItem): string {
  return JSON.stringify(item, function (this: Record<string, unknown>, key, value: unknown) {
    // The runner turns bytes into text before it adds an item. JSON would turn them into something else.
    if (ArrayBuffer.isView(this[key]) || this[key] instanceof ArrayBuffer) {
      throw invalid(`the item's ${key} holds raw bytes; give them as base64 text`);
    }
    return value;
  });
}

function decode(message: string): AgentInputItem {
  return JSON.parse(message) as AgentInputItem;
}
