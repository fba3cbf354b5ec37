package bells

import (
	"context"

	"aimon.example/sessiond.git/internal/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

// SQLitePoll returns a periodic job that stands in for the bells of other processes
// on the same file: whenever one of them has committed, the hub's watchers look again.
func SQLitePoll(ctx context.Context, hub *Hub, db *backend.SQLite, meter telemetry.Meter) (func(context.Context) error, error) {
	seen, err := db.ForeignVersion(ctx)
	if err != nil {
		return nil, err
	}
	wakeups := meter.Counter("signal.poll.wakeups_total", "Times that another process's write made the parked calls look again.")
	return func(ctx context.Context) error {
		version, err := db.ForeignVersion(ctx)
		if err == nil && version != seen {
			seen = version
			wakeups.Add(ctx, 1)
			hub.deliver(nil, true)
		}
		return err
	}, nil
}
