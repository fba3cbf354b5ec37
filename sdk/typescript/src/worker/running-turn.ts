import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";

import { checkString, invalid, toTimeout } from "../check.js";
import type { CallSettings } from "../connection.js";
import { cancellation } from "../errors.js";
import { getFile, putFile } from "../files.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import {
  type File as FileInfo,
  RecordService,
  type SessionRecord,
  type Value,
} from "../gen/aimon/session/v1/record_pb.js";
import type { Step, Turn, UnfinishedTurn, Wait } from "../gen/aimon/session/v1/turn_pb.js";
import { listFiles, listValues } from "../listing.js";
import { wellFormed } from "../text.js";
import type { CallOptions, FileBody, FileContent, GetFileOptions, PutFileOptions, ValueFilter } from "../types.js";
import { BudgetTracker, type ExecutionBudget, fromStored, toStored } from "./budget.js";
import type { Claim } from "./claim.js";
import { EventQueue } from "./event-queue.js";
import { Execution, type TaskFunc, type TaskSpec } from "./execution.js";
import { Journal } from "./journal.js";
import { handleRejections, markHandled } from "./rejections.js";
import type { Edit } from "./replica.js";
import { Serial } from "../serial.js";
import { Stage } from "./stage.js";
import { Steering } from "./steering.js";
import type { AskOptions, StepContext, StepOptions, Stored, SubAgentOptions } from "./step-types.js";
import { StoredMessages, type WriteKind } from "./stored-messages.js";
import { TranscriptBuffer } from "./transcript-buffer.js";
import { UsageReports } from "./usage.js";
import { PendingValues, type ValueChanges } from "./values.js";
import { Waits, timedOut } from "./waits.js";

const holder = HolderService.method;
const records = RecordService.method;

export const TURN_OVER = cancellation("TURN_NOT_RUNNING", "the turn's handler has returned");

/**
 * What a `Handler` works with. The methods that reach sessiond retry for as long as the claim lasts, and fail
 * with `TURN_NOT_RUNNING` once the handler has returned.
 */
export class RunningTurn<Runtime = undefined> {
  readonly sessionId: string;
  /** The session's end user, or "". */
  readonly owner: string;
  readonly id: string;
  /** For a durable handler, that of the first turn of the chain. */
  readonly input: string;
  /** Counts the starts of this turn, from 1. Unless the handler is durable, the history holds earlier checkpoints. */
  readonly attempt: number;
  /** The id of the suspended turn that this one answers, or "". */
  readonly resumes: string;
  /**
   * The turns that have failed or been stopped since the last that succeeded, oldest first, with their input, what they
   * emitted and their steps, whose results are JSON text. Tell the model of them, since the history may not.
   */
  readonly unfinished: readonly UnfinishedTurn[];
  /** Nothing is added to it for you, not even the input. */
  readonly history: TranscriptBuffer;
  /** Tracks this turn against the session's override, or else the worker's default. */
  readonly budget: BudgetTracker;
  /** The agent's own text for this session. A change is stored with the next checkpoint or the commit. */
  state: string;
  /** A change is stored with the next checkpoint or the commit. */
  systemPrompt: string;

  /** @internal The id of the chain's first turn. */
  readonly chainId: string;
  /** @internal Until the handler returns. */
  readonly active: Stage;
  /** @internal */
  readonly events: EventQueue;
  /** @internal */
  readonly reports: UsageReports;
  /** @internal */
  readonly journal: Journal;
  /** @internal */
  readonly waits: Waits;
  /** @internal */
  readonly steering: Steering;
  /** @internal */
  suspended = false;

  readonly #durable: boolean;
  readonly #stored: StoredMessages;
  readonly #values: PendingValues;
  readonly #labels: Turn["labels"];
  readonly #running: Stage;
  /** One record write at a time, since each names the version of the last. */
  readonly #writing = new Serial();
  readonly #leftBehind = new Set<Promise<unknown>>();
  #watched = false;

