package lease_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	db := servicetest.Open(t, l.url).Redis
	// Another implementation's counter for session s is no lease on session fence:s.
	require.NoError(t, db.Set(t.Context(), "aimon:conv:lock:fence:s", 7, 0).Err())
	require.NotNil(t, l.acquire("s", "a", long))
	require.NotNil(t, l.acquire("fence:s", "b", long))
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:lease":               "hash",
		"conv:lock:s":                "string",
		"conv:lock:fence:s":          "string",
		"conv:lock-escaped:fence:s":  "string",
		"conv:fence:{42843}:s":       "string",
		"conv:fence:{14068}:fence:s": "string",
		"conv:holder:a":              "zset",
		"conv:holder:b":              "zset",
	})
	servicetest.RequireRedisFields(t, db, "schema:lease", "version", "oldestReader")
	require.Equal(t, "a:1", db.Get(t.Context(), "aimon:conv:lock:s").Val())
	require.Greater(t, db.TTL(t.Context(), "aimon:conv:holder:a").Val(), db.TTL(t.Context(), "aimon:conv:lock:s").Val())
}
