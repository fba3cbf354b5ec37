// A session backend for the OpenAI Agents SDK. It needs only that package's types.

import type { AgentInputItem, RunContext, RunContextAwareSession } from "@openai/agents";

import { Client } from "./client.js";
import { DirectItems } from "./openai-agents/direct-items.js";
import { type Items, decode, encode } from "./openai-agents/items.js";
import { RunItems } from "./openai-agents/run-items.js";
import { Store } from "./openai-agents/store.js";
import { currentTurn } from "./worker/current-turn.js";
import { RunningTurn } from "./worker/running-turn.js";

export interface SessiondSessionOptions {
  sessionId: string;
  /** The default calls the gateways in `SESSIOND_URL`, with the token in `SESSIOND_TOKEN`. */
  client?: Client;
  /** The agent that the session is bound to. The default is "openai-agents". */
  agent?: string;
  /** The end user of a session that a write outside a turn creates. */
  owner?: string;
  /** How long a write outside a turn waits for another holder to finish its turn. The default is 60 seconds. */
  waitMs?: number;
}

/**
 * Keeps a run's items in a sessiond session, one message for each item.
 *
 * Inside a turn of that session, the items are the turn's history, and commit or are dropped with the turn.
 * Outside one, each write claims the session for a moment and is durable when it returns. If the session is deleted
 * during a run, that run's writes fail with `SESSION_NOT_FOUND`, and the next run starts afresh.
 */
export class SessiondSession implements RunContextAwareSession {
  /** Makes the runner pass each call its run's context, which tells apart the runs that share this object. */
  readonly acceptsRunContext = true;
  readonly #sessionId: string;
  readonly #items: (run?: RunContext) => Items;

  constructor(source: RunningTurn<unknown> | SessiondSessionOptions) {
    this.#sessionId = source.sessionId;
    if (source instanceof RunningTurn) {
      this.#items = () => itemsOfTurn(source);
      return;
    }
    const { sessionId, client } = source;
    const stored = storedItems(source);
    this.#items = (run) => {
      // A claim of its own would wait for the very turn that it is part of.
      const turn = currentTurn.getStore();
      const inTurn = turn instanceof RunningTurn && turn.sessionId === sessionId;
      return inTurn && (!client || client.connection === turn.claim.host.connection) ? itemsOfTurn(turn) : stored(run);
    };
  }

  getSessionId(): Promise<string> {
    return Promise.resolve(this.#sessionId);
  }

  async getItems(limit?: number, run?: RunContext): Promise<AgentInputItem[]> {
    if (limit !== undefined && limit <= 0) {
      return [];
    }
    return (await this.#items(run).read(Math.min(limit ?? 0, 2 ** 31 - 1))).map(decode);
  }

  async addItems(items: AgentInputItem[], run?: RunContext): Promise<void> {
    if (items.length > 0) {
      await this.#items(run).add(items.map(encode));
    }
  }

  /** The first item is the summary. The items that it replaces stay readable in `View.ALL`. */
  async replaceHistoryWithCompaction(items: AgentInputItem[], run?: RunContext): Promise<void> {
    const [summary, ...later] = items.map(encode);
    await (summary === undefined ? this.#items(run).clear() : this.#items(run).compact(summary, later));
  }

  /** A summary stays, since its originals would go with it. */
  async popItem(run?: RunContext): Promise<AgentInputItem | undefined> {
    const message = await this.#items(run).pop();
    return message === undefined ? undefined : decode(message);
  }

  /** Erases every item, also those that were compacted. `Client.deleteRecord` erases the rest of the session. */
  async clearSession(run?: RunContext): Promise<void> {
    await this.#items(run).clear();
  }
}

function itemsOfTurn({ active, history }: RunningTurn<unknown>): Items {
  active.signal.throwIfAborted(); // or a run that outlives its handler would lose its items unawares
  return {
    read: (last) => history.messages(-last),
    add: (messages) => history.append(...messages),
    compact(summary, later) {
      if (history.length === 0) {
        history.append(summary);
      } else {
        history.compact(history.length, [summary]);
      }
      history.append(...later);
    },
    pop() {
      if (history.length === history.summaryCount) {
        return undefined;
      }
      const [last] = history.messages(-1);
      history.truncate(history.length - 1);
      return last;
    },
    clear: () => history.truncate(0),
  };
}

function storedItems({
  sessionId,
  client = new Client(),
  agent = "openai-agents",
  owner,
  waitMs = 60_000,
}: SessiondSessionOptions): (run?: RunContext) => Items {
  const store = new Store(client, sessionId, agent, owner, waitMs);
  const direct = new DirectItems(store);
  const runs = new WeakMap<RunContext, RunItems>();
  return (run) => {
    if (!run) {
      return direct;
    }
    const items = runs.get(run) ?? new RunItems(store, direct, run.usage.requests > 0);
    runs.set(run, items);
    return items;
  };
}
