// What the adapters of all frameworks do alike: model calls and tools as steps, and approvals as waits.

import { createHash } from "node:crypto";

import { hasReason } from "../errors.js";
import { type ListStepsResponse, type Step, StepState, TurnService } from "../gen/aimon/session/v1/turn_pb.js";
import { paged } from "../listing.js";
import type { RunningTurn } from "../worker/running-turn.js";
import type { StepContext, StepOptions, Stored } from "../worker/step-types.js";

type Turn = RunningTurn<unknown>;

// What the model is told in place of a tool's result.
export const IN_DOUBT =
  "This call was cut short, so it may or may not have had its effect. Find out before you repeat it.";
export const NOT_RUN = "This call was not run, because the turn ended first.";

/** `number` counts the run's model calls. A nested run puts its own path first. */
export const modelStep = (number: number | string): string => toName("model", `${number}`);
/** `number` is that of the model call that asked, since some providers use the same id again. */
export const toolStep = (number: number | string, callId: string): string => toName("tool", `${number}:${callId}`);
export const approvalWait = (number: number | string, callId: string): string =>
  toName("approve", `${number}:${callId}`);
/** For a call that the user's own program runs. */
export const outputWait = (number: number | string, callId: string): string => toName("output", `${number}:${callId}`);

function toName(kind: string, rest: string): string {
  const name = `${kind}:${rest}`;
  const fits = Buffer.byteLength(name) <= 256 && !/[\p{Cc}\p{Cs}]/u.test(name);
  return fits ? name : `${kind}:${createHash("sha256").update(JSON.stringify(rest)).digest("hex")}`;
}

/**
 * Returns what `call` gave, in this run or an earlier one. It streams, and calls {@link recordUsage}.
 * `replay` emits a stored result again, if the turn's readers lack it.
 */
export async function callModel<T>(
  turn: Turn,
  name: string,
  call: (step: StepContext) => Promise<T>,
  replay: (result: Stored<Awaited<T>>) => unknown,
): Promise<Stored<Awaited<T>>> {
  const ended = hasEnded(turn, name);
  if (!ended) {
    turn.budget.check();
  }
  const result = await turn.step(name, call, { repeatable: true });
  if (ended && mustEmitAgain(turn, name)) {
    await replay(result);
  }
  return result;
}

/** Whether an earlier run has stored the step's outcome. */
export function hasEnded(turn: Turn, name: string): boolean {
  const step = turn.journal.stored.get(name);
  return step?.state === StepState.ENDED && !step.mayRunAgain;
}

/** A new attempt voids its turn's events, but a reader who follows a chain keeps those from before a wait. */
export function mustEmitAgain(turn: Turn, name: string): boolean {
  return !turn.resumes || turn.journal.stored.get(name)?.turnId === turn.id;
}

/** Counts one model call. Inside a step it counts once, whatever becomes of the turn. */
export function recordUsage(turn: Turn, promptTokens: number, completionTokens: number): void {
  turn.budget.recordIteration();
  turn.budget.recordTokens(promptTokens, completionTokens);
}

/** Returns what `call` gave, in this run or an earlier one, or what `inDoubt` makes of {@link IN_DOUBT}. */
export async function callTool<T>(
  turn: Turn,
  name: string,
  call: (step: StepContext) => Promise<T>,
  inDoubt: (text: string) => Stored<Awaited<T>>,
  options: StepOptions = {},
): Promise<Stored<Awaited<T>>> {
  try {
    return await turn.step(name, call, options);
  } catch (error) {
    if (!hasReason(error, "STEP_IN_DOUBT")) {
      throw error;
    }
    return inDoubt(IN_DOUBT);
  }
}

/** Waits for an answer. It returns undefined if that approves the call, or else what to tell the model. */
export async function askApproval(
  turn: Turn,
  name: string,
  call: { tool: string; arguments: unknown },
  { forOwner }: { forOwner?: boolean } = {},
): Promise<string | undefined> {
  return rejection(await turn.ask(name, JSON.stringify(call), { forOwner, grant: toName("tool", call.tool) }));
}

/** Returns undefined if an answer approves a call, or else what to tell the model. */
export function rejection(answer: string): string | undefined {
  const text = answer.trim();
  return text.toLowerCase() === "yes"
    ? undefined
    : `This call was not run, because it was not approved. The answer was: ${text}`;
}

/** Returns the whole journal of each chain in `turn.unfinished`, oldest first. */
export function unfinishedSteps(turn: Turn): Promise<Step[][]> {
  const { sessionId, claim, active } = turn;
  return Promise.all(
    turn.unfinished.map(async ({ turnId, steps, truncated }) => {
      if (!truncated) {
        return steps;
      }
      const whole: Step[] = [];
      const read = (pageToken: string): Promise<ListStepsResponse> =>
        claim.call(TurnService.method.listSteps, { sessionId, turnId, pageToken }, { signal: active.signal });
      for await (const step of paged(read, (page) => page.steps)) {
        whole.push(step);
      }
      return whole;
    }),
  );
}

/** Returns the result of a tool's step, or else what to tell the model. */
export function storedResult(steps: readonly Step[], name: string): { result: unknown } | { text: string } {
  const step = steps.find((each) => each.name === name);
  if (step?.state !== StepState.ENDED) {
    return { text: step ? IN_DOUBT : NOT_RUN };
  }
  return step.error
    ? { text: `This call failed: ${step.error.message}` }
    : { result: JSON.parse(step.result || "null") };
}
