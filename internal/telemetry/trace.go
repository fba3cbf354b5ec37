package telemetry

import (
	"context"

	"connectrpc.com/connect/v2"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// ParentHeader is the W3C header that names a call's parent span.
const ParentHeader = "Traceparent"

const parentKey = "traceparent"

// Parent returns the W3C traceparent of ctx's span, or "" if it has none.
func Parent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[parentKey]
}

// WithParent undoes Parent. It ignores a value that is not valid.
func WithParent(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{parentKey: traceparent})
}

// Sampled reports whether ctx is in a trace that is being recorded.
func Sampled(ctx context.Context) bool { return trace.SpanContextFromContext(ctx).IsSampled() }

// Mute keeps ctx's trace id for logs, but lets no inner call add a span to it.
func Mute(ctx context.Context) context.Context {
	if span := trace.SpanContextFromContext(ctx); span.IsSampled() {
		return trace.ContextWithSpanContext(ctx, span.WithTraceFlags(span.TraceFlags().WithSampled(false)))
	}
	return ctx
}

// Propagate is the client interceptor that tells the server which span a call belongs to.
func Propagate(next connect.ClientFunc) connect.ClientFunc {
	return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
		if parent := Parent(ctx); parent != "" {
			info, _ := connect.CallInfoForClientContext(ctx)
			info.RequestHeader().Set(ParentHeader, parent)
		}
		return next(ctx, spec)
	}
}

// Headers lets a propagator read a Connect call's headers.
type Headers struct{ *connect.Header }

// Keys implements propagation.TextMapCarrier.
func (h Headers) Keys() (keys []string) {
	for key := range h.All() {
		keys = append(keys, key)
	}
	return keys
}
