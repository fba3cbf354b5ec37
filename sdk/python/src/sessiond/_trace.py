"""W3C trace context, from a Submit to the turn that it made."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ._gen.aimon.session.v1.turn_pb import Turn, TurnState

_propagator = TraceContextTextMapPropagator()


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    _propagator.inject(headers)
    return headers


@contextmanager
def in_span(span: trace.Span) -> Iterator[None]:
    # An exception may quote the handler's user, so none is recorded.
    with trace.use_span(span, record_exception=False, set_status_on_exception=False):
        yield


def start_turn_span(turn: Turn) -> trace.Span:
    """Continue the current trace, or else the one that the turn was submitted in."""
    parent = trace.get_current_span()
    if not parent.get_span_context().is_valid:
        parent = trace.get_current_span(_propagator.extract({"traceparent": turn.traceparent}))
    if not parent.get_span_context().is_valid:
        return trace.INVALID_SPAN
    return trace.get_tracer("sessiond").start_span(
        "run turn",
        trace.set_span_in_context(parent),
        trace.SpanKind.CONSUMER,
        {"session.id": turn.session_id, "sessiond.turn.id": turn.turn_id, "sessiond.turn.attempt": turn.attempt},
    )


def end_turn_span(span: trace.Span, ended: Turn | None) -> None:
    if ended is not None:
        span.set_attribute("sessiond.turn.state", f"TURN_STATE_{ended.state.name}")
    if ended is None or ended.state == TurnState.FAILED:
        span.set_status(trace.StatusCode.ERROR)
    span.end()
