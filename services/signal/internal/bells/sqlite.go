package bells

import (
	"context"
	"crypto/rand"
	_ "embed"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	// SQLiteInterval is the time between two polls of the file, and the least between two batches of one process.
	SQLiteInterval = 50 * time.Millisecond
	// SQLiteKept is how many batches the file keeps. A process that falls further behind has missed bells.
	SQLiteKept = 100
)

//go:embed sqlite.sql
var sqliteText string

var (
	sqliteSQL    = backend.ParseSQL(sqliteText)
	sqliteNewest = sqliteSQL.Statement("newest")
	sqliteAdd    = sqliteSQL.Statement("add")
	sqliteTrim   = sqliteSQL.Statement("trim")
	sqliteAfter  = sqliteSQL.Statement("after")
)

// SQLite carries a hub's bells to and from the processes that share its file, through a table that each of them polls.
type SQLite struct {
	hub *Hub
	db  *backend.SQLite
	log *slog.Logger
	id  string
	// seen is the id of the last batch that Poll has read.
	seen    int64
	wakeups metric.Int64Counter
}

// NewSQLite attaches to a hub. Run Send, and call Poll every SQLiteInterval.
func NewSQLite(ctx context.Context, hub *Hub, db *backend.SQLite, log *slog.Logger, meter telemetry.Meter) (*SQLite, error) {
	s := &SQLite{
		hub: hub, db: db, log: log, id: rand.Text(),
		wakeups: meter.Counter("signal.poll.wakeups_total", "Batches of bells that were heard from other processes."),
	}
	return s, db.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.QueryRow(sqliteNewest).Scan(&s.seen) })
}

// Send stores bells until ctx ends, and then sends what is left.
func (s *SQLite) Send(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(SQLiteInterval), 1)
	s.hub.send(ctx, s.log, func(ctx context.Context, batch *signalv1.WatchResponse) error {
		body, err := proto.Marshal(batch)
		if err != nil || batch == nil {
			return err
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
			if _, err := tx.Exec(sqliteAdd, s.id, body); err != nil {
				return err
			}
			_, err := tx.Exec(sqliteTrim, SQLiteKept)
			return err
		})
	})
}

// Poll delivers the bells that other processes have stored since the last call.
func (s *SQLite) Poll(ctx context.Context) error {
	hear := func(row backend.Row) error {
		var id int64
		var sender string
		var body []byte
		if err := row.Scan(&id, &sender, &body); err != nil {
			return err
		}
		if id != s.seen+1 {
			s.hub.deliver(nil, true)
		}
		// Ring has delivered this process's own bells already.
		if s.seen = id; sender != s.id {
			batch := new(signalv1.WatchResponse)
			unreadable := proto.Unmarshal(body, batch) != nil
			s.wakeups.Add(ctx, 1)
			s.hub.deliver(batch.GetBells(), batch.GetMissed() || unreadable)
		}
		return nil
	}
	return s.db.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.Query(hear, sqliteAfter, s.seen) })
}
