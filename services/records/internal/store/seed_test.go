package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

const (
	sessionsOfOwner = 100
	seedBatch       = 5000
)

var (
	seedStart = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	// seedProtocol is as long as that of a session which has had a turn.
	seedProtocol = `{"title":"` + strings.Repeat("x", 300) + `"}`
)

func migrated(t testing.TB, url string) *backend.DB {
	t.Helper()
	db := servicetest.Open(t, url)
	_, err := backend.Schema{Service: "records", Files: SchemaFiles, RedisSteps: RedisSteps}.Migrate(t.Context(), db)
	require.NoError(t, err)
	return db
}

// seededRow is the nth of so many sessions, which became active a second apart. Their owners take turns, so each one's are spread over the table.
func seededRow(n, sessions int) Row {
	at := seedStart.Add(time.Duration(n) * time.Second)
	return Row{
		Key: fmt.Sprintf("session-%08d", n), Stored: true, Revision: 1, Agent: "chat", Protocol: seedProtocol,
		Owner: fmt.Sprint("owner-", n%(sessions/sessionsOfOwner)), UpdatedAt: at, ActiveAt: at,
	}
}

// seed stores seededRows in bulk, and checks one.
func seed(t testing.TB, db *backend.DB, sessions int) Store {
	t.Helper()
	var err error
	switch owners := sessions / sessionsOfOwner; {
	case db.SQLite != nil:
		err = db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(`WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?1)
				INSERT INTO session_record SELECT printf('session-%08d', n), '', 1, 0, 'chat', 0, '', '', ?3 + n * 1000000, ?4, '',
					'owner-' || (n % ?2), ?3 + n * 1000000, 0 FROM numbers`, sessions, owners, seedStart.UnixMicro(), seedProtocol)
			return err
		})
	case db.Postgres != nil:
		_, err = db.Postgres.Exec(t.Context(), fmt.Sprintf(`ALTER TABLE session_record DISABLE TRIGGER USER;
			INSERT INTO session_record (session_id, revision, agent_ref, protocol, owner, updated_at, active_at)
			SELECT 'session-' || lpad(n::text, 8, '0'), 1, 'chat', '%s', 'owner-' || n %% %d, at, at
			FROM generate_series(0, %d) AS n, to_timestamp(%d + n) AS at;
			INSERT INTO session_activity SELECT active_at, '', unnest(ARRAY['', owner]), session_id FROM session_record;
			ALTER TABLE session_record ENABLE TRIGGER USER; ANALYZE session_record, session_activity`, seedProtocol, owners, sessions-1, seedStart.Unix()))
	default:
		var batches errgroup.Group
		batches.SetLimit(2)
		for from := 0; from < sessions; from += seedBatch {
			batches.Go(func() error {
				rows := make([]Row, min(seedBatch, sessions-from))
				for i := range rows {
					rows[i] = seededRow(from+i, sessions)
				}
				if db.Mongo != nil {
					return seedMongo(t, db.Mongo, rows)
				}
				return seedRedis(t, db.Redis.Client, rows)
			})
		}
		err = batches.Wait()
	}
	require.NoError(t, err)

	s, want := New(db), seededRow(sessions-1, sessions)
	found, err := s.Load(t.Context(), want.Key, Brief)
	require.NoError(t, err)
	found.UpdatedAt, found.ActiveAt = found.UpdatedAt.UTC(), found.ActiveAt.UTC()
	require.Equal(t, want, found.Row)
	return s
}

func seedMongo(t testing.TB, db *backend.Mongo, rows []Row) error {
	documents := make([]bson.M, len(rows))
	for i, r := range rows {
		documents[i] = bson.M{
			"_id": r.Key, "revision": r.Revision, "agentRef": r.Agent, "protocol": r.Protocol,
			"owner": r.Owner, "updatedAt": r.UpdatedAt, "activeAt": r.ActiveAt.UnixMicro(),
		}
	}
	_, err := db.Collection("session_records").InsertMany(t.Context(), documents)
	return err
}

// seedRedis leaves out the index of agents and labels, which these lists do not read.
func seedRedis(t testing.TB, db *redisdb.Client, rows []Row) error {
	ctx, s := t.Context(), newRedisStore(db, db)
	entries, tickets := map[string][]redis.Z{}, map[string][]any{}
	_, err := db.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, r := range rows {
			pipe.HSet(ctx, s.record(r.Key), "sessionId", r.Key, "revision", r.Revision, "agentRef", r.Agent, "protocol", r.Protocol,
				"owner", r.Owner, "updatedAt", redisdb.Time(r.UpdatedAt), "activeAt", redisdb.Time(r.ActiveAt))
			keys := s.ticketCall(r.Key).Keys
			for _, prefix := range prefixesOf(r) {
				entries[keys[0]] = append(entries[keys[0]], redis.Z{Member: prefix + r.Key})
			}
			tickets[keys[1]] = append(tickets[keys[1]], r.Key, ticketFor(r, "0-0"))
		}
		for key, members := range entries {
			pipe.ZAdd(ctx, key, members...)
		}
		for key, fields := range tickets {
			pipe.HSet(ctx, key, fields...)
		}
		return nil
	})
	return err
}
