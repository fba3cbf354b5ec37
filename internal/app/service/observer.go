package service

import (
	"context"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

// An observer measures and traces the calls to a process's inner services, whatever their backends.
type observer struct {
	*telemetry.Telemetry
	// These two are filled as services are mounted, before any call.
	backends map[string]backend.Kind
	pools    map[*backend.DB]bool

	metersOf func(procedure string) []operationMeter
}

type operationMeter struct {
	operation
	backend  string
	duration metric.Float64Histogram
	series   func(result) []metric.RecordOption
}

type result struct{ outcome, kind string }

func newObserver(t *telemetry.Telemetry) *observer {
	o := &observer{Telemetry: t, backends: map[string]backend.Kind{}, pools: map[*backend.DB]bool{}}
	o.metersOf = telemetry.Memo(func(procedure string) (meters []operationMeter) {
		kind := o.backends[NameOf(connect.Spec{Procedure: procedure})]
		for _, op := range operationsOf(procedure) {
			meters = append(meters, newOperationMeter(t.Meter, op, string(kind)))
		}
		return meters
	})
	return o
}

func newOperationMeter(meter telemetry.Meter, op operation, backend string) operationMeter {
	// The labels repeat the name, because PromQL drops it from a rate over several metrics.
	spi, verb, _ := strings.Cut(op.name, ".")
	return operationMeter{
		operation: op, backend: backend,
		duration: meter.Histogram(op.name, "How long the operation took, by outcome.", telemetry.CallSeconds),
		series: telemetry.Memo(func(r result) []metric.RecordOption {
			labels := []string{"spi", spi, "op", verb, "backend", backend, "outcome", r.outcome}
			if r.kind != "" {
				labels = append(labels, "kind", r.kind)
			}
			return telemetry.Series(labels...)
		}),
	}
}

// mounted notes a service's database. A pool that services share is reported under the first one's name.
func (o *observer) mounted(service string, db *backend.DB) {
	o.backends[service] = db.URL().Kind()
	if o.pools[db] {
		return
	}
	o.pools[db] = true
	meter, pool := o.Meter.Under(string(db.URL().Kind())), telemetry.Labels("pool", service)
	active := meter.Gauge("pool.connections.active", "Connections that are in use.")
	most := meter.Gauge("pool.connections.max", "The most connections that the pool may have.")
	meter.Observe(func(to metric.Observer) {
		inUse, limit := db.Connections()
		to.ObserveFloat64(active, float64(inUse), pool)
		to.ObserveFloat64(most, float64(limit), pool)
	}, active, most)
	if db.Mongo != nil {
		failovers := meter.Total("failover_total", "Elections of a primary that this process has seen.")
		meter.Observe(func(to metric.Observer) { to.ObserveInt64(failovers, db.Mongo.Failovers(), pool) }, failovers)
	}
}

func (o *observer) intercept(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		if spec.StreamType != connect.StreamTypeUnary {
			return next(ctx, spec, stream)
		}
		meters := o.metersOf(spec.Procedure)
		info, _ := connect.CallInfoForServerContext(ctx)
		ctx = telemetry.WithParent(ctx, info.RequestHeader().Get(telemetry.ParentHeader))
		// An inner call never begins a trace, so sweeps and polls make none.
		var span trace.Span
		if o.Tracer != nil && telemetry.Sampled(ctx) {
			ctx, span = o.Tracer.Start(ctx, meters[0].name, trace.WithSpanKind(trace.SpanKindServer))
			defer span.End()
		}

		call, began := &observedCall{ServerStream: stream}, time.Now()
		err := next(ctx, spec, call)
		seconds := time.Since(began).Seconds()
		for i := range meters {
			meters[i].record(ctx, call, err, seconds)
		}
		if span != nil {
			meters[0].describe(span, call, err)
		}
		return err
	}
}

func (m *operationMeter) record(ctx context.Context, call *observedCall, err error, seconds float64) {
	switch outcome := m.outcomeOf(call.reply, err); {
	case outcome == "":
	case m.kinds == nil:
		m.duration.Record(ctx, seconds, m.series(result{outcome: outcome})...)
	default:
		m.kinds(call.request, func(kind string) { m.duration.Record(ctx, seconds, m.series(result{outcome, kind})...) })
	}
}

// describe leaves out an error's message, which may quote the request.
func (m *operationMeter) describe(span trace.Span, call *observedCall, err error) {
	outcome := m.outcomeOf(call.reply, err)
	span.SetAttributes(attribute.String("sessiond.backend", m.backend), attribute.String("sessiond.outcome", outcome))
	if outcome == "error" {
		span.SetStatus(codes.Error, fault.ReasonOf(err))
	}
}

type observedCall struct {
	connect.ServerStream
	request, reply any
}

func (c *observedCall) Receive(request any) error {
	c.request = request
	return c.ServerStream.Receive(request)
}

func (c *observedCall) Send(reply any) error {
	c.reply = reply
	return c.ServerStream.Send(reply)
}
