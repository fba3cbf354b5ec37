package bells

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/time/rate"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

// SQLiteInterval is the time between two polls of the file, and the least between two touches.
const SQLiteInterval = 50 * time.Millisecond

// SQLite stands in for bells between the processes that share a file: whenever
// one of them has committed, the watchers of the others look again.
type SQLite struct {
	hub *Hub
	db  *backend.SQLite
	log *slog.Logger
	// seen is the file's version at the last poll.
	seen    int64
	wakeups metric.Int64Counter
}

// NewSQLite attaches to a hub. Run Send, and call Poll every SQLiteInterval.
func NewSQLite(ctx context.Context, hub *Hub, db *backend.SQLite, log *slog.Logger, meter telemetry.Meter) (*SQLite, error) {
	seen, err := db.ForeignVersion(ctx)
	if err != nil {
		return nil, err
	}
	return &SQLite{
		hub: hub, db: db, log: log, seen: seen,
		wakeups: meter.Counter("signal.poll.wakeups_total", "Times that another process's write made the parked calls look again."),
	}, nil
}

// Send touches the file after bells, until ctx ends. The change that a bell is about may be in another store.
func (s *SQLite) Send(ctx context.Context) {
	touches := rate.NewLimiter(rate.Every(SQLiteInterval), 1)
	s.hub.send(ctx, s.log, func(ctx context.Context, _ *signalv1.WatchResponse) error {
		if err := touches.Wait(ctx); err != nil {
			return err
		}
		return s.db.Touch(ctx)
	})
}

// Poll wakes the hub's watchers if another process has committed since the last call.
func (s *SQLite) Poll(ctx context.Context) error {
	version, err := s.db.ForeignVersion(ctx)
	if err == nil && version != s.seen {
		s.seen = version
		s.wakeups.Add(ctx, 1)
		s.hub.deliver(nil, true)
	}
	return err
}
