import { checkString } from "../check.js";
import { cancellation } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { wellFormed } from "../text.js";
import type { CallOptions } from "../types.js";
import { BudgetTracker, type ExecutionBudget, fromStored, toStored } from "./budget.js";
import type { Claim } from "./claim.js";
import { EventQueue } from "./event-queue.js";
import { Execution, type TaskFunc, type TaskSpec } from "./execution.js";
import type { Edit } from "./replica.js";
import { Serial, Stage } from "./stage.js";
import { TranscriptBuffer } from "./transcript-buffer.js";

const holder = HolderService.method;

/**
 * Runs one turn and returns its answer. Handlers of different sessions run concurrently.
 *
 * If it returns, the turn's changes to the history, state and system prompt commit, and the turn has succeeded, or is
 * suspended after `suspend`. If it throws, the changes since the last checkpoint are dropped and the turn has failed,
 * with the reason of a `SessiondError` and otherwise `ERROR`. What a turn spent counts in both cases.
 *
 * Once `turn.signal` is aborted, the signal's reason decides the outcome instead:
 *
 * - `INTERRUPTED`: the turn is interrupted. Return the partial answer to commit the changes so far, or throw to drop them.
 * - `SHUTDOWN`: nothing commits. A queued turn is run again if it has an attempt left, and else ends as `HOLDER_LOST`.
 * - `LEASE_LOST`, `LEASE_UNCONFIRMED`: nothing commits. The turn is run again if it has an attempt left. A handler that
 *   has not read `turn.signal` is spared the second, and commits after the outage unless the session has been taken.
 */
export type Handler<Runtime = undefined> = (turn: RunningTurn<Runtime>) => string | void | Promise<string | void>;

export const TURN_OVER = cancellation("TURN_NOT_RUNNING", "the turn's handler has returned");

/**
 * What a {@link Handler} works with. The methods that reach sessiond retry for as long as the claim lasts, and fail
 * with `TURN_NOT_RUNNING` once the handler has returned.
 */
export class RunningTurn<Runtime = undefined> {
  readonly sessionId: string;
  readonly id: string;
  readonly input: string;
  /** Counts the starts of this turn, from 1. The history holds what earlier attempts checkpointed. */
  readonly attempt: number;
  /** The id of the suspended turn that this one answers, or "". */
  readonly resumes: string;
  /** Nothing is added to it for you, not even the input. */
  readonly history: TranscriptBuffer;
  /** Tracks this turn against the session's override, or else the worker's default. */
  readonly budget: BudgetTracker;
  /** The agent's own text for this session. A change is stored with the next checkpoint or the commit. */
  state: string;
  /** A change is stored with the next checkpoint or the commit. */
  systemPrompt: string;

  /** @internal Until the handler returns. */
  readonly active: Stage;
  /** @internal */
  readonly events: EventQueue;
  /** @internal */
  suspended = false;

  readonly #labels: Turn["labels"];
  readonly #running: Stage;
  /** One record write at a time, since each names the version of the last. */
  readonly #writing = new Serial();
  #watched = false;

  /** @internal */
  constructor(
    turn: Turn,
    /** @internal */ readonly claim: Claim,
    messages: readonly string[],
    /** What the worker's `newRuntime` made. It is borrowed: do not close it. */
    readonly runtime: Runtime,
  ) {
    const { state, systemPrompt, budgetOverride } = claim.replica.record;
    this.sessionId = claim.sessionId;
    this.id = turn.turnId;
    this.input = turn.input;
    this.attempt = turn.attempt;
    this.resumes = turn.resumes;
    this.history = new TranscriptBuffer(messages);
    this.budget = new BudgetTracker(budgetOverride ? fromStored(budgetOverride) : claim.host.settings.budget);
    this.state = state;
    this.systemPrompt = systemPrompt;
    this.active = new Stage(claim.held.signal);
    this.events = new EventQueue(claim, this.id);
    this.#labels = turn.labels;
    this.#running = claim.turn!.running;
  }

