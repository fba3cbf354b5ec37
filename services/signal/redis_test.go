package signal_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// storedRedisEvents also fails if a body outlives its chunk.
func (r replica) storedRedisEvents() (count int) {
	ctx, db := r.t.Context(), r.host.DB.Redis
	var chunks *redis.XMessageSliceCmd
	var bodies *redis.IntCmd
	_, err := db.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		chunks, bodies = tx.XRange(ctx, db.InBucket("signal:events", r.key), "-", "+"), tx.XLen(ctx, db.InBucket("signal:bodies", r.key))
		return nil
	})
	require.NoError(r.t, err)
	require.Len(r.t, chunks.Val(), int(bodies.Val()))
	for _, chunk := range chunks.Val() {
		var first, last int
		_, err := fmt.Sscanf(fmt.Sprint(chunk.Values["first"], " ", chunk.ID), "%d %d-0", &first, &last)
		require.NoError(r.t, err)
		count += last - first + 1
	}
	return count
}

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t))
	db := r.host.DB.Redis
	r.publish("A", 1, numbered(20_000)...)
	r.end("A", 1, 1)
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:signal":          "hash",
		"signal:head:{3453}:s":   "hash",
		"signal:events:{3453}:s": "stream",
		"signal:bodies:{3453}:s": "stream",
		"signal:turns:{3453}:s":  "zset",
		"signal:spans:{3453}:s":  "zset",
		"signal:due:{3453}":      "zset",
	})
	servicetest.RequireRedisFields(t, db, "signal:head:{3453}:s", "revision", "releasedAt", "state", "runKey", "runBase", "runNext", "keptSize",
		"tailFirst", "tailLast", "generation", "turnId", "attempt", "tailOffset", "tailSize", "lastEventAt", "tail")
	first := db.XRange(t.Context(), db.Key("signal:events:{3453}:s"), "1-0", "1-0").Val()
	require.Len(t, first, 1)
	require.Equal(t, []string{"attempt", "createdAt", "first", "generation", "kind", "offset", "releases", "size", "turnId"},
		slices.Sorted(maps.Keys(first[0].Values)))
	require.Equal(t, []string{"A\x00" + "0000000000000020002" + "0000000000000000001"},
		db.ZRange(t.Context(), db.Key("signal:turns:{3453}:s"), 0, -1).Val())

	require.Equal(t, 1, r.sweep(0))
	servicetest.RequireFrozenRedis(t, db, map[string]string{"schema:signal": "hash", "signal:head:{3453}:s": "hash"})
}

func TestRedisWatchersLookAgainAfterASubscriptionIsLost(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	r, other := start(t, servers.URL()), start(t, servers.URL())
	db, w := r.host.DB.Redis, other.watch()
	awaitSubscribers := func() {
		require.Eventually(t, func() bool {
			return db.PubSubNumSub(t.Context(), "aimon:conv:bells").Val()["aimon:conv:bells"] == 2
		}, patience, 10*time.Millisecond, "one subscription for each process")
	}
	awaitSubscribers()
	r.ring("before")
	require.Equal(t, []string{"before"}, w.keysThrough("before"))

	require.NoError(t, db.ClientKillByFilter(t.Context(), "type", "pubsub").Err())
	w.awaitMissed()
	awaitSubscribers()
	r.ring("after")
	require.Equal(t, []string{"after"}, w.keysThrough("after"))
}

func TestRedisStreamStartsAgainAfterAWipe(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	r, other := start(t, servers.URL()), start(t, servers.URL())
	r.publish("A", 1, "lost", "lost too")
	require.NoError(t, servers.Nodes[0].Do(t.Context(), "flushall").Err())
	servicetest.RequireReason(t, fault.TurnNotRunning, r.tryEmit(1, nil, "before the run is opened again"))
	other.publish("A", 1, "first")
	cursor := other.cursor()
	r.publish("A", 1, "second")
	other.requireRead(cursor, "", "second")
}
