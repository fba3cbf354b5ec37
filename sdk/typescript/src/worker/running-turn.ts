import { checkString } from "../check.js";
import type { Connection } from "../connection.js";
import { type SessiondError, cancellation } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import type { CallOptions } from "../types.js";
import { BudgetTracker, type ExecutionBudget, fromStored, toStored } from "./budget.js";
import { Draft } from "./draft.js";
import { Emitter } from "./emitter.js";
import { Execution, type TaskFunc, type TaskSpec } from "./execution.js";
import type { Lease } from "./lease.js";
import type { Edit, RecordWrite, Replica } from "./replica.js";
import { Serial, Stage } from "./stage.js";
import type { TranscriptBuffer } from "./transcript-buffer.js";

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
 * - `LEASE_LOST`, `LEASE_UNCONFIRMED`: nothing commits. The turn is run again if it has an attempt left.
 */
export type Handler<Runtime = undefined> = (turn: RunningTurn<Runtime>) => string | void | Promise<string | void>;

export function turnOver(): SessiondError {
  return cancellation("TURN_NOT_RUNNING", "the turn's handler has returned");
}

/**
 * What a {@link Handler} works with. The methods that reach sessiond retry for as long as the lease lives, and fail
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
  /** Aborted when the turn has to stop. Pass it to every model and tool call. */
  readonly signal: AbortSignal;
  /** Nothing is added to it for you, not even the input. */
  readonly history: TranscriptBuffer;
  /** Tracks this turn against the session's override, or else the worker's default. */
  readonly budget: BudgetTracker;
  /** What the worker's `newRuntime` made. It is borrowed: do not close it. */
  readonly runtime: Runtime;

  /**
   * Until the handler returns.
   * @internal
   */
  readonly active: Stage;
  /** @internal */
  readonly connection: Connection;
  /** @internal */
  suspended = false;

  readonly #turn: Turn;
  readonly #lease: Lease;
  readonly #replica: Replica;
  readonly #draft: Draft;
  readonly #events: Emitter;
  /** One record write at a time, since each names the version of the last. */
  readonly #writing = new Serial();

  /** @internal */
  constructor(
    turn: Turn,
    lease: Lease,
    replica: Replica,
    messages: readonly string[],
    runtime: Runtime,
    signal: AbortSignal,
  ) {
    const { record } = replica;
    this.sessionId = lease.sessionId;
    this.id = turn.turnId;
    this.input = turn.input;
    this.attempt = turn.attempt;
    this.resumes = turn.resumes;
    this.signal = signal;
    this.budget = new BudgetTracker(
      record.budgetOverride ? fromStored(record.budgetOverride) : lease.host.settings.budget,
    );
    this.runtime = runtime;
    this.active = new Stage(lease.held.signal);
    this.connection = lease.host.connection;
    this.#turn = turn;
    this.#lease = lease;
    this.#replica = replica;
    this.#draft = new Draft(messages, record);
    this.history = this.#draft.history;
    this.#events = new Emitter((seq, events) => lease.call(holder.emit, { turnId: this.id, seq, events }));
  }

  /**
   * A copy of the session's record as last stored, with its totals and count of compaction failures.
   * Each label has the value that it had when this turn was submitted.
   */
  get record(): SessionRecord {
    return this.#replica.recordFor(this.#turn);
  }

  /** The agent's own text for this session. A change is stored with the next checkpoint or the commit. */
  get state(): string {
    return this.#draft.state;
  }

  set state(state: string) {
    checkString("state", state);
    this.#draft.state = state;
  }

  /** A change is stored with the next checkpoint or the commit. */
  get systemPrompt(): string {
    return this.#draft.systemPrompt;
  }

  set systemPrompt(prompt: string) {
    checkString("systemPrompt", prompt);
    this.#draft.systemPrompt = prompt;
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
   * and the turn fails with it, so that no reader misses events unawares.
   *
   * If the text ends with the first half of a surrogate pair, that half goes out with the next event.
   */
  async emit(event: string): Promise<void> {
    this.active.signal.throwIfAborted();
    await this.#events.emit(event);
  }

  /**
   * Stores the changes to the history, state and system prompt now. They then stay, whatever becomes of the turn.
   * If the call is given up, they may or may not be stored. Either way a later checkpoint or commit stores each once.
   */
  checkpoint(options: CallOptions = {}): Promise<void> {
    return this.#write(options, (signal) =>
      this.#draft.save((edit) => this.#replica.checkpoint(edit, this.id, signal)),
    );
  }

  /** Counts a failed compaction, at once and durably, and returns how many there have been since the last reset. */
  async incrementCompactionFailures(options: CallOptions = {}): Promise<number> {
    const record = await this.#writeSideField(
      options,
      (signal) => (condition) => this.#lease.call(holder.incrementCompactionFailures, condition, { signal }),
    );
    return record.compactionFailureCount;
  }

  /** Sets that count to zero, at once and durably. */
  async resetCompactionFailures(options: CallOptions = {}): Promise<void> {
    await this.#writeSideField(
      options,
      (signal) => (condition) => this.#lease.call(holder.resetCompactionFailures, condition, { signal }),
    );
  }

  /**
   * Stores the budget of the session's later turns, on any worker, at once and durably. Undefined restores the
   * worker's default; an empty budget is unlimited. To change one limit, start from `turn.budget.budget`.
   */
  async setBudgetOverride(budget: ExecutionBudget | undefined, options: CallOptions = {}): Promise<void> {
    const budgetOverride = budget && toStored(budget);
    await this.#writeSideField(
      options,
      (signal) =>
        (condition, { totals = {} }) =>
          this.#lease.call(holder.setTotalsAndBudgetOverride, { ...condition, totals, budgetOverride }, { signal }),
    );
  }

  /**
   * Registers a background task, runs it in this process and sends its heartbeats. The task outlives the turn and the
   * live session, though not the worker.
   */
  async startTask(spec: TaskSpec, run: TaskFunc<Runtime>): Promise<Execution<Runtime>> {
    this.active.signal.throwIfAborted();
    return new Execution(this.#lease.host, this.sessionId, this.budget, this.runtime).start(spec, run);
  }

  /**
   * Cancels and awaits any write that the handler left behind, and returns what is then left to commit.
   * @internal
   */
  async finish(): Promise<Edit | undefined> {
    this.active.end(turnOver());
    await this.#writing.idle();
    return this.#draft.pending();
  }

  /** @internal */
  flushEvents(): Promise<void> {
    return this.#events.flush();
  }

  #writeSideField(options: CallOptions, sender: (signal: AbortSignal) => RecordWrite): Promise<SessionRecord> {
    return this.#write(options, (signal) => this.#replica.write(sender(signal), signal));
  }

  #write<T>({ signal }: CallOptions, write: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#writing.run(async () => {
      const writing = new Stage(this.active.signal, signal);
      try {
        writing.signal.throwIfAborted();
        return await write(writing.signal);
      } finally {
        writing.end();
      }
    });
  }
}
