package bells

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

// PostgresChannel is the notification channel. All the schemas of a database share it.
const PostgresChannel = "conversation_signal_doorbell"

const postgresTimeout = 5 * time.Second

// Postgres carries a hub's bells to and from other replicas, with NOTIFY and LISTEN.
type Postgres struct {
	hub *Hub
	db  *backend.Postgres
	log *slog.Logger
	id  string
	// The numbers of the last notice that was begun, and of the last that committed.
	begun, committed atomic.Int64

	stopwatch  *stopwatch
	gaps       *gaps
	reconnects metric.Int64Counter
}

// NewPostgres attaches to a hub. Run both Send and Listen.
func NewPostgres(hub *Hub, db *backend.Postgres, log *slog.Logger, meter telemetry.Meter) *Postgres {
	return &Postgres{
		hub: hub, db: db, log: log, id: rand.Text(),
		stopwatch:  newStopwatch(meter, "signal.doorbell.lag_ms"),
		gaps:       newGaps(meter, "signal.notify.dropped_estimate_total"),
		reconnects: meter.Counter("signal.listen.reconnects_total", "Listening connections that failed, or heard nothing."),
	}
}

// Send notifies until ctx ends, and then sends what is left.
//
// A transaction that notifies holds a lock on the whole server while it commits.
// So no write notifies, and whatever is rung during one NOTIFY shares the next.
func (p *Postgres) Send(ctx context.Context) { p.hub.send(ctx, p.log, p.notify) }

func (p *Postgres) notify(ctx context.Context, batch *signalv1.WatchResponse) error {
	number := p.begun.Add(1)
	p.stopwatch.sending(number)
	payloads, err := notice{sender: p.id, number: number, batch: batch}.encode()
	if err != nil {
		return err
	}
	if err := p.db.Notify(ctx, PostgresChannel, payloads); err != nil {
		return err
	}
	p.committed.Store(number)
	return nil
}

// probe makes Send notify, even if it has no bells.
func (p *Postgres) probe() { p.hub.outbox.put(nil, false) }
