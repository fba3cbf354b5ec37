package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func migrateRedis(t *testing.T, store string, flags ...string) error {
	config := new(app.MigrateConfig)
	_, err := kong.Must(config).Parse(append(flags, "--store", store))
	require.NoError(t, err)
	return app.Migrate(t.Context(), config, io.Discard)
}

// tryToServe starts a process without migrating, and stops it.
func tryToServe(t *testing.T, store string, flags ...string) error {
	config := new(app.Config)
	_, err := kong.Must(config).Parse(append(flags, "--store", store, "--listen", "127.0.0.1:0", "--internal-listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"))
	require.NoError(t, err)
	running, err := app.New(config, io.Discard)
	if err != nil {
		return err
	}
	require.NoError(t, running.Start(t.Context()))
	return running.Stop()
}

func tellRedis(t *testing.T, node *testdb.RedisNode, command string) {
	t.Helper()
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	require.NoError(t, node.Do(t.Context(), args...).Err())
}

func (p peer) runOneTurn(message string) {
	p.t.Helper()
	claim, turnID := p.startTurn()
	p.complete(claim, turnID, message)
	p.release(claim)
}

func TestRedisSettingsThatLoseDataAreRefused(t *testing.T) {
	t.Parallel()
	const durable, all = "records idempotency tasks", "records idempotency tasks lease inbox signal"
	for _, c := range []struct{ commands, refusedFor, remedy string }{
		{"config set appendonly no", durable, "CONFIG SET appendonly yes"},
		{"config set appendfsync everysec", durable, "set appendfsync always"},
		{"config set appendfsync no", durable, "set appendfsync always"},
		{"config set no-appendfsync-on-rewrite yes", durable, "set no-appendfsync-on-rewrite no"},
		{"config set maxmemory-policy allkeys-lru", all, "set maxmemory-policy noeviction"},
		{"config set maxmemory-policy volatile-lru", "lease", "set maxmemory-policy noeviction"},
		{"config set appendfsync everysec, acl setuser default -config", durable, "set appendfsync always"},
		{"config set appendonly no, acl setuser default -config", durable, "CONFIG SET appendonly yes"},
		{"acl setuser default -waitaof", durable, "allow this user the WAIT and WAITAOF"},
		{"acl setuser default -info", all, "allow this user the INFO"},
	} {
		t.Run(c.commands, func(t *testing.T) {
			t.Parallel()
			servers := testdb.StartRedis(t, testdb.RedisSingle)
			for command := range strings.SplitSeq(c.commands, ",") {
				tellRedis(t, servers.Nodes[0], command)
			}
			for service := range strings.FieldsSeq(all) {
				err := migrateRedis(t, servers.URL(), "--target", service)
				if !strings.Contains(c.refusedFor, service) {
					require.NoError(t, err, service)
					continue
				}
				require.ErrorContains(t, err, c.remedy, service)
				require.ErrorContains(t, err, "allow_data_loss=true")
			}
			require.NoError(t, migrateRedis(t, servers.URL()+"?allow_data_loss=true"))
			require.ErrorContains(t, tryToServe(t, servers.URL()), c.remedy)
			require.NoError(t, tryToServe(t, servers.URL()+"?allow_data_loss=TRUE"))
		})
	}
}

func TestEachPrimaryOfARedisClusterIsCheckedAtTheStartAndLater(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisCluster, `rename-command CLIENT ""`, `rename-command CONFIG SECRETCONFIG`)
	a, _ := layout{store: servers.URL()}.start(t, setup{}).peers(t)
	a.runOneTurn("1")
	for _, node := range servers.Nodes {
		tellRedis(t, node, "secretconfig set appendfsync everysec")
		require.ErrorContains(t, migrateRedis(t, servers.URL()), node.URL()[strings.LastIndex(node.URL(), "@")+1:]+" could lose")
		require.Equal(t, http.StatusServiceUnavailable, a.probe(a.node.Server, "/readyz"))
		tellRedis(t, node, "secretconfig set appendfsync always")
	}
	a.eventually("the process is ready", func() bool { return a.probe(a.node.Server, "/readyz") == http.StatusOK })
}