  /** Aborted when the turn has to stop. Pass it to every model and tool call. */
  get signal(): AbortSignal {
    // An outage stops only a handler that can notice. Another's result is whole, and is kept.
    if (!this.#watched && !this.#running.ended) {
      this.#watched = true;
      const { confirmed } = this.claim.lease;
      confirmed.onEnd(() => this.claim.end(confirmed.cause), this.#running);
    }
    return this.#running.signal;
  }

  /**
   * A copy of the session's record as last stored, with its totals and count of compaction failures.
   * Each label has the value that it had when this turn was submitted.
   */
  get record(): SessionRecord {
    return this.claim.replica.copyRecord(this.#labels);
  }

  /**
   * Makes the turn end as suspended when the handler returns. It then waits, holding no worker, for a submission that
   * `resumes` it. Ask the question in the answer, and keep what the next turn needs in {@link state}.
   */
  suspend(): void {
    this.suspended = true;
  }

  /**
   * Sends readers an event: text of up to 4 MiB. Events go out in order and in batches, all before the turn's result.
   * It waits only while several megabytes are unsent. If sessiond refuses a batch, later calls reject with that error
   * and the turn fails with it, so that no reader misses events unawares. But if sessiond has lost earlier events, the
   * worker logs a warning, drops the rest and commits as usual.
   *
   * If the text ends with the first half of a surrogate pair, that half goes out with the next event.
   */
  async emit(event: string): Promise<void> {
    this.active.signal.throwIfAborted();
    await this.events.emit(event);
  }

  /**
   * Stores the changes to the history, state and system prompt now. They then stay, whatever becomes of the turn.
   * If the call is given up, they may or may not be stored. Either way a later checkpoint or commit stores each once.
   */
  checkpoint(options: CallOptions = {}): Promise<void> {
    const { history, claim } = this;
    return this.#write(options, async (signal) => {
      const edit = this.#pending();
      if (edit) {
        history.unchanged = history.length; // The turn may go on changing it during the write.
        await claim.replica.checkpoint(edit, this.id, signal).catch((error: unknown) => {
          history.unchanged = Math.min(history.unchanged, edit.keep);
          throw error;
        });
      }
    });
  }

  /** Counts a failed compaction, at once and durably, and returns how many there have been since the last reset. */
  async incrementCompactionFailures(options: CallOptions = {}): Promise<number> {
    const write = (signal: AbortSignal): Promise<SessionRecord> =>
      this.claim.replica.write(holder.incrementCompactionFailures, {}, signal);
    return (await this.#write(options, write)).compactionFailureCount;
  }

  /** Sets that count to zero, at once and durably. */
  async resetCompactionFailures(options: CallOptions = {}): Promise<void> {
    await this.#write(options, (signal) => this.claim.replica.write(holder.resetCompactionFailures, {}, signal));
  }

  /**
   * Stores the budget of the session's later turns, on any worker, at once and durably. Undefined restores the
   * worker's default; an empty budget is unlimited. To change one limit, start from `turn.budget.budget`.
   */
  async setBudgetOverride(budget: ExecutionBudget | undefined, options: CallOptions = {}): Promise<void> {
    const fields = { totals: this.claim.replica.record.totals ?? {}, budgetOverride: budget && toStored(budget) };
    await this.#write(options, (signal) => this.claim.replica.write(holder.setTotalsAndBudgetOverride, fields, signal));
  }

  /**
   * Registers a background task, runs it in this process and sends its heartbeats. The task outlives the turn and the
   * live session, though not the worker.
   */
  async startTask(spec: TaskSpec, run: TaskFunc<Runtime>): Promise<Execution<Runtime>> {
    this.active.signal.throwIfAborted();
    return new Execution(this.claim.host, this.sessionId, this.budget, this.runtime).start(spec, run);
  }

  /** @internal Cancels and awaits any write that the handler left behind, and returns what is left to commit. */
  finish(): Promise<Edit | undefined> {
    this.active.end(TURN_OVER);
    return this.#writing.run(() => this.#pending());
  }

  #pending(): Edit | undefined {
    checkString("state", this.state);
    checkString("systemPrompt", this.systemPrompt);
    const [keep, state, systemPrompt] = [this.history.unchanged, wellFormed(this.state), wellFormed(this.systemPrompt)];
    return this.claim.replica.trim({ keep, messages: this.history.messages(keep), state, systemPrompt });
  }

  #write<T>({ signal }: CallOptions, write: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#writing.run(async () => {
      const writing = new Stage(this.active.signal, signal);
      writing.signal.throwIfAborted();
      return write(writing.signal).finally(() => writing.end());
    });
  }
}
