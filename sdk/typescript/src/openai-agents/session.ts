import { Code } from "@connectrpc/connect";
import {
  type AgentInputItem,
  OpenAIResponsesCompactionSession,
  type RunContext,
  type RunContextAwareSession,
  type Session,
  type SessionHistoryRewriteArgs,
  type SessionHistoryRewriteAwareSession,
  type SessionHistoryTransactionArgs,
  type SessionHistoryTransactionAwareSession,
} from "@openai/agents";

import { sharedClient } from "../adapters/shared-client.js";
import { enclosingTurn } from "../adapters/turns.js";
import type { Client } from "../client.js";
import { SessiondError } from "../errors.js";
import { RunningTurn } from "../worker/running-turn.js";
import { DirectItems } from "./direct-items.js";
import type { Draft } from "./draft.js";
import { type Compaction, currentCompaction, interceptCompactions, interceptRuns } from "./intercept.js";
import { underlyingOf } from "./internals.js";
import { type Items, decode, encode, listedIn } from "./items.js";
import { MAX_KEYS, clearing, compacting, mutating, transacting } from "./plans.js";
import { RunItems } from "./run-items.js";
import { currentRun, runWithSession } from "./session-run.js";
import { Store } from "./store.js";
import { TurnItems } from "./turn-items.js";

export interface SessiondSessionOptions {
  sessionId: string;
  /** The default calls the gateways in `SESSIOND_URL`, with the token in `SESSIOND_TOKEN`. */
  client?: Client;
  /** The agent of a session that a write outside a turn creates. The default is "openai-agents". */
  agent?: string;
  /** The end user of a session that a write outside a turn creates. */
  owner?: string;
  /** How long a write outside a turn waits for another holder to finish its turn. The default is 60 seconds. */
  waitMs?: number;
}

/**
 * Keeps a run's items in a sessiond session, one message for each item.
 *
 * Inside a turn of that session, the items are the turn's history. A run checkpoints them as it goes, and stops with
 * the turn. Outside one, each write is atomic, and durable when it returns. If the session is deleted during a run,
 * that run's writes fail with `SESSION_NOT_FOUND`, and the next run starts afresh.
 */
