package lease_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	db := servicetest.Open(t, l.url).Redis
	// Another implementation's counter for session s is no lease on session fence:s.
	require.NoError(t, db.Set(t.Context(), "aimon:conv:lock:fence:s", 7, 0).Err())
	require.NotNil(t, l.acquire("s", "a", long))
	l.open("s")
	require.NotNil(t, l.acquireFor("fence:s", "b", "s"))
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:lease":                "hash",
		"conv:lock:s":                 "string",
		"conv:lock:fence:s":           "string",
		"conv:lock-escaped:fence:s":   "string",
		"conv:fence:{42843}:s":        "string",
		"conv:fence:{14068}:fence:s":  "string",
		"conv:lease:{42843}:s":        "hash",
		"conv:lease:{14068}:fence:s":  "hash",
		"conv:holder-leases:a":        "zset",
		"conv:holder-leases:b":        "zset",
		"conv:lease-expiry:{3453}":    "zset",
		"conv:worker:{3453}:s":        "hash",
		"conv:worker-leases:{3453}:s": "zset",
		"conv:worker-expiry:{3453}":   "zset",
	})
	servicetest.RequireRedisFields(t, db, "schema:lease", "version", "oldestReader")
	require.Equal(t, "a:1", db.Get(t.Context(), "aimon:conv:lock:s").Val())
	require.Positive(t, db.TTL(t.Context(), "aimon:conv:lock:s").Val())
	servicetest.RequireRedisFields(t, db, "conv:lease:{42843}:s", "lock", "worker", "entry")
	servicetest.RequireRedisFields(t, db, "conv:worker:{3453}:s", "expiresAt", "report", "openedAt", "reportedAt")
}

func TestRedisKeepsOnlyCountersOnceAllIsForgotten(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	l.open("w")
	for _, key := range []string{"released", "taken over", "forgotten"} {
		l.acquireFor(key, key, "w")
	}
	require.Nil(t, l.acquireFor("released", "refused", "w"))
	l.release("released", "released")
	l.runOut("w")
	l.acquire("taken over", "a", brief)
	l.awaitExpiry("taken over")
	l.acquire("taken over", "b", brief)
	l.awaitExpiry("taken over")
	workers, expired := l.awaitTaken(2, long)
	l.forget(workers, expired...)

	for name := range servicetest.RedisKeys(t, servicetest.Open(t, l.url).Redis) {
		require.Regexp(t, "^(schema|conv:fence):", name)
	}
}

func TestRedisLocksOfFormat1AreHeldAndTakenOnceExpired(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	db := servicetest.Open(t, l.url).Redis
	for _, key := range []string{"released", "extended"} {
		require.NoError(t, db.Set(t.Context(), db.Key("conv:lock:"+key), "a:7", long).Err())
		require.EqualValues(t, 7, l.holder(key).GetToken())
		require.Nil(t, l.acquire(key, "b", long))
	}
	l.release("released", "a")
	require.Nil(t, l.holder("released"))
	require.True(t, l.extend("extended", "a", brief))
	_, expired := l.awaitTaken(1, long)
	require.Equal(t, "extended", expired[0].GetSessionKey())
}

func TestRedisTakesExpiredLeasesPastABucketAndALeaseThatFail(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	db := servicetest.Open(t, l.url).Redis
	for _, key := range []string{"s", "broken"} {
		l.acquire(key, key, brief)
		l.awaitExpiry(key)
	}
	require.NoError(t, db.Set(t.Context(), db.Beside(db.Key("conv:lock:broken"), "conv:lease", "broken"), "no hash", 0).Err())
	breakBucket := func(bucket redisdb.Bucket) {
		require.NoError(t, db.Set(t.Context(), db.BucketKey("conv:worker-expiry", bucket), "no sorted set", 0).Err())
	}
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		if bucket != redisdb.BucketOf("s") && bucket != redisdb.BucketOf("broken") {
			breakBucket(bucket)
		}
	}
	_, expired := l.awaitTaken(1, long)
	require.Equal(t, "s", expired[0].GetSessionKey())

	breakBucket(redisdb.BucketOf("s"))
	breakBucket(redisdb.BucketOf("broken"))
	_, err := store.New(servicetest.Open(t, l.url)).TakeExpired(t.Context(), 1, long)
	require.ErrorContains(t, err, "WRONGTYPE")
}

func TestRedisListsAndKeepsAWorkersLeasesThatItCannotRead(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	db := servicetest.Open(t, l.url).Redis
	l.open("w")
	for _, key := range []string{"a", "broken", "c"} {
		l.acquireFor(key, "holder of "+key, "w")
	}
	hash := db.Beside(db.Key("conv:lock:broken"), "conv:lease", "broken")
	fields := db.HGetAll(t.Context(), hash).Val()
	require.NoError(t, db.Set(t.Context(), hash, "no hash", 0).Err())

	res, err := l.rpc.ListHeld(t.Context(), &leasev1.ListHeldRequest{WorkerKey: "w", Limit: 10})
	require.NoError(t, err)
	require.Len(t, res.GetLeases(), 3)
	for _, lease := range res.GetLeases() {
		require.Equal(t, "holder of "+lease.GetSessionKey(), lease.GetHolderId())
	}

	l.runOut("w")
	_, err = l.rpc.Forget(t.Context(), &leasev1.ForgetRequest{WorkerKeys: []string{"w"}})
	require.Error(t, err)
	require.NoError(t, db.Del(t.Context(), hash).Err())
	require.NoError(t, db.HSet(t.Context(), hash, fields).Err())
	require.Equal(t, []string{"broken"}, l.held("w"))
	workers, _ := l.awaitTaken(1, long)
	l.forget(workers)
	require.Empty(t, l.held("w"))
}

// Keys are deleted one at a time, so a lease that is won meanwhile may keep any of its own.
func TestRedisLeasesThatLoseSomeOfTheirKeysHoldNoSessionForEver(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	db := servicetest.Open(t, l.url).Redis
	keysOf := func(id string) []string {
		lock := db.Key("conv:lock:" + id)
		return []string{lock, db.Beside(lock, "conv:lease", id), db.InBucket("conv:worker", id), db.InBucket("conv:worker-leases", id)}
	}
	for subset := range 1 << len(keysOf("")) {
		id := fmt.Sprintf("%04b", subset)
		l.open(id)
		l.acquireFor(id, id, id)
		for i, key := range keysOf(id) {
			if subset&(1<<i) != 0 {
				require.EqualValues(t, 1, db.Del(t.Context(), key).Val(), key)
			}
		}
		if l.holder(id) != nil {
			require.Equal(t, []string{id}, l.held(id), "a heartbeat must find each lease that is live")
			l.runOut(id)
		}
		require.Nil(t, l.holder(id), id)
		require.NotNil(t, l.acquire(id, "next", long), id)
		require.Equal(t, "next", l.holder(id).GetHolderId())
	}
}