  /** @internal */
  constructor(
    turn: Turn,
    /** @internal */ readonly claim: Claim,
    { messages, steps, durable }: { messages: readonly string[]; steps: Step[]; durable: boolean },
    /** What the worker's `newRuntime` made. It is borrowed: do not close it. */
    readonly runtime: Runtime,
  ) {
    const { owner, state, systemPrompt, budgetOverride, summaryCount } = claim.replica.record;
    const base = turn.base?.messageCount ?? messages.length;
    this.sessionId = claim.sessionId;
    this.owner = owner;
    this.id = turn.turnId;
    this.input = turn.input;
    this.attempt = turn.attempt;
    this.resumes = turn.resumes;
    this.unfinished = turn.unfinished;
    this.history = new TranscriptBuffer(messages, base, summaryCount);
    this.#values = new PendingValues((filter) => listValues(claim.host, this.sessionId, this.#whileActive(filter)));
    this.budget = new BudgetTracker(budgetOverride ? fromStored(budgetOverride) : claim.host.settings.budget);
    this.state = turn.base?.state ?? state;
    this.systemPrompt = turn.base?.systemPrompt ?? systemPrompt;
    this.active = new Stage(claim.held.signal);
    this.events = new EventQueue(claim, this.id);
    this.#labels = turn.labels;
    this.#running = claim.turn!.running;
    this.chainId = turn.chainId || turn.turnId;
    this.#durable = durable;
    this.#stored = new StoredMessages(durable ? base : undefined, messages);
    this.reports = new UsageReports(this.budget, steps);
    this.journal = new Journal(claim, steps, this.reports);
    this.waits = new Waits(this.journal, this.#running, durable, () => this.#unwind());
    this.steering = new Steering(claim, this.id, this.journal);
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

  /** Reads the session's title anew. That of {@link record} may lack a rename since this worker's last turn. */
  async getTitle(options: CallOptions = {}): Promise<string> {
    const { sessionId, claim } = this;
    return (await claim.host.call(records.getRecord, { sessionId }, this.#whileActive(options))).record!.title;
  }

  /** Renames the session at once, whatever becomes of the turn. */
  setTitle(title: string, options: CallOptions = {}): Promise<void> {
    const { sessionId, claim } = this;
    return this.#write(options, async (signal) => {
      checkString("title", title);
      const request = { sessionId, title: wellFormed(title) };
      await claim.host.call(records.updateRecord, request, { signal, windowMs: Infinity });
      claim.replica.record.title = request.title;
    });
  }

  /**
   * Puts a summary in place of the history's first `throughSeq` messages, which stay readable in `View.ALL`.
   * No later change in this turn erases them, unless the turn leaves the history empty.
   *
   * The history changes at once, and the commit stores that. Checkpoints store only the originals, so a turn that dies
   * leaves the history uncompacted. For a durable handler it is the commit with which the chain succeeds: make the
   * summary in a step and compact outside it, so that each run does.
   */
  compact(throughSeq: number, messages: string[]): void {
    this.active.signal.throwIfAborted();
    this.history.compact(throughSeq, messages);
  }

  /**
   * Keeps up to 4 MiB under a key of 1 to 1,024 bytes. It is stored with the commit, which takes 1,000 keys.
   * For a durable handler it is the commit with which the chain succeeds, so each run reads the same values.
   * It throws inside a step, which a later run does not call: return the value from the step, and then set it.
   */
  setValue(key: string, value: Uint8Array): void {
    this.active.signal.throwIfAborted();
    this.journal.refuseInStep("set or remove a value");
    this.#values.set(key, value);
  }

  /** Removes a key, as {@link setValue} stores one. One that does not exist is no error. */
  removeValue(key: string): void {
    this.active.signal.throwIfAborted();
    this.journal.refuseInStep("set or remove a value");
    this.#values.remove(key);
  }

  /**
   * Stores and removes values at once, all or none. They then stay, whatever becomes of the turn.
   * They take the place of what the turn has set for those keys. Inside a step such a key is refused.
   */
  putValues(values: Record<string, Uint8Array>, options: CallOptions & { remove?: string[] } = {}): Promise<void> {
    return this.#values.put(values, options.remove ?? [], ({ values, removeValues: remove }, replaces) => {
      if (replaces) {
        this.journal.refuseInStep("put a key that the handler has set or removed");
      }
      return this.#write(options, (signal) => this.claim.replica.write(holder.putValues, { values, remove }, signal));
    });
  }

