package redisdb_test

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var (
	increment = redisdb.Once(`return {redis.call('INCR', KEYS[1])}`)
	get       = redisdb.Repeatable(`return {redis.call('GET', KEYS[1]) or 0}`)
)

// openDurable returns a client with its own connections and memory, as another process would have.
func openDurable(t *testing.T, storeURL string) *redisdb.Client {
	t.Helper()
	db := servicetest.Open(t, storeURL).Redis
	require.NoError(t, redisdb.CreateMarkers(t.Context(), db.Client))
	return db.Durable()
}

func do(t *testing.T, node *testdb.RedisNode, args ...any) any {
	t.Helper()
	reply, err := node.Do(t.Context(), args...).Result()
	require.NoError(t, err)
	return reply
}

func info(t *testing.T, node *testdb.RedisNode, field string) string {
	t.Helper()
	return regexp.MustCompile(`\n` + field + `:(\S*)`).FindStringSubmatch(do(t, node, "info").(string))[1]
}

func awaitOnlineReplicas(t *testing.T, primary *testdb.RedisNode, count int) {
	t.Helper()
	eventually(t, func() bool {
		return strings.Count(do(t, primary, "info", "replication").(string), "state=online") == count
	})
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "the condition never held")
	}
}

func addReplica(t *testing.T, servers *testdb.RedisServers, primary *testdb.RedisNode) *testdb.RedisNode {
	t.Helper()
	add := servers.AddReplica
	if info(t, primary, "cluster_enabled") == "1" {
		add = servers.AddClusterReplica
	}
	replica, err := add(t.Context(), primary)
	require.NoError(t, err)
	return replica
}

func freeze(t *testing.T, node *testdb.RedisNode) (thaw func()) {
	t.Helper()
	pid, err := strconv.Atoi(info(t, node, "process_id"))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	return func() { require.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }
}

// awaitValue waits until a read is answered, and requires that answer.
func awaitValue(t *testing.T, db *redisdb.Client, key string, want int) {
	t.Helper()
	var got int
	eventually(t, func() bool { return db.Run(t.Context(), get, []string{key}).Scan(&got) == nil })
	require.Equal(t, want, got)
}

// awaitCheck is for a primary with replicas, which may answer too late on a busy machine.
func awaitCheck(t *testing.T, db *redisdb.Client) {
	t.Helper()
	eventually(t, func() bool { return db.CheckData(t.Context()) == nil })
}

func requireUnavailable(t *testing.T, reply *redisdb.Reply, cause string) {
	t.Helper()
	require.ErrorContains(t, reply.Err(), cause)
	require.True(t, backend.IsUnavailable(reply.Err()), "error: %v", reply.Err())
}

// moveSlot moves a key's slot between two primaries. It calls during when the keys have moved, and the slot has not.
func moveSlot(t *testing.T, servers *testdb.RedisServers, key string, from, to *testdb.RedisNode, during func()) {
	t.Helper()
	slot, toID := do(t, from, "cluster", "keyslot", key), do(t, to, "cluster", "myid")
	do(t, to, "cluster", "setslot", slot, "importing", do(t, from, "cluster", "myid"))
	do(t, from, "cluster", "setslot", slot, "migrating", toID)
	target, err := url.Parse(to.URL())
	require.NoError(t, err)
	password, _ := target.User.Password()
	for _, name := range do(t, from, "cluster", "getkeysinslot", slot, 100).([]any) {
		do(t, from, "migrate", target.Hostname(), target.Port(), name, 0, 60_000, "auth", password)
	}
	during()
	do(t, to, "cluster", "setslot", slot, "node", toID)
	for _, node := range servers.Nodes[:3] {
		do(t, node, "cluster", "setslot", slot, "node", toID)
	}
}

