import { setImmediate } from "node:timers/promises";

import { type MessageInitShape, create } from "@bufbuild/protobuf";

import { checkRequest, invalid } from "../check.js";
import { SessiondError, cancellation } from "../errors.js";
import { WaitSchema, WaitState } from "../gen/aimon/session/v1/turn_pb.js";
import type { Journal } from "./journal.js";
import type { Stage } from "./stage.js";

/** Of one suspension. Further waits are left to the next. */
const MAX_WAITS = 100;

export type WaitSpec = MessageInitShape<typeof WaitSchema> & { name: string };

/** A sub-agent did not succeed. The reason and the message are those of its turn. */
export class CallFailedError extends SessiondError {
  override readonly name = "CallFailedError";
}

/** Answers an attempt's waits from the journal, and suspends the turn for those that have no answer yet. */
export class Waits {
  /** If there are any, the turn is suspended, whatever the handler makes of {@link cause}. */
  readonly unanswered: WaitSpec[] = [];
  /** What unwinds the handler. */
  cause: SessiondError | undefined;
  #collected: Promise<void> | undefined;

  constructor(
    private readonly journal: Journal,
    private readonly running: Stage,
    private readonly durable: boolean,
    private readonly beforeThrow: () => void,
  ) {}

  /** Returns the answer, or undefined if the wait has timed out. */
  async for(wait: WaitSpec): Promise<string | undefined> {
    if (!this.durable) {
      throw invalid("only a durable handler can wait, since it is run again afterwards; wrap it in durable()");
    }
    this.journal.refuseInStep("wait");
    const step = this.journal.use(wait.name, "wait");
    if (!step) {
      checkRequest(WaitSchema, create(WaitSchema, wait));
      if (this.unanswered.length < MAX_WAITS) {
        this.unanswered.push(wait);
      }
      await (this.#collected ??= this.#suspend());
      throw this.journal.open.cause;
    }
    if (step.wait?.state === WaitState.TIMED_OUT) {
      return undefined;
    }
    if (step.error) {
      throw new CallFailedError(step.error.reason, step.error.message);
    }
    return step.result;
  }

  async #suspend(): Promise<void> {
    // Waits that begin together share the suspension. One that begins after the throw may be a reaction to it, as in a
    // catch block, so the closed journal refuses it. If it is not, it comes up again in the next run.
    await setImmediate();
    this.cause = cancellation("SUSPENDED", "the turn is suspended until its waits are answered");
    this.beforeThrow();
    // The signal stops a framework that has swallowed the throw, but must not cancel a step into doubt.
    void this.journal.suspend(this.cause).then(() => this.running.end(this.cause));
  }
}

export function timedOut(name: string): never {
  throw new SessiondError("WAIT_TIMED_OUT", `wait "${name}" got no answer in time`);
}
