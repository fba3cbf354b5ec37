package redisdb

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

func TestURLsReachTheDriverAsItExpectsThem(t *testing.T) {
	t.Parallel()
	parse := func(rawURL string) location {
		where, err := parseLocation(rawURL)
		require.NoError(t, err)
		return where
	}

	where := parse("valkeys://ann:p%40ss@localhost/3?key_prefix=app:&pool_size=5")
	single, err := redis.ParseURL(where.url.String())
	require.NoError(t, err)
	require.Equal(t, []any{"app:", false, "localhost:6379", "ann", "p@ss", 3, 5, "localhost"},
		[]any{where.prefix, where.cluster, single.Addr, single.Username, single.Password, single.DB, single.PoolSize, single.TLSConfig.ServerName})

	where = parse("redis://127.0.0.1:1, [::1]?addr=localhost:3")
	cluster, err := redis.ParseClusterURL(where.url.String())
	require.NoError(t, err)
	require.Equal(t, []any{"aimon:", true}, []any{where.prefix, where.cluster})
	require.ElementsMatch(t, []string{"127.0.0.1:1", "[::1]:6379", "localhost:3"}, cluster.Addrs)

	where = parse("redis://:outer@127.0.0.1,localhost:2/1?master_name=m&password=inner")
	sentinel, err := redis.ParseFailoverURL(where.url.String())
	require.NoError(t, err)
	require.Equal(t, []any{true, false, []string{"127.0.0.1:26379", "localhost:2"}, "outer", "inner", 1},
		[]any{where.sentinel, where.cluster, sentinel.SentinelAddrs, sentinel.SentinelPassword, sentinel.Password, sentinel.DB})
}