  /** Returns a key's value as this turn has left it, or undefined. */
  getValue(key: string, { signal }: CallOptions = {}): Promise<Uint8Array | undefined> {
    return this.#values.get(key, signal);
  }

  /** As `Client.listValues`, with the changes that this turn has made when the loop begins. */
  listValues(filter: ValueFilter = {}): AsyncGenerator<Value, void> {
    return this.#values.list(filter);
  }

  /** As `Client.putFile`. The file is stored at once, whatever becomes of the turn. */
  putFile(name: string, content: FileBody, options: PutFileOptions = {}): Promise<FileInfo> {
    return putFile(this.claim.host.connection, this.sessionId, name, content, this.#whileActive(options));
  }

  /** As `Client.getFile`. Read the content before the handler returns. */
  getFile(name: string, options: GetFileOptions = {}): Promise<FileContent> {
    return getFile(this.claim.host.connection, this.sessionId, name, this.#whileActive(options));
  }

  listFiles(options: CallOptions = {}): AsyncGenerator<FileInfo, void> {
    return listFiles(this.claim.host, this.sessionId, this.#whileActive(options));
  }

  async deleteFile(name: string, options: CallOptions = {}): Promise<void> {
    await this.claim.host.call(records.deleteFile, { sessionId: this.sessionId, name }, this.#whileActive(options));
  }

  /**
   * Runs a function once in the turn's chain, and stores its result as JSON. Every run gets that result as it was
   * stored, or a `StepFailedError` if the function threw. Steps may run concurrently.
   *
   * If an earlier run began the step and did not end it, it rejects with `STEP_IN_DOUBT` unless it is `repeatable`.
   * The name says which effect this is, as a tool call's id does. Using it twice in a run fails with `DUPLICATE_STEP`.
   */
  step<T>(name: string, run: (step: StepContext) => T, options: StepOptions = {}): Promise<Stored<Awaited<T>>> {
    const signal = (): AbortSignal => this.signal;
    const identity = [this.sessionId, this.chainId, name].join("\0");
    const context = {
      get signal(): AbortSignal {
        return signal();
      },
      idempotencyKey: createHash("sha256").update(identity).digest("hex"),
    };
    return this.#journaled(async () => {
      if (typeof run !== "function") {
        throw invalid(`the work of step "${name}" is not a function`);
      }
      return (await this.journal.step(name, () => run(context), options.repeatable === true)) as Stored<Awaited<T>>;
    });
  }

  /**
   * Returns a person's answer, or rejects with `WAIT_TIMED_OUT`. Until there is one it rejects with `SUSPENDED`: the turn
   * ends and holds no worker, even if that error is caught, and the durable handler runs again after the answer.
   * Waits that begin together, as in `Promise.all`, are open together.
   */
  ask(name: string, question: string, { timeoutMs, forOwner, grant }: AskOptions = {}): Promise<string> {
    return this.#journaled(async () => {
      const wait = {
        name,
        question: wellFormed(question),
        timeout: toTimeout("timeoutMs", timeoutMs),
        forOwner,
        grant,
      };
      return (await this.waits.for(wait)) ?? timedOut(name);
    });
  }