func TestNothingIsAnsweredThatAFrozenReplicaLacks(t *testing.T) {
	t.Parallel()
	for _, layout := range []testdb.RedisLayout{testdb.RedisSingle, testdb.Valkey, testdb.OldestDurableRedis, testdb.RedisCluster, testdb.RedisSentinel} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			ctx, servers := t.Context(), testdb.StartRedis(t, layout)
			writer, reader := openDurable(t, servers.URL()), openDurable(t, servers.URL())
			key := writer.BucketKey("count", 0) // On a Cluster, the first node has it.
			require.NoError(t, writer.Run(ctx, increment, []string{key}).Err())

			// Neither client has seen this replica yet. With Sentinel it is the second.
			replica := addReplica(t, servers, servers.Nodes[0])
			awaitOnlineReplicas(t, servers.Nodes[0], map[bool]int{false: 1, true: 2}[layout == testdb.RedisSentinel])
			thaw := freeze(t, replica)
			do(t, servers.Nodes[0], "script", "flush")
			requireUnavailable(t, writer.Run(ctx, increment, []string{key}), "replicas have answered")
			require.Equal(t, "2", writer.Get(ctx, key).Val(), "the write is visible, and was sent once")
			requireUnavailable(t, reader.Run(ctx, get, []string{key}), "replicas have answered")
			if layout == testdb.RedisCluster {
				require.NoError(t, writer.Run(ctx, increment, []string{writer.BucketKey("count", 15)}).Err(), "another primary is not held up")
			}

			thaw()
			awaitValue(t, reader, key, 2)
		})
	}
}

func TestARedisWithoutWaitAOFServesOnlyDataThatMayBeLost(t *testing.T) {
	t.Parallel()
	ctx, storeURL := t.Context(), testdb.StartRedis(t, testdb.OldestRedis).URL()
	db := servicetest.Open(t, storeURL).Redis
	require.NoError(t, db.CheckSettings(ctx, redisdb.Needs{Expiring: true}))
	require.ErrorContains(t, db.CheckSettings(ctx, redisdb.Needs{Durable: true}), "use Redis 7.2 or later")
	require.NoError(t, openDurable(t, storeURL+"?allow_data_loss=true").Run(ctx, increment, []string{"count"}).Err())
}

func TestAReplicaIsWaitedForUntilTheOperatorForgetsIt(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisSingle)
	primary, db, key := servers.Nodes[0], openDurable(t, servers.URL()), []string{"count"}
	replica := addReplica(t, servers, primary)
	awaitOnlineReplicas(t, primary, 1)
	awaitValue(t, db, key[0], 0)

	require.NoError(t, replica.Stop())
	awaitOnlineReplicas(t, primary, 0)
	const remedy = "0 of its 1 replicas are connected: bring the others back or, if they are gone for good, run sessiond migrate --forget-missing-replicas"
	requireUnavailable(t, openDurable(t, servers.URL()).Run(ctx, increment, key), remedy)
	require.NoError(t, primary.Stop())
	require.NoError(t, primary.Start(ctx))
	requireUnavailable(t, db.Run(ctx, get, key), remedy)

	require.NoError(t, servicetest.Open(t, servers.URL()).Redis.ForgetMissingReplicas(ctx))
	require.NoError(t, db.Run(ctx, increment, key).Err())
}

func TestAReplicaThatIsReplacedCountsOnce(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisSingle)
	primary, db := servers.Nodes[0], openDurable(t, servers.URL())
	old := addReplica(t, servers, primary)
	awaitOnlineReplicas(t, primary, 1)
	awaitCheck(t, db)

	// Its machine has died, so nothing tells the primary to drop the link.
	pid, err := strconv.Atoi(info(t, old, "process_id"))
	require.NoError(t, err)
	freeze(t, old)
	addReplica(t, servers, primary)
	awaitOnlineReplicas(t, primary, 2)
	require.ErrorContains(t, db.CheckData(ctx), "of its 2 replicas have answered")

	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitOnlineReplicas(t, primary, 1)
	awaitCheck(t, db)
}

func TestAPromotedReplicaWaitsForTheOthersAndNotForItself(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisSingle)
	primary, db := servers.Nodes[0], openDurable(t, servers.URL())
	first, second := addReplica(t, servers, primary), addReplica(t, servers, primary)
	awaitOnlineReplicas(t, primary, 2)
	awaitValue(t, db, "count", 0)
	require.NoError(t, db.Run(ctx, increment, []string{"count"}).Err())

	require.NoError(t, primary.Stop())
	do(t, first, "replicaof", "no", "one")
	db = openDurable(t, first.URL())
	requireUnavailable(t, db.Run(ctx, get, []string{"count"}), "0 of its 1 replicas are connected")
	do(t, second, "replicaof", "127.0.0.1", info(t, first, "tcp_port"))
	awaitValue(t, db, "count", 1)
}

