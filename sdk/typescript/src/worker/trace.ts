import { SpanKind, SpanStatusCode, context, propagation, trace } from "@opentelemetry/api";
import { type Context, INVALID_SPAN_CONTEXT, isSpanContextValid } from "@opentelemetry/api";

import { type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";

/** For work that outlasts the span in which it happens to start, and has nothing to do with it. */
export function outsideSpan<T>(run: () => T): T {
  return context.with(trace.deleteSpan(context.active()), run);
}

/** Continues the current trace, or else the one that the turn was submitted in, with a span from the global provider. */
export async function traceTurn(turn: Turn, run: () => Promise<Turn>): Promise<Turn> {
  const active = context.active();
  const parent = hasSpan(active) ? active : propagation.extract(active, { traceparent: turn.traceparent });
  if (!hasSpan(parent)) {
    return run();
  }
  const attributes = {
    "session.id": turn.sessionId,
    "sessiond.turn.id": turn.turnId,
    "sessiond.turn.attempt": turn.attempt,
  };
  const span = trace.getTracer("sessiond").startSpan("run turn", { kind: SpanKind.CONSUMER, attributes }, parent);
  let ended: Turn | undefined;
  try {
    ended = await context.with(trace.setSpan(parent, span), run);
    span.setAttribute("sessiond.turn.state", `TURN_STATE_${TurnState[ended.state]}`);
    return ended;
  } finally {
    // A handler's error may quote its user, so the status has no description.
    if (!ended || ended.state === TurnState.FAILED) {
      span.setStatus({ code: SpanStatusCode.ERROR });
    }
    span.end();
  }
}

function hasSpan(candidate: Context): boolean {
  return isSpanContextValid(trace.getSpanContext(candidate) ?? INVALID_SPAN_CONTEXT);
}
