// Package rig runs the databases and sessiond processes of a benchmark, and reads what they use. It needs Linux.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/testkit/testdb/durable"
)

// A Backend is a kind of database.
type Backend string

// The backends.
const (
	Postgres Backend = "PostgreSQL"
	SQLite   Backend = "SQLite"
	Mongo    Backend = "MongoDB"
	Redis    Backend = "Redis"
)

var starters = map[Backend]func(context.Context) (*durable.Server, error){
	Postgres: durable.Postgres, Mongo: durable.Mongo, Redis: durable.Redis,
}

// A Rig starts each database server when it is first needed. It is not safe for concurrent use.
type Rig struct {
	// Binary is the path of sessiond.
	Binary string
	// Descriptions has the version and settings of each server that was started.
	Descriptions []string

	servers map[Backend]*durable.Server
	stores  int
}

// A Store is a database for one contender.
type Store struct {
	URL string
	// SQL is connected to it, if it is on PostgreSQL.
	SQL *pgxpool.Pool
	// Drop removes its data.
	Drop func() error

	pid int // of the database server; 0 for SQLite
}

// NewStore returns a store with no schema.
func (r *Rig) NewStore(ctx context.Context, backend Backend) (*Store, error) {
	if backend == SQLite {
		dir, err := os.MkdirTemp("", "sessiond-bench-")
		return &Store{URL: "sqlite:" + filepath.Join(dir, "bench.db"), Drop: func() error { return os.RemoveAll(dir) }}, err
	}
	server, err := r.server(ctx, backend)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	r.stores++
	name := fmt.Sprint("bench", r.stores)
	if backend != Redis {
		address.Path = "/" + name
	}
	empty := func() error { return server.Empty(context.WithoutCancel(ctx), name) }
	store := &Store{URL: address.String(), pid: server.PID, Drop: empty}
	if backend != Postgres {
		return store, nil
	}
	if err := execute(ctx, server.URL, "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	if err := execute(ctx, store.URL, "CREATE EXTENSION pg_stat_statements"); err != nil {
		return nil, err
	}
	store.SQL, err = pgxpool.New(ctx, store.URL)
	store.Drop = func() error {
		store.SQL.Close()
		return empty()
	}
	return store, err
}

func execute(ctx context.Context, databaseURL, statement string) error {
	pool, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = pool.Exec(ctx, statement)
	return err
}

func (r *Rig) server(ctx context.Context, backend Backend) (*durable.Server, error) {
	if server := r.servers[backend]; server != nil {
		return server, nil
	}
	server, err := starters[backend](ctx)
	if err != nil {
		return nil, err
	}
	if r.servers == nil {
		r.servers = map[Backend]*durable.Server{}
	}
	r.servers[backend], r.Descriptions = server, append(r.Descriptions, server.Description)
	return server, nil
}

// Close stops the database servers and removes their data.
func (r *Rig) Close() (err error) {
	for _, server := range r.servers {
		err = errors.Join(err, server.Close())
	}
	return err
}
