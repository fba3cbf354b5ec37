package lease

import (
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

// NewHandler gives a test the service's rules on a store of its choosing.
func NewHandler(s store.Store) leasev1.LeaseServiceHandler { return &handler{store: s} }
