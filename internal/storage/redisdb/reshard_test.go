package redisdb_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestAScriptIsNotCutShortWhileItsSlotMoves(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisCluster)
	db, from, to := servicetest.Open(t, servers.URL()).Redis, servers.Nodes[0], servers.Nodes[1]
	do := func(node *testdb.RedisNode, args ...any) any {
		reply, err := node.Do(ctx, args...).Result()
		require.NoError(t, err)
		return reply
	}
	key := db.BucketKey("set", 0)
	replace := redisdb.Once(`redis.call('SPOP', KEYS[1]) return {redis.call('SADD', KEYS[1], ARGV[#ARGV])}`)
	requireRefused := func() {
		err := db.Run(ctx, replace, []string{key}, "new").Err()
		require.True(t, redisdb.IsUnavailable(err), "error: %v", err)
		require.Equal(t, []string{"old"}, db.SMembers(ctx, key).Val())
	}
	require.NoError(t, db.SAdd(ctx, key, "old").Err())

	slot, toID := do(from, "cluster", "keyslot", key), do(to, "cluster", "myid")
	do(to, "cluster", "setslot", slot, "importing", do(from, "cluster", "myid"))
	do(from, "cluster", "setslot", slot, "migrating", toID)
	requireRefused()

	target, err := url.Parse(to.URL())
	require.NoError(t, err)
	password, _ := target.User.Password()
	do(from, "migrate", target.Hostname(), target.Port(), key, 0, 60_000, "auth", password)
	requireRefused()

	do(to, "cluster", "setslot", slot, "node", toID)
	do(from, "cluster", "setslot", slot, "node", toID)
	require.NoError(t, db.Run(ctx, replace, []string{key}, "new").Err())
	require.Equal(t, []string{"new"}, db.SMembers(ctx, key).Val())
}
