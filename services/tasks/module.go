// Package tasks keeps the metadata of background tasks. A task ends once: only
// Put, which replaces it whole, changes a final state. Its text comes back byte for byte.
package tasks

import (
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/services/tasks/internal/store"
)

// Config holds the service's flags. It has none: the caller of Reap decides when a heartbeat has stopped.
type Config struct{}

// Define returns the service with that configuration.
func Define(Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{Service: "tasks", Files: store.SchemaFiles, RedisSteps: store.RedisSteps, RedisNeeds: redisdb.Needs{Durable: true}},
		Mount: func(host service.Host) error {
			tasksv1.RegisterTaskStoreServiceHandler(host.RPC, &handler{store: store.New(host.DB), loop: cas.NewLoop(), scrub: host.DB.Scrub})
			return nil
		},
	}
}
