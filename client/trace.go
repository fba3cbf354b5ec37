package client

import (
	"context"

	"connectrpc.com/connect/v2"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const traceparentKey = "traceparent"

// traceparentOf returns the W3C traceparent of ctx's span, or "" if it has none.
func traceparentOf(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparentKey]
}

// propagateTrace tells the gateway which span a call belongs to.
func propagateTrace(next connect.ClientFunc) connect.ClientFunc {
	return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
		if parent := traceparentOf(ctx); parent != "" {
			info, _ := connect.CallInfoForClientContext(ctx)
			info.RequestHeader().Set("Traceparent", parent)
		}
		return next(ctx, spec)
	}
}

// traceTurn continues the trace that the turn was submitted in, with a span from the program's
// global tracer provider. Without a provider, the Submit's own span is passed on.
func (s *LiveSession) traceTurn(ctx context.Context, turn *Turn) (_ context.Context, end func(ended *Turn)) {
	// RunTurn's caller is nearer than its BeginTurn, but a span around Run has nothing to do with any one turn.
	if s.runner != nil {
		ctx = withSpanOf(ctx, context.Background())
	}
	if !trace.SpanContextFromContext(ctx).IsValid() && turn.GetTraceparent() != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparentKey: turn.GetTraceparent()})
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
