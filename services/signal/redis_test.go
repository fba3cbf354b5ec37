package signal_test

import (
	"github.com/stretchr/testify/require"
)

func (r replica) storedRedisEvents() int {
	db := r.host.DB.Redis
	events, err := db.XLen(r.t.Context(), db.InBucket("signal:events", r.key)).Result()
	require.NoError(r.t, err)
	bodies, err := db.XLen(r.t.Context(), db.InBucket("signal:bodies", r.key)).Result()
	require.NoError(r.t, err)
	// A trim may come between the two, but a body must never outlive its event.
	return int(max(events, bodies))
}
