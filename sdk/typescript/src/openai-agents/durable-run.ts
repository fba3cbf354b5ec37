import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";

import { approvalWait, askApproval, modelStep } from "../adapters/agent-steps.js";
import { invalid } from "../check.js";
import { StepFailedError } from "../worker/journal.js";
import type { RunningTurn } from "../worker/running-turn.js";
import type { Call } from "./calls.js";
import type { Draft } from "./draft.js";
import { currentRun } from "./session-run.js";

export interface Terms {
  repeatable: ReadonlySet<string>;
  forOwner: boolean;
}

const current = new AsyncLocalStorage<DurableRun | undefined>();

/** One run of a durable agent, or of an agent that it uses as a tool. It numbers the run's steps. */
export class DurableRun {
  /** How many model calls have answered. */
  replies = 0;
  /** The calls of the last reply, by their ids. */
  calls = new Map<string, Call>();
  /** The call that a shell, an editor or a computer is working on. They are not told, and take one at a time. */
  readonly working = new Map<Call["type"], Call>();

  constructor(
    readonly turn: RunningTurn<unknown>,
    readonly terms: Terms,
    /** The ids that calls have had so far. */
    readonly callIds = new Set<string>(),
    /** Of an agent that is used as a tool: the number of the model call that asked for it, and the call's id. */
    readonly path = "",
  ) {}

  static get current(): DurableRun {
    const run = current.getStore();
    if (!run) {
      throw invalid("a durable agent's tools work only inside its handler");
    }
    return run;
  }

  static get isUnderWay(): boolean {
    return current.getStore() !== undefined;
  }

  /** For a run that the author's code makes, in a tool or a guardrail. Its calls are not the durable run's. */
  static outside<T>(work: () => T): T {
    return DurableRun.isUnderWay ? current.run(undefined, work) : work();
  }

  /** That of the last model call that has answered. */
  get number(): string {
    return `${this.path}${this.replies}`;
  }

  /** A nested run's items and text are not the conversation's. */
  get draft(): Draft | undefined {
    return this.path ? undefined : currentRun.getStore()?.draft;
  }

  within<T>(work: () => T): T {
    return current.run(this, work);
  }

  nested(callId: string): DurableRun {
    return new DurableRun(this.turn, this.terms, new Set(), `${this.number}:${callId}:`);
  }

  /** Returns undefined if the call is approved, or else what to tell the model. */
  ask(callId: string, tool: string, args: unknown): Promise<string | undefined> {
    return this.durably(async () => {
      await this.draft?.save();
      return askApproval(this.turn, approvalWait(this.number, callId), { tool, arguments: args }, this.terms);
    });
  }

  /** An earlier run's decision on an approval stands, whatever the author's function says now. */
  async needsApproval(callId: string, step: string, decide: () => Promise<boolean>): Promise<boolean> {
    const { stored } = this.turn.journal;
    // An agent that is used as a tool has a step of its own only once it has answered.
    const hasBegun = stored.has(step) || stored.has(modelStep(`${this.nested(callId).path}1`));
    return stored.has(approvalWait(this.number, callId)) || (!hasBegun && decide());
  }

  /** Runs steps or waits, and rejects as the runner expects. */
  async durably<T>(work: () => Promise<T>): Promise<T> {
    const { journal, signal } = this.turn;
    try {
      return await work();
    } catch (error) {
      // The runner cancels the other tools when one throws. A suspension lets their steps end first.
      if (journal.open.ended && !signal.aborted) {
        await once(signal, "abort");
      }
      signal.throwIfAborted();
      throw error instanceof StepFailedError ? (error.cause ?? error) : error;
    }
  }
}
