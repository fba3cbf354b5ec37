package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
)

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Redis
	r.deliverAs("s", 0, "former", items("old")...)
	r.deliverAs("s", 1, agent, items("t")...)
	r.hold("s", 1, long)
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:inbox":               "hash",
		"mailbox:head:{3453}:s":      "hash",
		"mailbox:queue:{3453}:s":     "zset",
		"mailbox:turns:{3453}:s":     "hash",
		"mailbox:ready:{3453}:agent": "zset",
	})
	servicetest.RequireRedisFields(t, db, "mailbox:head:{3453}:s",
		"revision", "generation", "agentKey", "itemCount", "fence", "released", "hiddenUntil", "readyAt")
	require.Equal(t, []string{"1 0000000000000000000 t"}, db.ZRange(t.Context(), db.Key("mailbox:queue:{3453}:s"), 0, -1).Val())

	r.purge("s", 1)
	servicetest.RequireFrozenRedis(t, db, map[string]string{"schema:inbox": "hash", "mailbox:head:{3453}:s": "hash"})
}
