package inbox

import (
	"go.opentelemetry.io/otel/metric/noop"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// NewHandler gives a test the service's rules on a store of its choosing.
func NewHandler(config Config, s store.Store) inboxv1.InboxServiceHandler {
	return &handler{store: s, loop: cas.NewLoop(), keepEmpty: config.KeepEmpty, deliveredBytes: noop.Float64Histogram{}, collected: noop.Float64Histogram{}}
}
