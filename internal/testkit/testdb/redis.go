package testdb

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

// Redis returns the URL of a fresh key prefix on the shared deployment. Its keys are removed when the test ends.
func Redis(t testing.TB) string {
	t.Helper()
	serverURL, separator := sharedServerURL(t, dbserver.RedisVariable), "?"
	if strings.Contains(serverURL, "?") {
		separator = "&"
	}
	require.False(t, strings.Contains(serverURL, "key_prefix="), "%s must not set key_prefix", dbserver.RedisVariable)
	storeURL := serverURL + separator + "key_prefix=" + uniqueName() + ":"
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
		defer cancel()
		db, err := redisdb.Open(ctx, storeURL)
		require.NoError(t, err, "connect to %s", dbserver.RedisVariable)
		err = db.ScanNames(ctx, "", func(ctx context.Context, name string) error { return db.Unlink(ctx, db.Key(name)).Err() })
		require.NoError(t, errors.Join(err, db.Close()))
	})
	return storeURL
}

// A RedisLayout says which servers a private deployment has.
type RedisLayout = dbserver.RedisLayout

// The layouts.
const (
	RedisCluster  = dbserver.RedisCluster
	RedisSingle   = dbserver.RedisSingle
	RedisSentinel = dbserver.RedisSentinel
	Valkey        = dbserver.Valkey

	OldestRedis        = dbserver.OldestRedis
	OldestDurableRedis = dbserver.OldestDurableRedis
)

// RedisServers is a deployment that belongs to one test, which may crash or reconfigure its nodes.
type RedisServers = dbserver.Redis

// A RedisNode is one of those servers.
type RedisNode = dbserver.RedisNode

// StartRedis starts a private deployment, which is removed when the test ends. The settings are lines of redis.conf.
func StartRedis(t testing.TB, layout RedisLayout, settings ...string) *RedisServers {
	t.Helper()
	servers, err := dbserver.StartRedis(t.Context(), layout, settings...)
	if errors.Is(err, dbserver.ErrNotInstalled) {
		skipOutsideCI(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, servers.Close()) })
	return servers
}
