package redisdb_test

import (
	"context"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func requireRefused(t *testing.T, storeURL, cause string) {
	t.Helper()
	parsed, err := backend.ParseURL(storeURL)
	require.NoError(t, err)
	_, err = new(backend.Pools).Open(t.Context(), parsed)
	require.ErrorContains(t, err, cause)
	require.NotContains(t, err.Error(), "Hunter2")
}

func TestBadURLsAreRefusedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	server, err := url.Parse(testdb.StartRedis(t, testdb.RedisSingle).URL())
	require.NoError(t, err)
	password, _ := server.User.Password()
	for form, cause := range map[string]string{
		"redis://:Hunter2@HOST":                                    "WRONGPASS",
		"redis://Hunter2@HOST":                                     "NOAUTH",
		"redis://:Hunter2%zz@HOST":                                 "percent-encode",
		"redis://:Hunter2/Hunter2@HOST":                            "percent-encode",
		"redis://:Hunter2@HOSTx":                                   "check its hosts and ports",
		"redis://:Hunter2@HOST,":                                   "lacks a host",
		"redis://:Hunter2@HOST/first":                              "database number",
		"redis://:Hunter2@HOST?pool=1":                             "unexpected option: pool",
		"redis://:Hunter2@HOST?key_prefix={a}":                     "key_prefix",
		"redis://:Hunter2@HOST,HOST/1":                             "only database 0",
		"redis://:Hunter2@HOST,HOST?read_only=true":                "remove read_only",
		"redis://HOST?master_name=m&cluster=true&password=Hunter2": "keep one",
		"redis://:" + password + "@HOST,HOST":                      "not a Cluster",
	} {
		requireRefused(t, strings.ReplaceAll(form, "HOST", server.Host), cause)
	}
}

func TestAURLOfTheWrongServerSaysWhatToUse(t *testing.T) {
	t.Parallel()
	nodes := testdb.StartRedis(t, testdb.RedisSentinel).Nodes
	requireRefused(t, nodes[1].URL(), "is a replica")
	requireRefused(t, nodes[2].URL(), "add master_name")
	requireRefused(t, nodes[2].URL()+"?cluster=true", "add master_name")
	requireRefused(t, nodes[2].URL()+"?master_name=other", "other")
}

func TestKeysShareSlotsOnAClusterNamedByOneNode(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.StartRedis(t, testdb.RedisCluster).Nodes[0].URL()).Redis
	require.IsType(t, new(redis.ClusterClient), db.UniversalClient)
	slot := func(key string) int64 {
		slot, err := db.ClusterKeySlot(t.Context(), key).Result()
		require.NoError(t, err)
		return slot
	}
	for _, id := range append([]string{"{", "}", "}{", "{}{a}", "{{a}}", "a{b}{c}"}, servicetest.OddIDs...) {
		require.Equal(t, slot(db.Key(id)), slot(db.Beside(db.Key(id), "name", id)), id)
		require.Equal(t, slot(db.BucketKey("index", redisdb.BucketOf(id))), slot(db.InBucket("name", id)), id)
	}
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		require.EqualValues(t, 512+1024*bucket, slot(db.BucketKey("index", bucket)))
	}
}

func TestADemotedPrimaryAnswersNothing(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	db := servicetest.Open(t, servers.URL()).Redis
	successor, err := url.Parse(testdb.StartRedis(t, testdb.RedisSingle).URL())
	require.NoError(t, err)
	require.NoError(t, servers.Nodes[0].Do(t.Context(), "replicaof", successor.Hostname(), successor.Port()).Err())
	_, err = db.Now(t.Context(), "key")
	require.ErrorContains(t, err, "READONLY")
	require.True(t, backend.IsUnavailable(err))
}

func TestADeadlineEndsACallThatHangs(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	// With no timeout of the driver's own, only the deadline can end the call.
	db := servicetest.Open(t, servers.URL()+"?read_timeout=-1").Redis
	require.NoError(t, db.ClientPause(t.Context(), time.Hour).Err())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := db.Now(ctx, "key")
	require.True(t, backend.IsUnavailable(err), "error: %v", err)
}

// A lossyConn breaks as the reply "lose me" arrives, if it is armed.
type lossyConn struct {
	net.Conn
	armed *atomic.Bool
}

func (c lossyConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if strings.Contains(string(buffer[:n]), "lose me") && c.armed.Swap(false) {
		return 0, io.EOF
	}
	return n, err
}

func TestAScriptWhoseReplyIsLostRunsAgainOnlyIfItMay(t *testing.T) {
	t.Parallel()
	for _, layout := range []testdb.RedisLayout{testdb.RedisSingle, testdb.RedisCluster, testdb.RedisSentinel} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			db, armed := servicetest.Open(t, testdb.StartRedis(t, layout).URL()).Redis, new(atomic.Bool)
			require.NoError(t, db.EachPrimary(t.Context(), func(ctx context.Context, primary *redis.Client) error {
				primary.AddHook(lossyDialer{armed: armed})
				// The connections from before the hook must go.
				return primary.ClientKillByFilter(ctx, "user", "default", "skipme", "no").Err()
			}))
			require.Eventually(t, func() bool { return db.Del(t.Context(), "once").Err() == nil }, time.Minute, 10*time.Millisecond)
			const count = `redis.call('INCR', KEYS[1]) return {'lose me'}`

			armed.Store(true)
			err := db.Run(t.Context(), redisdb.Once(count), []string{"once"}).Err()
			require.True(t, backend.IsUnavailable(err), "error: %v", err)
			require.Equal(t, "1", db.Get(t.Context(), "once").Val())

			armed.Store(true)
			require.NoError(t, db.Run(t.Context(), redisdb.Repeatable(count), []string{"{once}again"}).Err())
			require.Equal(t, "2", db.Get(t.Context(), "{once}again").Val())
		})
	}
}

type lossyDialer struct{ armed *atomic.Bool }

func (d lossyDialer) DialHook(dial redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return lossyConn{conn, d.armed}, err
	}
}

func (lossyDialer) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (lossyDialer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
