import { AsyncLocalStorage } from "node:async_hooks";

import { type Duration, durationFromMs } from "@bufbuild/protobuf/wkt";

import { invalid } from "../check.js";
import { SessiondError, isRefusal } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { type Step, StepState, type Turn, TurnService } from "../gen/aimon/session/v1/turn_pb.js";
import type { Claim } from "./claim.js";
import { checkId } from "./config.js";
import { Stage } from "./stage.js";
import { type TurnError, turnError } from "./turn-error.js";
import type { UsageReports } from "./usage.js";

const { beginStep, endStep } = HolderService.method;

const UNSTORABLE = "the step has run, but its result cannot be stored: ";

/** Stands for the step whose function the calling code descends from. */
const currentStep = new AsyncLocalStorage<symbol>();

/** How a step ended. Only the run in which it failed has the cause. */
type Outcome = { result?: string; error?: TurnError; cause?: unknown };

/** A step has failed, in this run or an earlier one. Only the run in which it failed has the thrown value as `cause`. */
export class StepFailedError extends SessiondError {
  override readonly name = "StepFailedError";
}

/** Returns the whole journal, whose first page came with the turn. */
export async function readJournal(claim: Claim, turn: Turn, signal: AbortSignal): Promise<Step[]> {
  const { sessionId, turnId, journal } = turn;
  const steps = journal?.steps ?? [];
  for (let pageToken = journal?.nextPageToken; pageToken;) {
    const page = await claim.call(TurnService.method.listSteps, { sessionId, turnId, pageToken }, { signal });
    steps.push(...page.steps);
    pageToken = page.nextPageToken;
  }
  return steps;
}

/** Runs the steps of one attempt, or replays them from the chain's journal. */
export class Journal {
  /** As the attempt found it. */
  readonly stored: ReadonlyMap<string, Step>;
  /** Until no further step may start. */
  readonly open: Stage;

  readonly #turn: { id: string; running: Stage };
  readonly #names = new Set<string>();
  // What is under way: whole steps, their functions, and the storing of their outcomes.
  readonly #steps = new Map<Promise<unknown>, string>();
  readonly #functions = new Set<symbol | undefined>();
  readonly #endings = new Map<Promise<unknown>, string>();
  #finished = false;

