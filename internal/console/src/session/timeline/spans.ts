// Lays a chain out in time: each turn's stays in the queue, its attempts with their steps, and its waits.

import { type Timestamp, durationMs } from "@bufbuild/protobuf/wkt";
import { type Step, StepState, type Turn, TurnState, type Wait, WaitState } from "sessiond";

import { ownWaits } from "../turns.js";
import { type Axis, type Interval, makeAxis } from "./axis.js";
import type { Chain } from "./chain.js";

export interface Span extends Interval {
  state: string;
  /** Its length is not known. */
  unmeasured?: boolean;
}

export interface StepSpan extends Span {
  step: Step;
}

export interface AttemptSpan extends Span {
  number: number;
  /** The stay in the queue before it. Unknown if earlier attempts have been forgotten. */
  queued?: Span;
  /** These two are known only of an attempt after which the turn was queued again. */
  holder?: string;
  reason?: string;
  steps: StepSpan[];
}

export interface WaitSpan extends Span {
  wait: Wait;
}

export interface TurnSpans {
  turn: Turn;
  attempts: AttemptSpan[];
  /** A stay in the queue that no attempt has followed. */
  queued?: Span;
  waits: WaitSpan[];
}

const msOf = (time: Timestamp): number => Number(time.seconds) * 1000 + time.nanos / 1e6;

export function layOut({ turns, steps, readAt }: Chain): { turns: TurnSpans[]; axis: Axis } {
  // A wait is in the journal too, but only its turn has its question.
  const stepsByTurn = Map.groupBy(
    steps.filter((step) => !step.wait),
    (step) => step.turnId,
  );
  const laid = turns.map((turn) => spansOf(turn, stepsByTurn.get(turn.turnId) ?? [], readAt));
  const attempts = laid.flatMap((each) => each.attempts);
  const spans = laid.flatMap(({ attempts, queued, waits }) => [...attempts, ...waits, queued ?? []].flat());
  const from = Math.min(msOf(turns[0]!.createdAt!), attempts[0]?.from ?? Infinity);
  const to = spans.reduce((latest, span) => Math.max(latest, span.to), from);
  return { turns: laid, axis: makeAxis({ from, to }, attempts.map(workIn)) };
}

/** A lost attempt is noticed only when its lease ends, and is idle until then. */
function workIn({ from, to, state, steps }: AttemptSpan): Interval {
  const lastSign = steps.reduce((latest, step) => Math.max(latest, step.unmeasured ? step.from : step.to), from);
  return { from, to: state === "holder_lost" ? lastSign : to };
}

function spansOf(turn: Turn, steps: Step[], now: number): TurnSpans {
  const timeOr = (time: Timestamp | undefined): number => (time ? msOf(time) : now);
  const attempts = turn.earlierAttempts.map(({ number, holder, reason, startedAt, endedAt }): AttemptSpan => {
    return {
      number,
      holder,
      reason,
      state: reason.toLowerCase(),
      from: timeOr(startedAt),
      to: timeOr(endedAt),
      steps: [],
    };
  });
  if (turn.startedAt && turn.state !== TurnState.QUEUED && msOf(turn.startedAt) > (attempts.at(-1)?.from ?? 0)) {
    const state = TurnState[turn.state].toLowerCase();
    attempts.push({ number: turn.attempt, state, from: msOf(turn.startedAt), to: timeOr(turn.endedAt), steps: [] });
  }

  let free = Math.max(timeOr(turn.createdAt), turn.notBefore ? msOf(turn.notBefore) : 0);
  for (const [i, attempt] of attempts.entries()) {
    if (i > 0 || attempt.number <= 1) attempt.queued = { state: "queued", from: free, to: attempt.from };
    free = attempt.to;
  }
  const end = timeOr(turn.endedAt);
  const endsInQueue = turn.state === TurnState.QUEUED || attempts.at(-1)?.reason !== undefined || attempts.length === 0;

  for (const step of steps) {
    const written = timeOr(step.endedAt ?? step.beganAt);
    const attempt = attempts.findLast(({ from }) => from <= written) ?? attempts[0];
    attempt?.steps.push(stepSpan(step, attempt));
  }
  return {
    turn,
    attempts,
    queued: endsInQueue ? { state: "queued", from: Math.min(free, end), to: end } : undefined,
    waits: ownWaits(turn).map((wait) => {
      const state = wait.error ? "failed" : WaitState[wait.state].toLowerCase();
      return { wait, state, from: end, to: timeOr(wait.endedAt) };
    }),
  };
}

function stepSpan(step: Step, attempt: Interval): StepSpan {
  const { beganAt, endedAt, duration } = step;
  if (!endedAt) {
    const inDoubt = step.state === StepState.IN_DOUBT;
    const from = beganAt ? msOf(beganAt) : attempt.from;
    return { step, state: inDoubt ? "in_doubt" : "running", from, to: attempt.to, unmeasured: inDoubt };
  }
  const to = msOf(endedAt);
  const from = duration ? to - durationMs(duration) : beganAt ? msOf(beganAt) : to;
  return { step, state: step.error ? "failed" : "done", from, to, unmeasured: !duration && !beganAt };
}