func TestRedisServesAUserWithoutClientAndConfig(t *testing.T) {
	t.Parallel()
	for _, kind := range []testdb.RedisLayout{testdb.RedisSingle, testdb.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			servers := testdb.StartRedis(t, kind)
			tellRedis(t, servers.Nodes[0], "acl setuser default -@dangerous -client -config +info")
			a, b := layout{store: servers.URL()}.start(t, setup{}).peers(t)
			a.runOneTurn("1")
			require.Equal(t, []string{"1"}, b.transcript())
		})
	}
}

func TestARetryIsNotAcknowledgedFromAWriteThatTheRedisReplicaLacks(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	replica, err := servers.AddReplica(t.Context(), servers.Nodes[0])
	require.NoError(t, err)
	a, b := layout{store: servers.URL()}.start(t, setup{}).peers(t)
	a.retrying().runOneTurn("1")
	claim, turnID := a.retrying().startTurn()

	require.NoError(t, replica.Stop())
	for _, p := range []peer{a, b} {
		refused(p, "STORE_UNAVAILABLE", p.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"2"}})
	}
	refused(b, "STORE_UNAVAILABLE", b.Submit, b.submission(&v1.SubmitRequest{IdempotencyKey: "k"}))
	refused(b, "STORE_UNAVAILABLE", b.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: "t"}})
	require.Equal(t, http.StatusServiceUnavailable, a.probe(a.node.Server, "/readyz"))
	require.ErrorContains(t, tryToServe(t, servers.URL()), "--forget-missing-replicas")

	require.NoError(t, migrateRedis(t, servers.URL(), "--forget-missing-replicas"))
	b.complete(claim, turnID, "2")
	require.Equal(t, numbers(1, 2), a.transcript())
}

func TestAWipedRedisAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	flush := func(t *testing.T, node *testdb.RedisNode) { tellRedis(t, node, "flushall") }
	for name, c := range map[string]struct {
		parameters string
		wipe       func(*testing.T, *testdb.RedisNode)
	}{
		"flushed":                    {"", flush},
		"flushed, with loss allowed": {"?allow_data_loss=true", flush},
		"restarted without its data": {"", func(t *testing.T, node *testdb.RedisNode) { require.NoError(t, node.Wipe(t.Context())) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers, keeper := testdb.StartRedis(t, testdb.RedisSingle), &logKeeper{TB: t}
			store := servers.URL() + c.parameters
			d := layout{store: store}.start(keeper, setup{})
			a, b := d.peers(t)
			claim, turnID := a.startTurn()

			c.wipe(t, servers.Nodes[0])
			require.Contains(t, refused(a, "STORE_UNAVAILABLE", a.Submit, a.submission(new(v1.SubmitRequest))), "has lost its data")
			refused(a, "STORE_UNAVAILABLE", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
			refused(a, "STORE_UNAVAILABLE", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})
			refused(a, "STORE_UNAVAILABLE", a.ListTasks, new(v1.ListTasksRequest))
			require.Equal(t, http.StatusServiceUnavailable, a.probe(a.node.Server, "/readyz"))
			require.ErrorContains(t, tryToServe(t, store), "sessiond migrate")

			// A process that has seen the old data does not go on with the new, even if it has missed the wipe.
			require.NoError(t, migrateRedis(t, store, "--accept-data-loss"))
			refused(b, "STORE_UNAVAILABLE", b.Submit, b.submission(new(v1.SubmitRequest)))
			require.Equal(t, http.StatusServiceUnavailable, b.probe(b.node.Server, "/readyz"))
			a.throughNewGateway().on("new").runOneTurn("1")
			d.stop()
			keeper.mu.Lock()
			defer keeper.mu.Unlock()
			require.Contains(t, keeper.log.String(), "restore the data or run sessiond migrate --accept-data-loss")
		})
	}
}

func TestOneWipedNodeStopsARedisClusterUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisCluster)
	d := layout{store: servers.URL()}.start(t, setup{})
	a, b := d.peers(t)
	for _, id := range numbers(10, 39) {
		a.on(id).submit("input")
		a.on(id).putTask(new(v1.Task))
	}

	tellRedis(t, servers.Nodes[1], "flushall")
	refused(a, "STORE_UNAVAILABLE", a.ListRecords, new(v1.ListRecordsRequest))
	require.Equal(t, http.StatusServiceUnavailable, b.probe(b.node.Server, "/readyz"))
	for _, id := range numbers(10, 39) {
		refused(b, "STORE_UNAVAILABLE", b.Submit, b.on(id).submission(new(v1.SubmitRequest)))
	}
	d.stop()
	require.ErrorContains(t, migrateRedis(t, servers.URL()), "--accept-data-loss")
	require.Error(t, tryToServe(t, servers.URL()))

	require.NoError(t, migrateRedis(t, servers.URL(), "--accept-data-loss"))
	var records, tasks []string
	for name := range servicetest.RedisKeys(t, servicetest.Open(t, servers.URL()).Redis) {
		if id, ok := strings.CutPrefix(name, "session:record:"); ok {
			records = append(records, id)
		} else if id, ok := strings.CutPrefix(name, "subagent:task:"); ok {
			tasks = append(tasks, id)
		}
	}
	require.NotEmpty(t, records)
	c := a.throughNewGateway()
	require.ElementsMatch(t, records, each(call(c, c.ListRecords, new(v1.ListRecordsRequest)).GetRecords(), (*v1.SessionRecord).GetSessionId))
	require.ElementsMatch(t, tasks, each(call(c, c.ListTasks, new(v1.ListTasksRequest)).GetTasks(), (*v1.Task).GetTaskId))
}

func TestLeasesQueuesAndEventsCarryOnAfterTheirRedisIsWiped(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle, "appendonly no")
	store, own := testdb.Postgres(t), []string{"--lease-store", servers.URL(), "--inbox-store", servers.URL(), "--signal-store", servers.URL()}
	a, b := layout{store: store, ownStores: own}.start(t, setup{flags: []string{"--sweep-interval", "100ms", "--poll-interval", "100ms"}}).peers(t)
	a.runOneTurn("1")
	queued := a.submit("queued")

	tellRedis(t, servers.Nodes[0], "flushall")
	claim := call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()
	b.nextIs(claim, queued)
	b.complete(claim, queued, "2")
	require.Equal(t, numbers(1, 2), a.transcript())
	require.Equal(t, http.StatusOK, a.probe(a.node.Server, "/readyz"))
	a.eventually("another process can start", func() bool { return tryToServe(t, store, own...) == nil })
}

func TestAFullRedisDeletesASession(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	a, b := layout{store: servers.URL()}.start(t, setup{}).peers(t)
	a.runOneTurn(`"secret"`)
	claim, turnID := a.startTurn()
	a.emit(claim, turnID, "secret")
	a.submit("secret")
	a.putTask(&v1.Task{Description: "secret"})

	tellRedis(t, servers.Nodes[0], "config set maxmemory 1")
	refused(a, "STORE_UNAVAILABLE", a.Submit, a.submission(new(v1.SubmitRequest)))
	require.NoError(t, tryToServe(t, servers.URL()))
	b.delete()
	refused(a, "SESSION_NOT_FOUND", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})
	require.Empty(t, a.tasks())
	db := servicetest.Open(t, servers.URL()).Redis
	tellRedis(t, servers.Nodes[0], "config set rdbcompression no")
	for name := range servicetest.RedisKeys(t, db) {
		require.NotContains(t, db.Dump(t.Context(), db.Key(name)).Val(), "secret", name)
	}
}
