package signal

import (
	"log/slog"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/services/signal/internal/bells"
	"aimon.example/sessiond.git/services/signal/internal/store"
	"aimon.example/sessiond.git/services/signal/internal/stream"
)

// NewHandler gives a test the service's rules on a store of its choosing.
func NewHandler(config Config, s store.Store) signalv1.SignalServiceHandler {
	streams := stream.New(s, stream.Limits{Retention: config.Retention, MaxBytes: int64(config.MaxBytes)})
	return &handler{streams: streams, hub: bells.NewHub(), scrub: new(backend.DB).Scrub, log: slog.Default()}
}
