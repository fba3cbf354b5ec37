package admit

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/telemetry"
)

type meters struct {
	duration metric.Float64Histogram
	series   func(callResult) []metric.RecordOption
	refusals metric.Int64Counter
}

type callResult struct {
	procedure, reason string
	// code is 0 for success.
	code connect.Code
}

func newMeters(meter telemetry.Meter, quotas *Tenants) meters {
	parked := meter.Gauge("parked_calls", "Calls that may wait, and event streams, that are open on this gateway.")
	meter.Observe(func(to metric.Observer) {
		for tenant, calls := range quotas.Parked() {
			to.ObserveFloat64(parked, float64(calls), telemetry.Labels("tenant", tenant))
		}
	}, parked)
	return meters{
		duration: meter.Histogram("rpc", "How long a public call took, leaving out the time for which it was parked.", telemetry.CallSeconds),
		refusals: meter.LabelledCounter("refusals_total", "Calls that a tenant's limits refused."),
		series: telemetry.Memo(func(r callResult) []metric.RecordOption {
			code := "ok"
			if r.code != 0 {
				code = r.code.String()
			}
			return telemetry.Series("method", path.Base(r.procedure), "code", code, "reason", r.reason)
		}),
	}
}

// repeatedCalls lists the calls that repeat for as long as something waits or runs. Those
// marked `never` make no span, and the others only as part of a trace that has begun.
var repeatedCalls = map[string]tracing{
	sessionv1.HolderServiceClaimNextProcedure:   never,
	sessionv1.HolderServiceNextTurnProcedure:    never,
	sessionv1.HolderServiceRenewProcedure:       never,
	sessionv1.TaskServiceHeartbeatTaskProcedure: never,
	sessionv1.WorkerServiceRegisterProcedure:    never,
	sessionv1.WorkerServiceHeartbeatProcedure:   never,
	sessionv1.WorkerServiceAttachProcedure:      never,
	sessionv1.WorkerServiceBatchProcedure:       never,
	sessionv1.WorkerServiceEmitProcedure:        withinTrace,
	sessionv1.HolderServiceEmitProcedure:        withinTrace,
	sessionv1.HolderServiceTakeInputProcedure:   withinTrace,
	sessionv1.TurnServiceGetTurnProcedure:       withinTrace,
	sessionv1.TurnServiceEventsProcedure:        withinTrace,
}

type tracing int

const (
	always tracing = iota
	withinTrace
	never
)

// startSpan comes after authentication, so that a stranger cannot fill the trace store.
func (g *Gate) startSpan(ctx context.Context, procedure string, c *Call) context.Context {
	if g.Telemetry.Tracer == nil {
		return ctx
	}
	if when := repeatedCalls[procedure]; when == never || when == withinTrace && !telemetry.Sampled(ctx) {
		return telemetry.Mute(ctx)
	}
	ctx, c.span = g.Telemetry.Tracer.Start(ctx, strings.TrimPrefix(procedure, "/"), trace.WithSpanKind(trace.SpanKindServer))
	return ctx
}

// observe records a call that has ended. It leaves out an error's message, which may quote the request.
func (g *Gate) observe(ctx context.Context, procedure string, c *Call, err error) {
	r := callResult{procedure: procedure}
	if err != nil {
		r.reason, r.code = fault.ReasonOf(err), connect.CodeOf(err)
		if r.reason == "" && (ctx.Err() != nil || errors.Is(err, context.Canceled)) {
			r.code = connect.CodeCanceled // The client has hung up, or its own deadline has passed.
		}
	}
	g.meters.duration.Record(ctx, (time.Since(c.began) - c.slept).Seconds(), g.meters.series(r)...)
	if c.shed {
		g.meters.refusals.Add(ctx, 1, telemetry.Labels("tenant", c.Tenant, "reason", "OVERLOADED"))
	} else if r.reason == fault.RateLimited.Name || r.reason == fault.TooManyParked.Name {
		g.meters.refusals.Add(ctx, 1, telemetry.Labels("tenant", c.Tenant, "reason", r.reason))
	}
	if c.span == nil {
		return
	}
	defer c.span.End()
	c.span.SetAttributes(attribute.String("sessiond.tenant", c.Tenant), attribute.Float64("sessiond.parked_seconds", c.slept.Seconds()))
	if id := SessionNamedBy(c.request); check.ID("", id) == nil {
		c.span.SetAttributes(attribute.String("session.id", id))
	}
	if err != nil {
		c.span.SetAttributes(attribute.String("error.type", cmp.Or(r.reason, r.code.String())))
	}
	if r.code == connect.CodeUnavailable || r.code == connect.CodeInternal || r.code == connect.CodeUnknown {
		c.span.SetStatus(codes.Error, r.reason)
	}
}

// TraceQueueWait adds the time in the queue to the trace of the Submit, whichever gateway served that.
func (g *Gate) TraceQueueWait(ctx context.Context, turn *sessionv1.Turn) {
	if g.Telemetry.Tracer == nil || turn.GetTraceparent() == "" || turn.GetAttempt() > 1 {
		return
	}
	queuedAt := turn.GetCreatedAt().AsTime()
	if notBefore := turn.GetNotBefore().AsTime(); notBefore.After(queuedAt) {
		queuedAt = notBefore
	}
	_, span := g.Telemetry.Tracer.Start(telemetry.WithParent(ctx, turn.GetTraceparent()), "queue wait",
		trace.WithTimestamp(queuedAt),
		trace.WithAttributes(attribute.String("session.id", turn.GetSessionId()), attribute.String("sessiond.turn.id", turn.GetTurnId())))
	span.End(trace.WithTimestamp(turn.GetStartedAt().AsTime()))
}