func TestSettingsThatChangeWhileRunningAreNotTrusted(t *testing.T) {
	t.Parallel()
	for cause, setting := range map[string][]any{
		"appendonly is disabled":  {"appendonly", "no"},
		"has not synced its disk": {"appendfsync", "no"},
		"allkeys-lru drops data":  {"maxmemory-policy", "allkeys-lru"},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisSingle)
			db, reader, key := openDurable(t, servers.URL()), openDurable(t, servers.URL()), []string{"count"}
			require.NoError(t, db.Run(ctx, increment, key).Err())
			do(t, servers.Nodes[0], append([]any{"config", "set"}, setting...)...)
			requireUnavailable(t, db.Run(ctx, increment, key), cause)
			requireUnavailable(t, reader.Run(ctx, get, key), cause)
			require.NoError(t, openDurable(t, servers.URL()+"?allow_data_loss=true").Run(ctx, increment, key).Err())

			do(t, servers.Nodes[0], "config", "set", "appendonly", "yes", "appendfsync", "always", "maxmemory-policy", "noeviction")
			awaitValue(t, reader, key[0], 3)
		})
	}
}

func TestAReadWaitsForTheDiskOfAPrimaryThatHasAReplica(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisSentinel)
	db, reader, key := openDurable(t, servers.URL()), openDurable(t, servers.URL()), []string{"count"}
	awaitValue(t, db, key[0], 0)
	do(t, servers.Nodes[0], "config", "set", "appendfsync", "no")
	requireUnavailable(t, db.Run(ctx, increment, key), "has not synced its disk")
	requireUnavailable(t, reader.Run(ctx, get, key), "has not synced its disk")
}

func TestReadsOfAnIdleServerWriteNothingToItsDisk(t *testing.T) {
	t.Parallel()
	for _, layout := range []testdb.RedisLayout{testdb.RedisSingle, testdb.Valkey} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			servers := testdb.StartRedis(t, layout)
			db := openDurable(t, servers.URL())
			requireNoWrite := func() {
				awaitValue(t, db, "count", 0)
				before := info(t, servers.Nodes[0], "aof_current_size")
				awaitValue(t, db, "count", 0)
				require.NoError(t, db.CheckData(t.Context()))
				require.Equal(t, before, info(t, servers.Nodes[0], "aof_current_size"))
			}
			require.NoError(t, db.CheckData(t.Context()))
			requireNoWrite()
			addReplica(t, servers, servers.Nodes[0])
			awaitOnlineReplicas(t, servers.Nodes[0], 1)
			awaitCheck(t, db)
			requireNoWrite()
		})
	}
}

func TestTheWaitFollowsASlotToItsNewPrimary(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisCluster)
	from, to, db := servers.Nodes[0], servers.Nodes[1], openDurable(t, servers.URL())
	key, neighbour := db.BucketKey("count", 0), db.BucketKey("count", 1)
	replica := addReplica(t, servers, to)
	awaitOnlineReplicas(t, to, 1)
	require.NoError(t, db.Run(ctx, increment, []string{key}).Err())

	moveSlot(t, servers, key, from, to, func() {
		require.True(t, backend.IsUnavailable(db.Run(ctx, increment, []string{key}).Err()))
		require.NoError(t, db.Run(ctx, increment, []string{neighbour}).Err(), "a marker on the move does not hold up its primary")
		require.NoError(t, db.CheckData(ctx))
	})
	thaw := freeze(t, replica)
	requireUnavailable(t, db.Run(ctx, increment, []string{key}), "replicas have answered")
	thaw()
	awaitValue(t, db, key, 2)

	// The slot's marker has counted a replica that its next primary never had.
	awaitCheck(t, db)
	moveSlot(t, servers, key, to, from, func() {})
	awaitValue(t, db, key, 2)
	require.NoError(t, db.CheckData(ctx))
}

