// Package peers holds what sessiond is compared with. Each peer runs the durable turn on an empty PostgreSQL database.
package peers

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/cli/load"
)

// More than there are sessions, so that no peer waits for a connection.
const poolSize = 40

// A Peer is a target that is ready for turns.
type Peer struct {
	load.Target
	// PIDs are its processes, if it does not run in this one.
	PIDs  []int
	Close func() error
}

// A Starter starts a peer on a database.
type Starter func(ctx context.Context, databaseURL string) (*Peer, error)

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
