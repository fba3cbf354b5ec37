package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
)

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Redis
	require.NoError(t, db.Do(t.Context(), "XADD", db.Key("inbox:s:NEXT"), "*", "p", "{}").Err()) // Another implementation's message.
	r.deliverAs("s", 0, "former")
	r.deliverAs("s", 1, agent)
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:inbox":               "hash",
		"inbox:s:NEXT":               "stream",
		"mailbox:head:{3453}:s":      "hash",
		"mailbox:ready:{3453}:agent": "zset",
	})
	servicetest.RequireRedisFields(t, db, "mailbox:head:{3453}:s", "revision", "generation", "agentKey", "queuedAt", "readyAt")

	r.purge("s", 1)
	servicetest.RequireFrozenRedis(t, db, map[string]string{"schema:inbox": "hash", "mailbox:head:{3453}:s": "hash"})
}

func TestRedisOffersSessionsPastABucketThatFails(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Redis
	r.deliver("broken", "s")
	require.NoError(t, db.Set(t.Context(), db.BucketKey("mailbox:ready", redisdb.BucketOf("broken"))+":"+agent, "no sorted set", 0).Err())
	require.Equal(t, 1, r.ready())
	require.Equal(t, []string{"s"}, r.takeAll())
}
