package bells

import (
	"context"
	"errors"
	"time"

	"github.com/grafana/dskit/backoff"
	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
)

var errDeaf = errors.New("the listening connection did not hear a probe")

// listener is the state that Listen keeps from one connection to the next.
type listener struct {
	*Postgres
	checkEvery time.Duration
	pause      *backoff.Backoff
	// Each trouble is logged once, until the listener hears itself again.
	warnedDeaf, warnedLost bool
	everHeard              bool
}

// Listen keeps one connection to source listening, outside its pool, until ctx
// ends. At each interval it checks that the connection still hears.
func (p *Postgres) Listen(ctx context.Context, source *backend.Postgres, checkEvery time.Duration) {
	l := listener{Postgres: p, checkEvery: checkEvery, pause: backoff.New(ctx, linkBackoff)}
	for ; l.pause.Ongoing(); l.pause.Wait() {
		err := l.connectAndHear(ctx, source)
		if ctx.Err() == nil {
			p.reconnects.Add(ctx, 1)
		}
		switch deaf := errors.Is(err, errDeaf); {
		case ctx.Err() != nil:
		case deaf && !l.warnedDeaf:
			l.warnedDeaf = true
			p.log.WarnContext(ctx, "LISTEN hears nothing, so other replicas' changes are noticed only by polling; "+
				"behind a pooler in transaction mode, set --signal-listen-store to a direct connection to the same database")
			if source.Pooled() && !l.everHeard {
				// Each new try would leave one more of the pooler's server sessions listening.
				<-ctx.Done()
			}
		case !deaf && !l.warnedLost:
			l.warnedLost = true
			p.log.WarnContext(ctx, "the listening connection failed; reconnecting", "error", err)
		}
	}
}

func (l *listener) connectAndHear(ctx context.Context, source *backend.Postgres) error {
	conn, err := source.ConnectOutsidePool(ctx)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgresTimeout)
		defer cancel()
		_ = conn.Close(ctx) // The socket is closed either way.
	}()
	listenCtx, cancel := context.WithTimeout(ctx, postgresTimeout)
	defer cancel()
	if _, err := conn.Exec(listenCtx, "LISTEN "+PostgresChannel); err != nil {
		return err
	}
	// Notices begun before now may have committed too early for this connection.
	heard := l.begun.Load()
	// Only after LISTEN: a change is then either rung here, or seen by the waiters that look again.
	l.hub.deliver(nil, true)

	for {
		// Only a notice that has committed is owed, so a busy or failing pool does not pass for deafness.
		owed := l.committed.Load()
		l.probe()
		own, err := l.hear(ctx, conn)
		if err != nil {
			return err
		}
		if heard = max(heard, own); heard < owed {
			return errDeaf
		}
	}
}

// hear delivers other replicas' bells for one interval, and returns the number of the last notice of its own.
func (l *listener) hear(ctx context.Context, conn *pgx.Conn) (own int64, err error) {
	interval, cancel := context.WithTimeout(ctx, l.checkEvery)
	defer cancel()
	for interval.Err() == nil {
		// pgx leaves the connection usable when this wait times out.
		notification, err := conn.WaitForNotification(interval)
		if err != nil && (interval.Err() == nil || conn.IsClosed()) {
			return own, err
		}
		if notification == nil {
			continue
		}
		n, ok := decodeNotice(notification.Payload)
		if !ok {
			continue
		}
		l.gaps.heard(ctx, n.sender, n.number)
		switch {
		case n.sender == l.id: // Ring has delivered these already.
			own, l.everHeard, l.warnedDeaf, l.warnedLost = n.number, true, false, false
			l.pause.Reset()
			l.stopwatch.heard(ctx, n.number)
		case len(n.batch.GetBells()) > 0 || n.batch.GetMissed():
			l.hub.deliver(n.batch.GetBells(), n.batch.GetMissed())
		}
	}
	return own, ctx.Err()
}
