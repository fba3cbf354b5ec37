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
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// turnMeters count a start or an ending where it is saved, and so once however many calls repeat it.
type turnMeters struct {
	ended                       metric.Int64Counter
	queueWait, run, resultBytes metric.Float64Histogram
	seriesOf                    func(tenant string) tenantSeries
}

// recentTenants is how many tenants' labels are kept ready.
const recentTenants = 1024

type tenantSeries struct {
	all     []metric.RecordOption
	byState map[sessionv1.TurnState][]metric.AddOption
}

var finalStates = []sessionv1.TurnState{
	sessionv1.TurnState_TURN_STATE_SUCCEEDED, sessionv1.TurnState_TURN_STATE_FAILED, sessionv1.TurnState_TURN_STATE_INTERRUPTED,
	sessionv1.TurnState_TURN_STATE_SUSPENDED, sessionv1.TurnState_TURN_STATE_HOLDER_LOST,
}

func newTurnMeters(host service.Host) *turnMeters {
	m := &turnMeters{
		ended:       host.Meter.LabelledCounter("turn.ended_total", "Turns that have reached a final state."),
		queueWait:   host.Meter.Histogram("turn.queue_wait", "The time from a turn's Submit to its first start.", telemetry.TurnSeconds),
		run:         host.Meter.Histogram("turn.run", "The time from a turn's last start to its commit.", telemetry.TurnSeconds),
		resultBytes: host.BackendMeter().Histogram("idempotency.result.bytes", "The size of an ended turn's answer and error.", telemetry.Bytes),
	}
	recent, _ := lru.New[string, tenantSeries](recentTenants) // It fails only for a size below 1.
	m.seriesOf = func(tenant string) tenantSeries {
		if series, ok := recent.Get(tenant); ok {
			return series
		}
		tenant = strings.Clone(tenant)
		name := keys.NameOfTenant(tenant)
		series := tenantSeries{all: telemetry.Series("tenant", name), byState: map[sessionv1.TurnState][]metric.AddOption{}}
		for _, state := range finalStates {
			series.byState[state] = []metric.AddOption{telemetry.Labels("tenant", name, "state", strings.TrimPrefix(state.String(), "TURN_STATE_"))}
			m.ended.Add(context.Background(), 0, series.byState[state]...) // Or a rate would miss the first lost turn.
		}
		recent.Add(tenant, series)
		return series
	}
	return m
}

// saved is told of each change to an entry.
func (m *turnMeters) saved(ctx context.Context, sessionKey string, l *ledger, stored *store.Entry) {
	tenant, _ := keys.Split(sessionKey)
	series, turn := m.seriesOf(tenant), l.entry.GetTurn()
	switch {
	case turn.GetEndedAt() != nil:
		m.ended.Add(ctx, 1, series.byState[turn.GetState()]...)
		m.resultBytes.Record(ctx, float64(len(stored.Result)))
		if l.entry.GetCommitted() && !l.startLost {
			m.run.Record(ctx, max(l.now.Sub(turn.GetStartedAt().AsTime()), 0).Seconds(), series.all...)
		}
	case l.entryIsRunning() && turn.GetAttempt() == 1 && !l.inserted:
		m.queueWait.Record(ctx, max(l.now.Sub(turn.GetCreatedAt().AsTime()), 0).Seconds(), series.all...)
	}
}

// measureExpiry wraps the step that removes expired entries.
func measureExpiry(meter telemetry.Meter, step func(context.Context, int) (int, error)) func(context.Context, int) (int, error) {
	cleared := meter.Counter("idempotency.sweeper.cleared_total", "Expired turns that were removed.")
	failures := meter.Counter("idempotency.sweeper.errors_total", "Removals of expired turns that failed.")
	scan := meter.Histogram("idempotency.sweeper.scan_ms", "How long one batch of expired turns took to find and remove.", telemetry.Milliseconds)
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
	gauge := host.BackendMeter().Gauge("ttl.lag_seconds", "How long ago the oldest expired turn that is still stored expired.")
	host.ReadOnScrape("expiry lag gauge", func(ctx context.Context) (service.Reading, error) {
		lag, err := store.MongoExpiryLag(ctx, host.DB.Mongo)
		return func(to metric.Observer) { to.ObserveFloat64(gauge, lag.Seconds()) }, err
	}, gauge)
}