func TestADurableScriptWhoseReplyIsLostRunsAgainOnlyIfItMay(t *testing.T) {
	t.Parallel()
	for _, layout := range []testdb.RedisLayout{testdb.RedisSingle, testdb.RedisCluster} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			db, armed := openDurable(t, testdb.StartRedis(t, layout).URL()), new(atomic.Bool)
			require.NoError(t, db.EachPrimary(t.Context(), func(ctx context.Context, primary *redis.Client) error {
				primary.AddHook(lossyDialer{armed: armed})
				return primary.ClientKillByFilter(ctx, "user", "default", "skipme", "no").Err()
			}))
			awaitValue(t, db, "once", 0)
			const count = `redis.call('INCR', KEYS[1]) return {'lose me'}`

			armed.Store(true)
			require.True(t, backend.IsUnavailable(db.Run(t.Context(), redisdb.Once(count), []string{"once"}).Err()))
			awaitValue(t, db, "once", 1)

			armed.Store(true)
			require.NoError(t, db.Run(t.Context(), redisdb.Repeatable(count), []string{"{once}again"}).Err())
			awaitValue(t, db, "{once}again", 2)
		})
	}
}

func TestCallersThatShareABarrierKeepTheirOwnReplies(t *testing.T) {
	t.Parallel()
	client, ctx := openDurable(t, testdb.Redis(t)), t.Context()
	add := redisdb.Once(`return {redis.call('INCRBY', KEYS[1], ARGV[1])}`)
	var callers sync.WaitGroup
	for n := range 60 {
		callers.Go(func() {
			keys := []string{client.Key(strconv.Itoa(n))}
			for round := 1; round <= 3; round++ {
				var sum, read int
				assert.NoError(t, client.Run(ctx, add, keys, n).Scan(&sum))
				assert.ErrorContains(t, client.Run(ctx, add, keys, "text").Err(), "not an integer")
				assert.NoError(t, client.Run(ctx, get, keys).Scan(&read))
				assert.Equal(t, []int{round * n, round * n}, []int{sum, read})
			}
		})
	}
	callers.Wait()
}

func TestAWipeIsNoticedOnAPrimaryWithoutABucket(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), testdb.StartRedis(t, testdb.RedisCluster)
	small, db := servers.Nodes[0], openDurable(t, servers.URL())
	for bucket := range redisdb.Bucket(5) {
		moveSlot(t, servers, db.BucketKey("any", bucket), small, servers.Nodes[1], func() {})
	}
	const key = "b" // In slot 3300.
	db = openDurable(t, servers.URL())
	require.NoError(t, db.Run(ctx, increment, []string{key}).Err())
	require.Equal(t, "2", fmt.Sprint(do(t, small, "dbsize")), "the key and a marker")

	do(t, small, "flushall")
	require.ErrorIs(t, db.Run(ctx, get, []string{key}).Err(), redisdb.ErrWiped)
	require.ErrorIs(t, servicetest.Open(t, servers.URL()).Redis.CheckData(ctx), redisdb.ErrWiped)
}

func TestMarkersMayBeCreatedByRivalsAndAfterAnInterruption(t *testing.T) {
	t.Parallel()
	ctx, storeURL := t.Context(), testdb.Redis(t)
	db := servicetest.Open(t, storeURL).Redis
	require.NoError(t, db.HSet(ctx, db.BucketKey("marker", 0), "id", "interrupted").Err())
	results := make(chan error)
	for range 4 {
		rival := servicetest.Open(t, storeURL).Redis
		go func() { results <- redisdb.CreateMarkers(ctx, rival.Client) }()
	}
	for range 4 {
		require.NoError(t, <-results)
	}
	require.NoError(t, db.CheckData(ctx))
	require.Len(t, servicetest.RedisKeys(t, db), redisdb.Buckets)
	require.Equal(t, "interrupted", db.HGet(ctx, db.Key("marker:{3453}"), "id").Val(), "the names of markers are frozen")
}