export class SessiondSession
  implements RunContextAwareSession, SessionHistoryRewriteAwareSession, SessionHistoryTransactionAwareSession
{
  /** Makes the runner pass its context, which tells its calls from the program's. */
  readonly acceptsRunContext = true;
  readonly #sessionId: string;
  /** The turn that a call is part of, if any. */
  readonly #turn: () => RunningTurn<unknown> | undefined;
  readonly #stored: ((run?: object, resumed?: boolean) => Items) | undefined;
  /** The messages that an `OpenAIResponsesCompactionSession` knows of, and so its summary stands for. */
  #compactable: string[] | undefined;

  static {
    interceptCompactions();
    interceptRuns((call, next) => {
      const session = findSession(call.options.session);
      if (!session) {
        return currentRun.getStore() ? currentRun.run(undefined, next, call) : next(call);
      }
      const turn = session.#turn();
      return runWithSession(call, next, session, turn && TurnItems.of(turn));
    });
  }

  constructor(source: RunningTurn<unknown> | SessiondSessionOptions) {
    this.#sessionId = source.sessionId;
    if (source instanceof RunningTurn) {
      this.#turn = () => source;
      return;
    }
    const { sessionId, client } = source;
    this.#stored = storedItems(source);
    this.#turn = () => enclosingTurn(sessionId, client);
  }

  getSessionId(): Promise<string> {
    return Promise.resolve(this.#sessionId);
  }

  async getItems(limit?: number, context?: RunContext): Promise<AgentInputItem[]> {
    if (limit !== undefined && limit <= 0) {
      return [];
    }
    const messages = await this.#items(context).read(Math.min(Math.ceil(limit ?? 0), 2 ** 31 - 1));
    const compaction = currentCompaction.getStore();
    if (compaction?.stage === "new") {
      compaction.stage = "read";
      this.#compactable = compaction.automatic ? messages : (this.#compactable ?? messages);
    }
    return messages.map(decode);
  }

  async addItems(items: AgentInputItem[], context?: RunContext): Promise<void> {
    const compaction = currentCompaction.getStore();
    if (compaction?.stage === "cleared" || compaction?.stage === "over") {
      return this.#compact(compaction, items);
    }
    if (items.length > 0) {
      const draft = this.#draft(context);
      const messages = (draft?.runnerAdds(items) ?? items).map(encode);
      await this.#items(context).add(messages);
      this.#compactable = this.#compactable?.concat(messages);
      await draft?.runnerWrote();
    }
  }

  /** The first item is the summary. The items that it replaces stay readable in `View.ALL`. */
  async replaceHistoryWithCompaction(items: AgentInputItem[], context?: RunContext): Promise<void> {
    const [summary, ...later] = items.map(encode);
    if (summary === undefined) {
      return this.clearSession(context);
    }
    const draft = this.#draft(context);
    if (draft) {
      await this.#items(context).add(draft.runnerCompacts());
    }
    await this.#items(context).compact(summary, later);
    await draft?.runnerWrote();
  }

  /** Changes the calls in place, all or none. */
  async applyHistoryMutations({ mutations }: SessionHistoryRewriteArgs): Promise<void> {
    if (mutations.length > 0) {
      await this.#items().change(mutating(structuredClone(mutations)));
    }
  }

  /** Stores the change together with its `operationId`, so that a repeat from any process changes nothing. */
  async applyHistoryTransaction(args: SessionHistoryTransactionArgs, context?: RunContext): Promise<void> {
    const plan = transacting(args);
    const { transaction } = args;
    const draft = this.#draft(context);
    draft?.runnerAdds(transaction.type === "append_items" ? transaction.items : transaction.replacement);
    await this.#items(context).change(plan);
    await draft?.runnerWrote();
  }

  /** A summary's first item stays, since its originals would go with it. */
  async popItem(context?: RunContext): Promise<AgentInputItem | undefined> {
    let last: string | undefined;
    this.#compactable = undefined;
    await this.#items(context).change(async (found) => {
      const { count, summaryCount } = found;
      const isSummary = count === summaryCount;
      const items = isSummary && count <= 1 ? [] : await found.read(isSummary ? 0 : 1);
      last = items.pop();
      if (last === undefined) {
        return undefined;
      }
      return isSummary ? { compaction: { throughSeq: count, messages: items } } : { keep: count - 1 };
    });
    return last === undefined ? undefined : decode(last);
  }

  /** Erases every item, also those that were compacted. `Client.deleteRecord` erases the rest of the session. */
  async clearSession(context?: RunContext): Promise<void> {
    const compaction = currentCompaction.getStore();
    if (compaction) {
      // The wrapper adds its summary next, and the two make one compaction.
      compaction.stage = compaction.stage === "over" ? "over" : "cleared";
      return;
    }
    this.#compactable = undefined;
    for (let more = true; more;) {
      await this.#items(context).change(async (found) => {
        const edit = await clearing(found);
        more = edit?.remove?.length === MAX_KEYS && !this.#turn();
        return edit;
      });
    }
  }

  async #compact(compaction: Compaction, output: AgentInputItem[]): Promise<void> {
    if (compaction.stage === "over") {
      return; // The wrapper puts the old items back after a failure, but they were never gone.
    }
    compaction.stage = "over";
    const [summary, covered] = [output.map(encode), this.#compactable ?? []];
    this.#compactable = undefined;
    let isStale = false;
    await this.#items().change(async (found) => {
      isStale = listedIn(covered, await found.read(0)).includes(false);
      return isStale ? undefined : compacting(summary, [], covered)(found);
    });
    // A run has its answer, and the next one compacts again.
    if (isStale && !compaction.automatic) {
      const message = "the items that the summary stands for have been changed or deleted: nothing was stored";
      throw new SessiondError("VERSION_MISMATCH", message, { code: Code.Aborted });
    }
    this.#compactable = summary;
  }

  #items(context?: RunContext): Items {
    const turn = this.#turn();
    if (turn) {
      return TurnItems.of(turn);
    }
    const run = currentRun.getStore();
    return run?.session === this
      ? this.#stored!(run, run.resumed)
      : this.#stored!(context, Boolean(context?.usage.requests));
  }

  /** The draft of the run whose runner is calling. A wrapper does not pass the context on. */
  #draft(context?: RunContext): Draft | undefined {
    const run = currentRun.getStore();
    return run?.session === this && (context || run.wrapped) ? run.draft : undefined;
  }
}

/** Returns the `SessiondSession` that a session is, or that it compacts. */
export function findSession(session: Session | undefined): SessiondSession | undefined {
  const inner = session instanceof OpenAIResponsesCompactionSession ? underlyingOf(session) : session;
  return inner instanceof SessiondSession ? inner : undefined;
}

function storedItems({
  sessionId,
  client = sharedClient(),
  agent = "openai-agents",
  owner,
  waitMs = 60_000,
}: SessiondSessionOptions): (run?: object, resumed?: boolean) => Items {
  const store = new Store(client, sessionId, { agent, owner, waitMs });
  const direct = new DirectItems(store);
  const runs = new WeakMap<object, RunItems>();
  return (run, resumed = false) => {
    if (!run) {
      return direct;
    }
    const items = runs.get(run) ?? new RunItems(store, direct, resumed);
    runs.set(run, items);
    return items;
  };
}
