import { randomId } from "../connection.js";
import { cancellation, hasReason } from "../errors.js";
import { TaskService, TaskState } from "../gen/aimon/session/v1/task_pb.js";
import { sleep } from "../retry.js";
import { wellFormed } from "../text.js";
import type { Principal } from "../types.js";
import { BudgetTracker } from "./budget.js";
import { currentTurn } from "./current-turn.js";
import type { Host } from "./host.js";
import { Stage } from "./stage.js";

const tasks = TaskService.method;

/** Describes a background task to those who list it. */
export interface TaskSpec {
  /** What kind of task or subagent it is. */
  name: string;
  description?: string;
  owner?: Principal;
  contextId?: string;
}

/** The work of a background task. The task has completed if it returns, and failed if it throws. */
export type TaskFunc<Runtime = undefined> = (execution: Execution<Runtime>) => unknown;

/** A background task that runs in this process. It cannot write to a session: submit a turn to report back. */
export class Execution<Runtime = undefined> {
  readonly id = `exec-${randomId()}`;
  readonly taskId = `task-${randomId()}`;
  /** The session whose turn started the task, directly or through other tasks. */
  readonly invokingSessionId: string;
  /** Has the limits of the invoking turn and a count of its own. */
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
  #ended!: Promise<{ error: unknown } | undefined>;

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
    const failure = await this.#ended;
    if (failure) {
      throw failure.error;
    }
  }

  /** @internal */
  async start({ name, description, owner, contextId }: TaskSpec, run: TaskFunc<Runtime>): Promise<this> {
    const task = {
      taskId: this.taskId,
      sessionId: this.invokingSessionId,
      executionId: this.id,
      state: TaskState.RUNNING,
      name: wellFormed(name),
      description: wellFormed(description),
      owner: owner && { ...owner, displayName: wellFormed(owner.displayName) },
      contextId,
    };
    this.#host.enter();
    try {
      // A retry must not revive a task that has been killed since the first try.
      await this.#host.call(tasks.putTask, { task, ifAbsent: true }, { signal: this.signal });
    } catch (error) {
      if (!hasReason(error, "TASK_EXISTS")) {
        this.#finish();
        throw error;
      }
    }
    this.#ended = currentTurn.run(undefined, () => this.#run(run).finally(() => this.#finish()));
    return this;
  }

  async #run(run: TaskFunc<Runtime>): Promise<{ error: unknown } | undefined> {
    const { alive } = this.#host;
    const about = { session: this.invokingSessionId, task: this.taskId };
    void this.#sendHeartbeats();
    const failure = await this.#host
      .guard(async () => await run(this))
      .then(
        () => undefined,
        (error: unknown) => ({ error }),
      );
    if (failure && !this.signal.aborted) {
      this.#host.warn("a task failed", { ...about, ...failure });
    }
    const unlessKilled = failure ? TaskState.FAILED : TaskState.COMPLETED;
    const state = hasReason(this.#running.cause, "SHUTDOWN") ? TaskState.KILLED : unlessKilled;
    try {
      await this.#host.call(tasks.transitionTask, { taskId: this.taskId, state }, { signal: alive.signal });
    } catch (error) {
      if (!taskIsOver(error)) {
        this.#host.warn("cannot record the end of a task; it will be given up for dead", { ...about, error });
      }
    }
    return failure;
  }

  async #sendHeartbeats(): Promise<void> {
    const { settings } = this.#host;
    while (!this.signal.aborted) {
      await sleep(settings.taskHeartbeatMs, this.signal);
      try {
        await this.#host.call(
          tasks.heartbeatTask,
          { taskId: this.taskId },
          { signal: this.signal, windowMs: Infinity },
        );
      } catch (error) {
        if (taskIsOver(error)) {
          this.#running.end(error);
        }
      }
    }
  }

  #finish(): void {
    this.#running.end(cancellation("TASK_ENDED", "the task has ended"));
    this.#host.leave();
  }
}

function taskIsOver(error: unknown): boolean {
  return hasReason(error, "TASK_ENDED", "TASK_NOT_FOUND");
}
