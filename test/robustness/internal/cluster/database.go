//go:build linux

package cluster

import (
	"context"
	"testing"
)

// Backends lists the names that Config.Backend takes.
var Backends = []string{"sqlite", "postgres", "mongo", "redis"}

var databases = map[string]func(testing.TB) Database{
	"sqlite": startSQLite, "postgres": startPostgres, "mongo": startMongo, "redis": startRedis,
}

// A Database is one run's own, so it can be crashed.
type Database interface {
	// Sizes returns the database's connections and what each table holds, by name.
	Sizes(ctx context.Context) (map[string]float64, error)

	flags() []string
	// faults returns those that are particular to the backend.
	faults(c *Cluster) []fault
	// wipeLeases removes the leases and their counters.
	wipeLeases(ctx context.Context) error
}
