package idempotency

import (
	"context"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/otel/metric"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// turnMeters count a start or an ending where it is saved, and so once however many calls repeat it.
type turnMeters struct {
	ended, stepsInDoubt, oldWaits           metric.Int64Counter
	timerDelay, queueWait, run, resultBytes metric.Float64Histogram
	seriesOf                                func(tenant string) tenantSeries
}

// recentTenants is how many tenants' labels are kept ready.
const recentTenants = 1024

type tenantSeries struct {
	all     []metric.RecordOption
	tenant  metric.AddOption
	byState map[sessionv1.TurnState][]metric.AddOption
}

var finalStates = []sessionv1.TurnState{
	sessionv1.TurnState_TURN_STATE_SUCCEEDED, sessionv1.TurnState_TURN_STATE_FAILED, sessionv1.TurnState_TURN_STATE_INTERRUPTED,
	sessionv1.TurnState_TURN_STATE_SUSPENDED, sessionv1.TurnState_TURN_STATE_HOLDER_LOST,
}

func newTurnMeters(host service.Host) *turnMeters {
	m := &turnMeters{
		ended:        host.Meter.LabelledCounter("turn.ended_total", "Turns that have reached a final state."),
		stepsInDoubt: host.Meter.LabelledCounter("step.in_doubt_total", "Steps that began in an attempt and had not ended when it did."),
		oldWaits:     host.Meter.LabelledCounter("wait.old_total", "Turns that have waited for --old-wait-age with no timeout."),
		timerDelay:   host.Meter.Histogram("timer.delay", "How long after it was due a session's timer fired.", telemetry.TurnSeconds),
		queueWait:    host.Meter.Histogram("turn.queue_wait", "The time from a turn's Submit, or its notBefore, to its first start.", telemetry.TurnSeconds),
		run:          host.Meter.Histogram("turn.run", "The time from a turn's last start to its commit.", telemetry.TurnSeconds),
		resultBytes:  host.BackendMeter().Histogram("idempotency.result.bytes", "The size of an ended turn's answer and error.", telemetry.Bytes),
	}
	recent, _ := lru.New[string, tenantSeries](recentTenants) // It fails only for a size below 1.
	m.seriesOf = func(tenant string) tenantSeries {
		if series, ok := recent.Get(tenant); ok {
			return series
		}
		tenant = strings.Clone(tenant)
		name := keys.NameOfTenant(tenant)
		series := tenantSeries{all: telemetry.Series("tenant", name), tenant: telemetry.Labels("tenant", name), byState: map[sessionv1.TurnState][]metric.AddOption{}}
		m.stepsInDoubt.Add(context.Background(), 0, series.tenant)
		m.oldWaits.Add(context.Background(), 0, series.tenant)
		for _, state := range finalStates {
			series.byState[state] = []metric.AddOption{telemetry.Labels("tenant", name, "state", modelproto.StateName(state))}
			m.ended.Add(context.Background(), 0, series.byState[state]...) // Or a rate would miss the first lost turn.
		}
		recent.Add(tenant, series)
		return series
	}
	return m
}

// saved is told of each change to an entry.
func (m *turnMeters) saved(ctx context.Context, sessionKey string, l *ledger, saved *loaded, stored *store.Entry) {
	tenant, _ := keys.Split(sessionKey)
	series, turn := m.seriesOf(tenant), saved.entry.GetTurn()
	switch {
	case saved.hadEnded:
	case hasEnded(saved.entry):
		m.ended.Add(ctx, 1, series.byState[turn.GetState()]...)
		m.resultBytes.Record(ctx, float64(len(stored.Result)))
		if saved.entry.GetCommitted() && !l.news.startLost {
			m.run.Record(ctx, max(l.now.Sub(turn.GetStartedAt().AsTime()), 0).Seconds(), series.all...)
		}
	case turn.GetState() == sessionv1.TurnState_TURN_STATE_RUNNING && turn.GetAttempt() == 1 && !saved.inserted:
		waited := min(l.now.Sub(turn.GetCreatedAt().AsTime()), l.now.Sub(turn.GetNotBefore().AsTime()))
		m.queueWait.Record(ctx, max(waited, 0).Seconds(), series.all...)
	}
}

// noted is told of each save.
func (m *turnMeters) noted(ctx context.Context, sessionKey string, n news) {
	if n == (news{}) {
		return
	}
	tenant, _ := keys.Split(sessionKey)
	series := m.seriesOf(tenant)
	if m.stepsInDoubt.Add(ctx, int64(n.stepsInDoubt), series.tenant); n.oldWait {
		m.oldWaits.Add(ctx, 1, series.tenant)
	}
	if n.firedLate != nil {
		m.timerDelay.Record(ctx, n.firedLate.Seconds())
	}
}

func reportOverdueTimers(host service.Host, entries store.Store) {
	gauge := host.Meter.Gauge("timer.overdue_seconds", "How long ago the earliest timer that no gateway has taken was due.")
	host.ReadOnScrape("overdue timers gauge", func(ctx context.Context) (service.Reading, error) {
		overdue, err := entries.Overdue(ctx)
		return func(to metric.Observer) { to.ObserveFloat64(gauge, overdue.Seconds()) }, err
	}, gauge)
}

// measureExpiry wraps the step that expires entries.
func measureExpiry(meter telemetry.Meter, step func(context.Context, int) (int, error)) func(context.Context, int) (int, error) {
	cleared := meter.Counter("idempotency.sweeper.cleared_total", "Turns that were expired.")
	failures := meter.Counter("idempotency.sweeper.errors_total", "Batches of turns that could not be expired.")
	scan := meter.Histogram("idempotency.sweeper.scan_ms", "How long one batch of turns took to find and expire.", telemetry.Milliseconds)
	return func(ctx context.Context, limit int) (int, error) {
		began := time.Now()
		removed, err := step(ctx, limit)
		scan.Record(ctx, telemetry.InMilliseconds(time.Since(began)))
		cleared.Add(ctx, int64(removed))
		if err != nil {
			failures.Add(ctx, 1)
		}
		return removed, err
	}
}

func reportMongoExpiryLag(host service.Host) {
	gauge := host.BackendMeter().Gauge("ttl.lag_seconds", "How long ago the oldest turn that has yet to be expired passed its retention.")
	host.ReadOnScrape("expiry lag gauge", func(ctx context.Context) (service.Reading, error) {
		lag, err := store.MongoExpiryLag(ctx, host.DB.Mongo)
		return func(to metric.Observer) { to.ObserveFloat64(gauge, lag.Seconds()) }, err
	}, gauge)
}
