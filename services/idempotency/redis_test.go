package idempotency_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	db := servicetest.Open(t, l.url)
	l.run(&pb.PutRequest{IdempotencyKey: "k"}, succeeded)
	servicetest.RequireFrozenRedis(t, db.Redis, map[string]string{
		"schema:idempotency":       "hash",
		"ledger:head:{3453}:s":     "hash",
		"ledger:entries:{3453}:s":  "hash",
		"ledger:order:{3453}:s":    "zset",
		"ledger:places:{3453}":     "zset",
		"ledger:expiry:{3453}":     "zset",
		"ledger:unfinished:{3453}": "zset",
	})
	const seq = "0000000000000000001"
	servicetest.RequireRedisFields(t, db.Redis, "ledger:head:{3453}:s", "revision", "state", "firstSeq", "yieldAsked")
	servicetest.RequireRedisFields(t, db.Redis, "ledger:entries:{3453}:s",
		"key:k", seq+":key", seq+":state", seq+":size", seq+":detail", seq+":input", seq+":result", seq+":listed")
	require.Equal(t, []string{"0:" + seq, "3:" + seq}, db.Redis.ZRange(t.Context(), db.Redis.Key("ledger:order:{3453}:s"), 0, -1).Val())
	require.Regexp(t, `^3:\x1f\d{14}\.\d{9}s\x1f011$`, db.Redis.ZRange(t.Context(), db.Redis.Key("ledger:places:{3453}"), 0, -1).Val()[0])

	_, err := store.New(db).Erase(t.Context(), "s", 1, 10)
	require.NoError(t, err)
	servicetest.RequireFrozenRedis(t, db.Redis, map[string]string{
		"schema:idempotency": "hash", "ledger:head:{3453}:s": "hash", "ledger:unfinished:{3453}": "zset",
	})

	l.put(&pb.PutRequest{NotBefore: timestamppb.New(time.Now().Add(time.Hour))})
	require.Equal(t, []string{"s"}, db.Redis.ZRange(t.Context(), db.Redis.Key("ledger:due:{3453}"), 0, -1).Val())
}

func TestRedisReadsHeadsAndSweepsPastBucketsThatFail(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Redis(t))
	db := servicetest.Open(t, l.url)
	breakBucket := func(bucket redisdb.Bucket) {
		require.NoError(t, db.Redis.Set(t.Context(), db.Redis.BucketKey("ledger:unfinished", bucket), "no sorted set", 0).Err())
	}
	l.put(&pb.PutRequest{})
	l.of("broken").put(&pb.PutRequest{})
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		if bucket != redisdb.BucketOf("s") {
			breakBucket(bucket)
		}
	}
	req := &pb.FindHeadsRequest{SessionKeys: []string{"s", "broken"}}
	res, err := l.rpc.FindHeads(t.Context(), req)
	require.NoError(t, err)
	require.True(t, res.GetPartial())
	require.EqualValues(t, 1, res.GetHeads()["s"].GetQueued())
	taken, err := store.New(db).TakeUnchecked(t.Context(), 0, 10)
	require.NoError(t, err)
	require.Equal(t, []string{"s"}, taken)

	breakBucket(redisdb.BucketOf("s"))
	_, err = l.rpc.FindHeads(t.Context(), req)
	require.Error(t, err)
	_, err = store.New(db).TakeUnchecked(t.Context(), 0, 10)
	require.Error(t, err)
}
