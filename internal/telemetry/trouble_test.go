package telemetry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	pb "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// troubled is a server whose store a test interferes with.
type troubled struct {
	*apptest.Server
	telemetrytest.Driver
	t  *testing.T
	db *backend.DB
}

func startTroubled(t *testing.T, storeURL string) troubled {
	server := apptest.Start(t, storeURL, "--turn-expiry-interval", "200ms")
	return troubled{server, telemetrytest.NewDriver(t, server.URL), t, servicetest.Open(t, storeURL)}
}

// moves requires that trouble raises a metric.
func (s troubled) moves(name string, trouble func()) {
	s.t.Helper()
	before := telemetrytest.Scrape(s.t, s.AdminURL).Sum(name)
	trouble()
	telemetrytest.AwaitRise(s.t, s.AdminURL, before, name)
}

// awaitListening rings until the server has heard itself.
func (s troubled) awaitListening(lagMetric string) {
	s.t.Helper()
	before := telemetrytest.Scrape(s.t, s.AdminURL).Sum(lagMetric)
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		_, err := s.Turns.Submit(s.t.Context(), &pb.SubmitRequest{SessionId: "ringing", Agent: "agent"})
		require.NoError(t, err)
		assert.Greater(t, telemetrytest.Scrape(t, s.AdminURL).Sum(lagMetric), before)
	}, telemetrytest.Patience, 200*time.Millisecond)
}

func TestPostgresTroubleShows(t *testing.T) {
	t.Parallel()
	s := startTroubled(t, testdb.PostgresDatabase(t))
	exec := func(statement string) func() {
		return func() {
			_, err := s.db.Postgres.Exec(t.Context(), statement)
			require.NoError(t, err)
		}
	}
	s.awaitListening("aimon_session_postgres_signal_doorbell_lag_ms")
	s.moves("aimon_session_postgres_signal_notify_dropped_estimate_total",
		exec(`NOTIFY conversation_signal_doorbell, 'b1 other 1 '; NOTIFY conversation_signal_doorbell, 'b1 other 5 '`))
	s.moves("aimon_session_postgres_signal_listen_reconnects_total",
		exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN %'`))
	s.moves("aimon_session_postgres_idempotency_sweeper_errors_total", exec(`DROP TABLE idempotency_entry`))
}

func TestSQLiteTroubleShows(t *testing.T) {
	t.Parallel()
	s := startTroubled(t, testdb.SQLite(t))
	exec := func(statement string) func() {
		return func() {
			require.NoError(t, s.db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
				_, err := tx.Exec(statement)
				return err
			}))
		}
	}
	s.Submit("s", "agent", "")
	awaitBacklog(t, s.Server, "default", "agent", 1, 0)
	s.moves("aimon_session_sqlite_idempotency_sweeper_errors_total", exec(`DROP TABLE idempotency_entry`))
	s.moves("aimon_session_sqlite_signal_poll_wakeups_total", exec(`INSERT INTO conversation_signal_bell (sender) VALUES ('other')`))
	exec(`DROP TABLE idempotency_head`)()

	_, err := s.Turns.Submit(t.Context(), &pb.SubmitRequest{SessionId: "s", Agent: "agent"})
	require.Error(t, err)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		scraped := telemetrytest.Scrape(t, s.AdminURL)
		assert.Equal(t, 1.0, scraped.Sum("aimon_session_idempotency_put_seconds", "outcome=error"))
		assert.Equal(t, 1.0, scraped.Sum("aimon_session_gateway_rpc_seconds", "method=Submit", "code=internal", "reason=INTERNAL"))
		assert.NotContains(t, scraped, runnableMetric, "a gauge that cannot be read must not go stale")
	}, telemetrytest.Patience, 200*time.Millisecond)
}

func TestRedisTroubleShows(t *testing.T) {
	t.Parallel()
	s := startTroubled(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	redis := s.db.Redis
	do := func(command ...any) { require.NoError(t, redis.Do(t.Context(), command...).Err()) }

	s.awaitListening("aimon_session_redis_signal_pubsub_lag_ms")
	s.moves("aimon_session_redis_signal_pubsub_dropped_estimate_total", func() {
		do("PUBLISH", redis.Key("conv:bells"), "b1 other 1 ")
		do("PUBLISH", redis.Key("conv:bells"), "b1 other 5 ")
	})
	s.moves("aimon_session_redis_signal_pubsub_reconnects_total", func() { do("CLIENT", "KILL", "TYPE", "pubsub") })
	s.moves("aimon_session_redis_idempotency_sweeper_errors_total", func() {
		do("SET", redis.BucketKey("ledger:expiry", redisdb.Bucket(0)), "not a sorted set")
	})
}

func TestMongoTroubleShows(t *testing.T) {
	t.Parallel()
	set := testdb.StartMongo(t, 1)
	s := startTroubled(t, set.URL())
	const (
		lag                             = "aimon_session_mongo_signal_changestream_lag_ms"
		cursorNotFound, noHistory, deny = 43, 286, 13
	)
	s.awaitListening(lag)
	s.moves("aimon_session_mongo_signal_changestream_resumes_total", func() { set.Fail("getMore", 1, bson.M{"errorCode": cursorNotFound}) })
	s.moves("aimon_session_mongo_signal_changestream_history_lost_total", func() { set.Fail("getMore", 1, bson.M{"errorCode": noHistory}) })
	s.moves("aimon_session_mongo_idempotency_sweeper_errors_total", func() { set.Fail("aggregate", 1000, bson.M{"errorCode": deny}) })
	s.moves("aimon_session_mongo_failover_total", func() {
		// The only member stands down, and is elected again.
		set.Admin(bson.D{{Key: "replSetStepDown", Value: 1}, {Key: "force", Value: true}})
	})
}

func TestMongoShowsHowLateExpiryIs(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, testdb.Mongo(t), "--turn-retention", "1ms", "--turn-expiry-interval", "1h")
	driver := telemetrytest.NewDriver(t, server.URL)
	// The server's own TTL monitor may take any one turn first.
	for deadline := time.Now().Add(telemetrytest.Patience); ; time.Sleep(500 * time.Millisecond) {
		turn := driver.Submit("s", "agent", "")
		telemetrytest.Call(t, driver.Turns.Interrupt, &pb.InterruptRequest{SessionId: "s", TurnId: turn.GetTurnId()})
		if telemetrytest.Scrape(t, server.AdminURL).Sum("aimon_session_mongo_ttl_lag_seconds") > 0 {
			return
		}
		require.True(t, time.Now().Before(deadline))
	}
}
