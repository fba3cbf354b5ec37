// Package service is the frame that the six inner services share.
package service

import (
	"context"
	"log/slog"
	"time"

	"connectrpc.com/connect/v2"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/app/lifecycle"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	openTimeout        = 15 * time.Second
	redisCheckInterval = 5 * time.Second
)

// A Definition is all that the binary needs to know to run or migrate a service.
type Definition struct {
	Schema backend.Schema
	// Mount registers the service's handler and its background loops.
	Mount func(Host) error
}

// Name is the service's name in flags, logs and the schema table.
func (d Definition) Name() string { return d.Schema.Service }

// A Host is what a service borrows from its process.
type Host struct {
	DB    *backend.DB
	RPC   *connect.Server
	Loops *lifecycle.Loops
	Log   *slog.Logger
	Meter telemetry.Meter
}

// Common provides what the services of one process share. It needs a *slog.Logger and a *telemetry.Telemetry.
var Common = fx.Provide(lifecycle.New, newPools, newObserver, newServer)

func newPools(hooks fx.Lifecycle) *backend.Pools {
	pools := new(backend.Pools)
	hooks.Append(fx.StopHook(pools.Close))
	return pools
}

// Module runs the service on the database at url.
func (d Definition) Module(url backend.URL) fx.Option {
	return fx.Module(d.Name(), fx.Invoke(func(pools *backend.Pools, rpc *connect.Server, loops *lifecycle.Loops, log *slog.Logger, o *observer) error {
		ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
		defer cancel()
		db, err := pools.Open(ctx, url)
		if err != nil {
			return err
		}
		if err := d.Schema.Require(ctx, db); err != nil {
			return err
		}
		if db.Redis != nil {
			loops.Every(d.Name()+" store check", redisCheckInterval, func(ctx context.Context) error { return d.Schema.WatchRedis(ctx, db) })
		}
		o.mounted(d.Name(), db)
		return d.Mount(Host{DB: db, RPC: rpc, Loops: loops, Log: log.With("service", d.Name()), Meter: o.Meter})
	}))
}
