package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func redisBytes(t *testing.T, store string) (total int64) {
	db := servicetest.Open(t, store).Redis
	for name := range servicetest.RedisKeys(t, db) {
		// A key that has expired meanwhile counts for nothing.
		total += db.MemoryUsage(t.Context(), db.Key(name), 0).Val()
	}
	return total
}

// aTurnOutlives runs a turn on either side of a fault, and one across it. The fault must lose
// nothing that was acknowledged. Each step needs a bell or the store, since nothing polls.
func aTurnOutlives(t *testing.T, store string, fault func(a peer)) {
	keeper := &logKeeper{TB: t}
	d := layout{store: store}.start(keeper, setup{flags: []string{"--log-level", "debug"}})
	a, b := d.peers(t)
	claim := a.claim()
	first := b.submit("first")
	a.nextIs(claim, first)
	a.complete(claim, first, "1")
	second, third := b.submit("second"), b.submit("third")
	a.nextIs(claim, second)
	a.emit(claim, second, "before")
	taskID := a.putTask(new(v1.Task))

	fault(a)
	for _, p := range []peer{a, b} {
		p.eventually("the process is ready", func() bool { return p.probe(p.node.Server, "/readyz") == http.StatusOK })
	}

	a, b = a.retrying(), b.retrying()
	caller := b.parkOnTurn(second)
	a.emit(claim, second, "after")
	a.complete(claim, second, "2")
	require.Equal(t, succeeded, caller.get().GetTurn().GetState())
	require.Equal(t, []string{startedMark, "before", "after", resultMark(succeeded)}, b.story(second))
	a.nextIs(claim, third)
	a.complete(claim, third, "3")
	require.Equal(t, numbers(1, 3), b.transcript())
	require.Equal(t, taskID, b.task(taskID).GetTaskId())
	b.delete()
	require.Empty(t, b.tasks())

	d.stop()
	parsed, err := url.Parse(store)
	require.NoError(t, err)
	password, _ := parsed.User.Password()
	require.NotContains(t, keeper.log.String(), password)
}

func TestRedisRestart(t *testing.T) {
	t.Parallel()
	for _, kind := range []testdb.RedisLayout{testdb.RedisSingle, testdb.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			servers := testdb.StartRedis(t, kind)
			aTurnOutlives(t, servers.URL(), func(a peer) {
				require.NoError(t, servers.Nodes[0].Stop())
				refused(a, "STORE_UNAVAILABLE", a.Submit, a.submission(new(v1.SubmitRequest)))
				refused(a, "STORE_UNAVAILABLE", a.ListTasks, new(v1.ListTasksRequest))
				require.Equal(t, http.StatusServiceUnavailable, a.probe(a.node.Server, "/readyz"))
				require.NoError(t, servers.Nodes[0].Start(t.Context()))
			})
		})
	}
}

// killOnceCopied kills a primary when its replica has all that it has acknowledged.
func killOnceCopied(t *testing.T, a peer, primary, replica *testdb.RedisNode) {
	offset := func(node *testdb.RedisNode) string {
		info, err := node.Do(t.Context(), "info", "replication").Text()
		require.NoError(t, err)
		_, rest, _ := strings.Cut(info, "master_repl_offset:")
		return strings.Fields(rest)[0]
	}
	a.eventually("the replica has caught up", func() bool { return offset(primary) == offset(replica) })
	require.NoError(t, primary.Stop())
}

func TestRedisSentinelFailover(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSentinel)
	aTurnOutlives(t, servers.URL(), func(a peer) { killOnceCopied(t, a, servers.Nodes[0], servers.Nodes[1]) })
}

func TestRedisClusterFailover(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisCluster)
	var replicas []*testdb.RedisNode
	for _, primary := range servers.Nodes {
		replica, err := servers.AddClusterReplica(t.Context(), primary)
		require.NoError(t, err)
		replicas = append(replicas, replica)
	}
	// All three, so that it does not matter where the session's keys are.
	aTurnOutlives(t, servers.Nodes[0].URL(), func(a peer) {
		for i, replica := range replicas {
			killOnceCopied(t, a, servers.Nodes[i], replica)
			require.NoError(t, replica.Do(t.Context(), "cluster", "failover", "takeover").Err())
		}
	})
}

func TestPrintingRedisMigrationsChangesNothing(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.Redis(t))
	config, printed := &app.MigrateConfig{Layout: app.Layout{Target: []string{"all"}, Store: db.URL()}, Print: true}, new(strings.Builder)
	require.NoError(t, app.Migrate(t.Context(), config, printed))
	require.Equal(t, 6, strings.Count(printed.String(), "sets version to 1"))
	require.Contains(t, printed.String(), "Scans for the hashes session:record:")
	require.Empty(t, servicetest.RedisKeys(t, db.Redis))
}
