// Package inbox queues, for each agent, the sessions that need a worker. A queued session
// is always ready, or hidden until a time at which it becomes ready with no further write.
package inbox

import (
	"time"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// Config holds the service's flags.
type Config struct {
	ExpiryInterval time.Duration `name:"inbox-expiry-interval" default:"1m" help:"How often expired mailboxes are removed from the store."`
	KeepEmpty      time.Duration `name:"inbox-keep-empty" default:"1m" help:"How long a session's mailbox stays after it has left the queue, so that late calls are recognised."`
}

// Define returns the service with that configuration.
func Define(config Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{Service: "inbox", Files: store.SchemaFiles, RedisSteps: store.RedisSteps},
		Mount: func(host service.Host) error {
			mailboxes := store.New(host.DB)
			inboxv1.RegisterInboxServiceHandler(host.RPC, &handler{
				store: mailboxes, loop: cas.NewLoop(), keepEmpty: config.KeepEmpty,
				deliveredBytes: host.BackendMeter().Histogram("inbox.deliver.bytes", "The size of a delivery: its keys, and no input.", telemetry.Bytes),
				collected:      host.BackendMeter().Histogram("inbox.collect.batch_size", "How many ready sessions one poll of an agent's queue counted.", telemetry.Items),
			})
			host.Loops.Every("inbox expiry", config.ExpiryInterval, service.InBatches(mailboxes.RemoveExpired))
			return nil
		},
	}
}
