package client

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"aimon.example/sessiond.git/internal/telemetry"
)

// traceTurn continues the trace that the turn was submitted in, with a span from the program's
// global tracer provider. Without a provider, the Submit's own span is passed on.
func (s *LiveSession) traceTurn(ctx context.Context, turn *Turn) (_ context.Context, end func(ended *Turn)) {
	// RunTurn's caller is nearer than its BeginTurn, but a span around Run has nothing to do with any one turn.
	if s.queued {
		ctx = withSpanOf(ctx, context.Background())
	}
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = telemetry.WithParent(ctx, turn.GetTraceparent())
	}
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, func(*Turn) {}
	}
	ctx, span := otel.Tracer("aimon.example/sessiond.git/client").Start(ctx, "run turn",
		trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(attribute.String("session.id", s.id), attribute.String("sessiond.turn.id", turn.GetTurnId()),
			attribute.Int("sessiond.turn.attempt", int(turn.GetAttempt()))))
	return ctx, func(ended *Turn) {
		defer span.End()
		if ended != nil {
			span.SetAttributes(attribute.String("sessiond.turn.state", ended.GetState().String()))
		}
		// A handler's error may quote its user, so the status has no description.
		if ended == nil || ended.GetState() == TurnFailed {
			span.SetStatus(codes.Error, "")
		}
	}
}

// withSpanOf returns a context that ends with ctx, and is in the span of traced.
func withSpanOf(ctx, traced context.Context) context.Context {
	return trace.ContextWithSpan(ctx, trace.SpanFromContext(traced))
}
