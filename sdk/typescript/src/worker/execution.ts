import { isDeepStrictEqual } from "node:util";

import { randomId } from "../connection.js";
import { cancellation, hasReason, ignoring } from "../errors.js";
import { TaskService, TaskState } from "../gen/aimon/session/v1/task_pb.js";
import { sleep } from "../retry.js";
import { wellFormed } from "../text.js";
import type { Principal } from "../types.js";
import { BudgetTracker } from "./budget.js";
import { currentTurn } from "./current-turn.js";
import type { Host } from "./host.js";
import { Stage } from "./stage.js";
import { toCounts } from "./usage.js";

const tasks = TaskService.method;
const TASK_OVER = ["TASK_ENDED", "TASK_NOT_FOUND"];

/** Describes a background task to those who list it. */
export interface TaskSpec {
  /** What kind of task or subagent it is. */
  name: string;
  description?: string;
  owner?: Principal;
  contextId?: string;
  /** Is submitted to the session, once, if the task's worker dies. `true` sends a sentence that names the task. */
  lostInput?: string | boolean;
}

/** The work of a background task. The task has completed if it returns, and failed if it throws. */
export type TaskFunc<Runtime = undefined> = (execution: Execution<Runtime>) => unknown;

/** A background task that runs in this process. It cannot write to a session: submit a turn to report back. */
export class Execution<Runtime = undefined> {
  readonly id = `exec-${randomId()}`;
  readonly taskId = `task-${randomId()}`;
  /** The session whose turn started the task, directly or through other tasks. */
  readonly invokingSessionId: string;
  /** Has the limits of the invoking turn and a count of its own, which is added to the session's totals. */
  readonly budget: BudgetTracker;
  /** The invoking turn's. It is borrowed: do not close it. */
  readonly runtime: Runtime;
  /**
   * Aborted with `TASK_ENDED` if the task was killed or given up for dead, `TASK_NOT_FOUND` if it or its session was
   * deleted, and `SHUTDOWN` at the end of the worker's shutdown grace, which leaves it killed.
   */
  readonly signal: AbortSignal;

  readonly #host: Host;
  readonly #running: Stage;
  #ended!: Promise<unknown>;

  /** @internal */
  constructor(host: Host, invokingSessionId: string, invoker: BudgetTracker, runtime: Runtime) {
    this.invokingSessionId = invokingSessionId;
    this.budget = new BudgetTracker(invoker.budget);
    this.runtime = runtime;
    this.#host = host;
    this.#running = new Stage(host.working.signal);
    this.signal = this.#running.signal;
  }

  /** Starts a nested task, which has the same invoking session and may outlive this one. */
  startTask(spec: TaskSpec, run: TaskFunc<Runtime>): Promise<Execution<Runtime>> {
    return new Execution(this.#host, this.invokingSessionId, this.budget, this.runtime).start(spec, run);
  }

  /** Resolves when the task has ended, or rejects with what it threw. */
  async wait(): Promise<void> {
    await this.#ended;
  }

  /** @internal */
  async start({ name, description, owner, contextId, lostInput }: TaskSpec, run: TaskFunc<Runtime>): Promise<this> {
    const lost = `The background task "${name}" (${this.taskId}) was lost: its worker stopped before it ended.`;
    const task = {
      taskId: this.taskId,
      sessionId: this.invokingSessionId,
      executionId: this.id,
      state: TaskState.RUNNING,
      name: wellFormed(name),
      description: wellFormed(description),
      owner: owner && { ...owner, displayName: wellFormed(owner.displayName) },
      contextId,
      lostInput: wellFormed(lostInput === true ? lost : lostInput || ""),
    };
    // A retry must not revive a task that has been killed since the first try.
    const registered = this.#host
      .call(tasks.putTask, { task, ifAbsent: true }, { signal: this.signal })
      .catch(ignoring("TASK_EXISTS"));
    this.#ended = this.#host.track(() => registered.then(() => currentTurn.run(undefined, () => this.#run(run))));
    void this.#ended.catch(() => {}).then(() => this.#running.end(cancellation("TASK_ENDED", "the task has ended")));
    return registered.then(() => this);
  }

  async #run(run: TaskFunc<Runtime>): Promise<void> {
    const [host, about] = [this.#host, { session: this.invokingSessionId, task: this.taskId }];
    let state = TaskState.COMPLETED;
    void this.#sendHeartbeats();
    try {
      await host.guard(async () => await run(this));
    } catch (error) {
      state = TaskState.FAILED;
      if (!this.signal.aborted) {
        host.warn("a task failed", { ...about, error });
      }
      throw error;
    } finally {
      state = hasReason(this.signal.reason, "SHUTDOWN") ? TaskState.KILLED : state;
      const usage = toCounts(this.budget.usage);
      await host
        .call(tasks.transitionTask, { taskId: this.taskId, state, usage }, { signal: host.alive.signal })
        .catch(ignoring(...TASK_OVER))
        .catch((error: unknown) => host.warn("cannot record a task's end; it will be given up", { ...about, error }));
    }
  }

  async #sendHeartbeats(): Promise<void> {
    const { signal, taskId } = this;
    for (let reported = this.budget.usage; !signal.aborted;) {
      await sleep(this.#host.settings.taskHeartbeatMs, signal);
      const used = this.budget.usage;
      const usage = isDeepStrictEqual(used, reported) ? undefined : toCounts(used);
      await this.#host
        .call(tasks.heartbeatTask, { taskId, usage }, { signal, windowMs: Infinity })
        .then(() => (reported = used))
        .catch((error: unknown) => hasReason(error, ...TASK_OVER) && this.#running.end(error));
    }
  }
}
