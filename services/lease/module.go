// Package lease decides who holds a session. At any moment of the database's
// clock a session has at most one live lease, and an expired lease never comes back.
//
// A session's lease has its own expiry, or names a worker and is live for as long as
// that worker's lease is. An expired lease stays until a gateway has taken and forgotten it.
package lease

import (
	"time"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

// Config holds the service's flags.
type Config struct {
	ExpiryInterval time.Duration `name:"lease-expiry-interval" default:"1m" help:"How often the store is searched for expired leases that outlived their worker's, so that a gateway removes them too."`
}

// Define returns the service with that configuration.
func Define(config Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{Service: "lease", Files: store.SchemaFiles, RedisNeeds: redisdb.Needs{Expiring: true}},
		Mount: func(host service.Host) error {
			h := &handler{store: store.New(host.DB)}
			leasev1.RegisterLeaseServiceHandler(host.RPC, h)
			host.Loops.Every("lease expiry", config.ExpiryInterval, service.InBatches(h.expireMissingWorkers))
			return nil
		},
	}
}
