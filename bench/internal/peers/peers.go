// Package peers holds what sessiond is compared with. Each peer runs turns on an empty PostgreSQL database.
package peers

import (
	"context"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"
)

// More than there are sessions, so that no peer waits for a connection.
const poolSize = 40

// A turn that fails returns its error. Logs would only add one for every turn that an overloaded run abandons.
var noLog = slog.New(slog.DiscardHandler)

// A Peer is a target that is ready for turns.
type Peer[Target any] struct {
	Target Target
	// Servers and Clients are its processes, apart from this one.
	Servers, Clients []int
	Close            func() error
}

// A Starter starts a peer on a database.
type Starter[Target any] func(ctx context.Context, databaseURL string) (*Peer[Target], error)

// closers stop the parts of a peer, last first.
type closers []func()

func (c *closers) add(stop func()) { *c = append(*c, stop) }

func (c *closers) close() error {
	for _, stop := range slices.Backward(*c) {
		stop()
	}
	return nil
}

func (c *closers) closeIf(failure *error) {
	if *failure != nil {
		_ = c.close()
	}
}

func openPool(ctx context.Context, databaseURL, schema string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	config.MaxConns = poolSize
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := pool.Exec(ctx, schema); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

func closerOf(pool *pgxpool.Pool) func() error {
	return func() error {
		pool.Close()
		return nil
	}
}

// keepsSessions leaves the cleaning up to whoever drops the database.
type keepsSessions struct{}

func (keepsSessions) Finish(context.Context, []string) error { return nil }
