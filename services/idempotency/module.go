// Package idempotency is the ledger: it knows each turn's key, input, state and
// result. A key names one turn, a session runs one turn at a time, by priority
// and then in the order they were put, and a final state never changes.
package idempotency

import (
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// Config holds the service's flags.
type Config struct {
	MaxQueuedTurns int32         `name:"max-queued-turns" default:"1000" help:"How many turns may wait in one session."`
	Retention      time.Duration `name:"turn-retention" default:"24h" help:"How long a turn's idempotency key is kept after it ends, and if it succeeded its input, answer and steps."`
	ExpiryInterval time.Duration `name:"turn-expiry-interval" default:"1m" help:"How often turns past their retention are expired."`
	InterruptGrace time.Duration `name:"interrupt-grace" default:"30s" help:"How long a turn may go on after an interrupt or its deadline, before the session is taken from its worker."`
	OldWaitAge     time.Duration `name:"old-wait-age" default:"72h" help:"After how long an open wait that has no timeout is logged and counted as old."`

	// newTurnID is nil outside a simulation.
	newTurnID func(number int64) string
}

// Define returns the service with that configuration.
func Define(config Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{
			Service: "idempotency", Files: store.SchemaFiles, Backfill: store.Backfill{}, RedisSteps: store.RedisSteps, RedisNeeds: redisdb.Needs{Durable: true},
		},
		Mount: func(host service.Host) error {
			entries := store.New(host.DB)
			tallies := newTallier(entries)
			host.Loops.Run("backlog counts", tallies.run)
			idempotencyv1.RegisterLedgerServiceHandler(host.RPC, &handler{
				config: config, store: entries, loop: cas.NewLoop(), meters: newTurnMeters(host), scrub: host.DB.Scrub, log: host.Log, tallies: tallies,
			})
			host.Loops.Every("turn expiry", config.ExpiryInterval, service.InBatches(measureExpiry(host.BackendMeter(), entries.Expire)))
			mountWebhooks(host, entries, config.ExpiryInterval)
			reportBacklog(host, entries)
			reportOverdueTimers(host, entries)
			if host.DB.Mongo != nil {
				reportMongoExpiryLag(host)
			}
			return nil
		},
	}
}
