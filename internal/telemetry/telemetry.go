// Package telemetry is how the parts of a process record metrics and spans. It uses
// the OpenTelemetry API alone, and no global provider. Package export sets up the SDK.
//
// No label, span or log may hold a user's text or a secret, and no label a session's id.
package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const scope = "aimon.example/sessiond.git"

// Telemetry is one process's.
type Telemetry struct {
	Meter Meter
	// Tracer is nil unless spans are exported, so that otherwise none is made.
	Tracer trace.Tracer
	// Scrape serves the metrics to Prometheus.
	Scrape http.Handler

	propagator propagation.TextMapPropagator
}

// New records through the providers. traces may be nil, and propagator is then not used.
func New(metrics metric.MeterProvider, scrape http.Handler, traces trace.TracerProvider, propagator propagation.TextMapPropagator) *Telemetry {
	t := &Telemetry{Meter: Meter{meter: metrics.Meter(scope), prefix: "aimon.session."}, Scrape: scrape}
	if traces != nil {
		t.Tracer, t.propagator = traces.Tracer(scope), propagator
	}
	return t
}

// Off records nothing.
func Off() *Telemetry { return New(noop.NewMeterProvider(), http.NotFoundHandler(), nil, nil) }

// Join continues the trace that a public request's headers name. A process that exports
// no spans still passes on a W3C context, for its logs and for the turn's worker.
func (t *Telemetry) Join(ctx context.Context, headers propagation.TextMapCarrier) context.Context {
	if t.propagator == nil {
		return WithParent(ctx, headers.Get(ParentHeader))
	}
	return t.propagator.Extract(ctx, headers)
}