  /** Runs another agent in a new session, and waits as {@link ask} does for its answer or a `CallFailedError`. */
  call(name: string, agent: string, input: string, { timeoutMs, maxAttempts }: SubAgentOptions = {}): Promise<string> {
    return this.#journaled(async () => {
      const call = { agent, input: wellFormed(input), maxAttempts };
      return (await this.waits.for({ name, call, timeout: toTimeout("timeoutMs", timeoutMs) })) ?? timedOut(name);
    });
  }

  /** Waits as {@link ask} does, for that long. */
  sleep(name: string, ms: number): Promise<void> {
    return this.#journaled(async () => void (await this.waits.for({ name, timeout: toTimeout("ms", ms ?? NaN) })));
  }

  /** Says who answered a wait of this turn's chain, and when. It is undefined until the wait has ended. */
  answered(name: string): Wait | undefined {
    const step = this.journal.stored.get(name);
    return step?.wait && { ...step.wait, answer: step.result, error: step.error };
  }

  /**
   * Returns the inputs that were submitted with `OnBusy.STEER` and that it has not returned yet. Their turns end as this
   * one does. In a durable handler it is a step, and needs a name.
   */
  takeInput(name = ""): Promise<string[]> {
    return this.#journaled(() => this.steering.take(this.#durable ? { name } : undefined));
  }

  /**
   * Makes the turn end as suspended when the handler returns. It then waits, holding no worker, for a submission that
   * `resumes` it. Ask the question in the answer, and keep what the next turn needs in {@link state}.
   * A durable handler uses {@link ask} instead.
   */
  suspend(): void {
    if (this.#durable) {
      throw invalid("a durable handler cannot call suspend; use ask");
    }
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
   * Once a durable handler has changed messages from before its chain, nothing is stored until the chain succeeds.
   */
  checkpoint(options: CallOptions = {}): Promise<void> {
    return this.#write(options, async (signal) => {
      const edit = this.#pending("checkpoint");
      if (edit) {
        await this.#stored.write(edit, () => this.claim.replica.checkpoint(edit, this.id, signal));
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
    const fields = { budgetOverride: budget && toStored(budget) };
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

  /** @internal Keeps the turn active for a write that a framework began, and that the handler cannot await. */
  endAfter(write: Promise<unknown>): void {
    const forget = (): void => void this.#leftBehind.delete(write);
    this.#leftBehind.add(write);
    write.then(forget, forget);
  }

  /** @internal Resolves when those writes are over, and any that were queued behind them. */
  async settle(): Promise<void> {
    while (this.#leftBehind.size > 0) {
      await Promise.allSettled(this.#leftBehind);
      await setImmediate();
    }
  }

  /** @internal Cancels and awaits any write that the handler left behind, and returns what is left to commit. */
  async finish(kind: WriteKind): Promise<{ edit?: Edit } & Partial<ValueChanges>> {
    this.active.end(TURN_OVER);
    await this.journal.finish();
    return this.#writing.run(() => ({ edit: this.#pending(kind), ...(this.#isLast(kind) && this.#values.changes) }));
  }

  /** Whether a write is the one that takes the compaction and the values. No replay could undo those. */
  #isLast(kind: WriteKind): boolean {
    return kind === "final" || (kind === "commit" && !this.#durable);
  }

  /** A handler that begins several of these awaits no more of them once one has rejected. */
  #journaled<T>(call: () => Promise<T>): Promise<T> {
    if (this.waits.cause) {
      this.#unwind();
    }
    return markHandled(call());
  }

  #unwind(): void {
    handleRejections(this, new Promise<void>((resolve) => this.active.onEnd(resolve)));
  }

  #pending(kind: WriteKind): Edit | undefined {
    checkString("state", this.state);
    checkString("systemPrompt", this.systemPrompt);
    const compaction = this.#isLast(kind) ? this.history.finish() : undefined;
    const texts = { state: wellFormed(this.state), systemPrompt: wellFormed(this.systemPrompt) };
    const edit = this.#stored.edit(this.history.originals, texts, kind);
    return this.claim.replica.trim({ ...edit, compaction });
  }

  #whileActive<Options extends CallOptions>(options: Options): Options & CallSettings {
    const { signal } = options.signal ? new Stage(this.active.signal, options.signal) : this.active;
    return { ...options, signal, windowMs: Infinity, logger: this.claim.host.settings.logger };
  }

  #write<T>({ signal }: CallOptions, write: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#writing.run(async () => {
      const writing = new Stage(this.active.signal, signal);
      writing.signal.throwIfAborted();
      return write(writing.signal).finally(() => writing.end());
    });
  }
}
