package idempotency

import (
	"log/slog"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// NewHandler gives a test the service's rules on a store of its choosing.
func NewHandler(config Config, s store.Store) idempotencyv1.LedgerServiceHandler {
	host := service.Host{DB: new(backend.DB), Meter: telemetry.Off().Meter}
	return &handler{config: config, store: s, loop: cas.NewLoop(), meters: newTurnMeters(host), scrub: host.DB.Scrub, log: slog.Default()}
}

// WithTurnIDs lets a simulation replay: a sub-agent's session is named after a turn, and the stores order sessions by name.
func (c Config) WithTurnIDs(newID func(number int64) string) Config {
	c.newTurnID = newID
	return c
}