  constructor(
    private readonly claim: Claim,
    steps: Step[],
    private readonly reports: UsageReports,
  ) {
    this.stored = new Map(steps.map((step) => [step.name, step]));
    this.#turn = claim.turn!;
    this.open = new Stage(this.#turn.running.signal);
  }

  get busy(): boolean {
    return this.#steps.size > 0;
  }

  /** For calls that a replay of the step would skip. */
  refuseInStep(what: string): void {
    if (this.#inStep) {
      throw invalid(`a step's function cannot ${what}; do that in the handler, between steps`);
    }
  }

  /** Uses a name up, and returns what is stored under it. */
  use(name: string, kind: "step" | "wait"): Step | undefined {
    // A step that is under way may finish, with the steps inside it.
    (this.#inStep ? this.#turn.running : this.open).signal.throwIfAborted();
    const step = this.stored.get(checkId(`the name of a ${kind}`, name));
    if (this.#names.has(name) || (step && kind !== (step.wait ? "wait" : "step"))) {
      throw new SessiondError("DUPLICATE_STEP", `another step or wait is named "${name}"; give each its own name`);
    }
    this.#names.add(name);
    if (step?.wait) {
      this.reports.catchUp(name);
    }
    return step;
  }

  async step(name: string, run: () => unknown, repeatable: boolean): Promise<unknown> {
    const { result, error, cause } = await during(this.#steps, name, this.#outcome(name, run, repeatable));
    this.reports.catchUp(name);
    if (error) {
      throw new StepFailedError(error.reason, error.message, { cause });
    }
    return JSON.parse(result || "null");
  }

  /** Lets no further step start, and resolves when those under way are over. */
  async close(cause: unknown): Promise<void> {
    this.open.end(cause);
    while (this.busy) {
      await Promise.allSettled(this.#steps.keys());
    }
  }

  /** Closes the journal for a suspension. A step that needs the waiting code never ends, so slow ones are logged. */
  async suspend(cause: unknown): Promise<void> {
    const warn = (): void =>
      this.claim.warn("a turn cannot suspend until its running steps end", { steps: [...this.#steps.values()] });
    const timer = setTimeout(warn, this.claim.host.settings.interruptGraceMs);
    this.#turn.running.onEnd(() => clearTimeout(timer));
    await this.close(cause);
    clearTimeout(timer);
  }

  /** Resolves when the outcomes so far are stored. A step whose function still runs stays in doubt. */
  async finish(): Promise<void> {
    this.#finished = true;
    await Promise.allSettled(this.#endings.keys());
  }

  get #inStep(): boolean {
    return this.#functions.has(currentStep.getStore());
  }

  async #outcome(name: string, run: () => unknown, repeatable: boolean): Promise<Outcome> {
    const { id: turnId, running } = this.#turn;
    let step = this.use(name, "step");
    if (!repeatable && (!step || step.state === StepState.NEW)) {
      ({ step } = await this.claim.call(beginStep, { turnId, name }, { signal: running.signal }));
    }
    if (step?.state === StepState.ENDED && !(repeatable && step.mayRunAgain)) {
      return step;
    }
    if (step?.state === StepState.IN_DOUBT && !repeatable) {
      throw new SessiondError("STEP_IN_DOUBT", `step "${name}" began and did not end, so it may have had its effect`);
    }
    running.signal.throwIfAborted();
    this.reports.enterStep();
    try {
      const began = performance.now();
      const outcome = await this.#run(name, run);
      return await this.#store(name, outcome, durationFromMs(Math.round(performance.now() - began)));
    } finally {
      this.reports.leaveStep();
    }
  }

  #store(name: string, outcome: Outcome, duration: Duration): Promise<Outcome> {
    if (this.#finished) {
      throw this.#turn.running.cause;
    }
    const ending = this.#end(name, outcome, duration).catch((error: unknown) => {
      if (outcome.error || !isRefusal(error)) {
        throw error;
      }
      return this.#end(name, failure(error, UNSTORABLE), duration);
    });
    return during(this.#endings, name, ending);
  }

  /** It rejects if the function was cancelled, since its effect is then unknown. */
  async #run(name: string, run: () => unknown): Promise<Outcome> {
    const id = Symbol(name);
    let value: unknown;
    this.#functions.add(id);
    try {
      value = await currentStep.run(id, run);
    } catch (error) {
      if (this.#turn.running.ended || (this.open.ended && error === this.open.cause)) {
        throw error;
      }
      return failure(error);
    } finally {
      this.#functions.delete(id);
    }
    try {
      return { result: JSON.stringify(value) ?? "null" };
    } catch (error) {
      return failure(error, UNSTORABLE);
    }
  }

  async #end(name: string, outcome: Outcome, duration: Duration): Promise<Outcome> {
    const usage = this.reports.take();
    const request = { turnId: this.#turn.id, name, result: outcome.result, error: outcome.error, usage, duration };
    // Like a commit, it outlasts the turn's cancellation and a lease that cannot be confirmed.
    const { step } = await this.claim
      .call(endStep, request, { signal: this.claim.host.alive.signal })
      .catch((error: unknown) => {
        if (isRefusal(error)) {
          this.reports.giveBack(usage);
        }
        throw error;
      });
    if (step) {
      this.reports.giveBack(usage);
    }
    return step ?? outcome;
  }
}

function failure(cause: unknown, preface?: string): Outcome {
  return { error: turnError(cause, preface), cause };
}

function during<T>(underWay: Map<Promise<unknown>, string>, name: string, work: Promise<T>): Promise<T> {
  underWay.set(work, name);
  return work.finally(() => underWay.delete(work));
}
