// Package signal keeps each session's recent events, and carries bells between
// gateways. A reader that resumes from a cursor gets every later event once and
// in order, or is told that they expired. Bells may be lost: they only cut a wait short.
package signal

import (
	"context"
	"errors"
	"fmt"
	"time"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/services/signal/internal/bells"
	"aimon.example/sessiond.git/services/signal/internal/store"
	"aimon.example/sessiond.git/services/signal/internal/stream"
)

const listenCheckInterval = 5 * time.Second

// Config holds the service's flags.
type Config struct {
	Retention      time.Duration `name:"event-retention" default:"5m" help:"How long a turn's events are kept after it ends."`
	MaxBytes       size.Bytes    `name:"max-session-event-bytes" default:"64MiB" help:"The most that one session's events may take. Past it, the oldest are dropped."`
	ExpiryInterval time.Duration `name:"event-expiry-interval" default:"15s" help:"How often expired events are removed from the store."`
	ListenStore    backend.URL   `name:"signal-listen-store" placeholder:"URL" help:"A direct connection to the signal service's PostgreSQL database, for LISTEN. Needed behind a pooler in transaction mode."`
}

func (c Config) check(db *backend.DB) error {
	if listen := c.ListenStore.Kind(); listen != "" && (listen != backend.KindPostgres || db.Postgres == nil) {
		return errors.New("--signal-listen-store and the signal service's store must both be PostgreSQL URLs")
	}
	return nil
}

// Define returns the service with that configuration.
func Define(config Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{Service: "signal", Files: store.SchemaFiles},
		Mount: func(host service.Host) error {
			if err := config.check(host.DB); err != nil {
				return err
			}
			hub := bells.NewHub()
			if err := linkReplicas(host, hub, config.ListenStore); err != nil {
				return err
			}
			streams := stream.New(store.New(host.DB), stream.Limits{Retention: config.Retention, MaxBytes: int64(config.MaxBytes)})
			signalv1.RegisterSignalServiceHandler(host.RPC, &handler{
				streams: streams, hub: hub, scrub: host.DB.Scrub, draining: host.Loops.Draining(), log: host.Log,
			})
			host.Loops.Every("event trim", config.ExpiryInterval, service.InBatches(streams.TrimDue))
			return nil
		},
	}
}

// linkReplicas registers the loops that join the hub to those of other processes.
func linkReplicas(host service.Host, hub *bells.Hub, listenStore backend.URL) error {
	if host.DB.SQLite != nil {
		link, err := bells.NewSQLite(context.Background(), hub, host.DB.SQLite, host.Log, host.BackendMeter())
		if err != nil {
			return err
		}
		host.Loops.Run("bell sender", link.Send)
		host.Loops.Every("bell poll", bells.SQLiteInterval, link.Poll)
		return nil
	}

	if host.DB.Mongo != nil {
		link := bells.NewMongo(hub, host.DB.Mongo, host.Log, host.BackendMeter())
		host.Loops.Run("bell sender", link.Send)
		host.Loops.Run("bell listener", link.Listen)
		return nil
	}

	if host.DB.Redis != nil {
		link := bells.NewRedis(hub, host.DB.Redis.Client, host.Log, host.BackendMeter())
		host.Loops.Run("bell sender", link.Send)
		host.Loops.Run("bell listener", func(ctx context.Context) { link.Listen(ctx, listenCheckInterval) })
		return nil
	}

	source, own := host.DB, new(backend.Pools)
	if listenStore.Kind() != "" {
		var err error
		if source, err = own.Open(context.Background(), listenStore); err != nil {
			return fmt.Errorf("--signal-listen-store: %w", err)
		}
	}
	link := bells.NewPostgres(hub, host.DB.Postgres, host.Log, host.BackendMeter())
	host.Loops.Run("bell sender", link.Send)
	host.Loops.Run("bell listener", func(ctx context.Context) {
		defer own.Close()
		link.Listen(ctx, source.Postgres, listenCheckInterval)
	})
	return nil
}
