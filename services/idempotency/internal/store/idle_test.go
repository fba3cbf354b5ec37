package store

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// These tests show that the periodic jobs do not pay for sessions that only wait.

func (s session) addWaiting(count int) (sessionKeys []string) {
	for i := range count {
		sessionKeys = append(sessionKeys, fmt.Sprint(i))
		inAnHour := time.Now().Add(time.Hour)
		s.of(sessionKeys[i]).save(Change{DueAt: inAnHour, Entry: inserted(entry(1, failed), inAnHour)})
	}
	return sessionKeys
}

// pollIdle runs each periodic job once, and requires that it finds nothing.
func (s session) pollIdle() {
	require.Empty(s.t, s.takeDue(time.Minute, 100))
	require.Zero(s.t, s.overdue())
	require.Zero(s.t, s.expire(100))
	unchecked, err := s.TakeUnchecked(s.t.Context(), 0, 100)
	require.NoError(s.t, err)
	require.Empty(s.t, unchecked)
	_, err = s.EachUnfinished(s.t.Context(), func(key string, _ []byte) error { return fmt.Errorf("visited %q", key) })
	require.NoError(s.t, err)
}

func TestAnIdlePollOfPostgresReadsAFewPages(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Postgres(t))
	for _, prepare := range []string{
		// The smallest index of these rows has over 50 pages.
		`INSERT INTO idempotency_head (conversation_id, revision, state, due_at)
		   SELECT n, 1, '', now() + n * interval '1 hour' FROM generate_series(1, 20000) AS n`,
		`ANALYZE idempotency_head`,
	} {
		_, err := s.db.Postgres.Exec(t.Context(), prepare)
		require.NoError(t, err)
		s.pollIdle()
		for statement, arguments := range map[string]string{
			postgresTakeDue: "('2s', 500)", postgresOverdue: "", postgresTakeUnchecked: "('0s', 500)", postgresUnfinishedHeads: "",
		} {
			var plans []struct {
				Plan struct {
					Hit  int `json:"Shared Hit Blocks"`
					Read int `json:"Shared Read Blocks"`
				}
			}
			var plan []byte
			require.NoError(t, pgx.BeginFunc(t.Context(), s.db.Postgres, func(tx pgx.Tx) error {
				results, err := tx.Conn().PgConn().Exec(t.Context(), "SET LOCAL enable_seqscan = off; PREPARE polled AS "+statement+
					"\n; EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) EXECUTE polled"+arguments+"; DEALLOCATE polled").ReadAll()
				if err != nil {
					return err
				}
				plan = results[2].Rows[0][0]
				return json.Unmarshal(plan, &plans)
			}))
			require.Positive(t, plans[0].Plan.Hit+plans[0].Plan.Read, "%s", plan)
			require.Less(t, plans[0].Plan.Hit+plans[0].Plan.Read, 15, "%s", plan)
		}
	}
}

func TestAnIdlePollOfMongoReadsOneIndexKeyAndNoDocument(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	s := open(t, testdb.Mongo(t))
	s.addWaiting(20)
	require.NoError(t, s.db.Mongo.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	s.pollIdle()
	require.NoError(t, s.db.Mongo.RunCommand(t.Context(), bson.M{"profile": 0}).Err())

	var operations []struct{ KeysExamined, DocsExamined int }
	cursor, err := s.db.Mongo.Client().Database(s.db.Mongo.Name()).Collection("system.profile").Find(t.Context(), bson.M{"command.aggregate": bson.M{"$type": "string"}})
	require.NoError(t, err)
	require.NoError(t, cursor.All(t.Context(), &operations))
	require.GreaterOrEqual(t, len(operations), 5)
	keys := 0
	for _, operation := range operations {
		require.Zero(t, operation.DocsExamined)
		keys += operation.KeysExamined
	}
	require.Equal(t, 3, keys, "the earliest timer twice, and the earliest expiry")
}

func TestAnIdlePollOfRedisReadsNoSessionsKey(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Redis(t))
	for _, sessionKey := range s.addWaiting(20) {
		for _, name := range []string{"ledger:head", "ledger:entries", "ledger:order"} {
			require.NoError(t, s.db.Redis.Set(t.Context(), s.db.Redis.InBucket(name, sessionKey), "a read of this fails", 0).Err())
		}
	}
	s.pollIdle()
	_, err := s.Load(t.Context(), "0", Ref{})
	require.Error(t, err)
}

func TestAnIdlePollOfSQLiteUsesPartialIndexes(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.SQLite(t))
	s.addWaiting(20)
	s.pollIdle()
	for statement, arguments := range map[string]int{
		sqliteEarliestDue: 0, sqliteTakeDue: 3, sqliteTakeUnchecked: 3, sqliteUnfinishedHeads: 0, sqliteExpire: 4, sqliteUpdateEntry: 9,
	} {
		plan := sqlitePlan(t, s.db, statement, arguments)
		require.Regexp(t, `SEARCH .* INDEX idempotency_(head_due_at|head_checked_at|entry_expires_at|entry_seq)_idx`, plan)
		require.NotRegexp(t, `SCAN|TEMP B-TREE`, plan)
	}
}
