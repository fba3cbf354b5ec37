package records

import (
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// NewHandler gives a test the service's rules on a store of its choosing.
func NewHandler(config Config, s store.Store) recordsv1.RecordStoreServiceHandler {
	return &handler{config: config, store: s, loop: cas.NewLoop(), scrub: new(backend.DB).Scrub}
}
