package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestExpiryFreesTheKeyAndDropsOnlyTheTextsOfSuccess(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		imported := entry(5, failed)
		imported.IdempotencyKey = ExpiredKey(5)
		for _, e := range []*Entry{
			inserted(entry(1, Succeeded), longAgo), inserted(entry(2, failed), longAgo),
			inserted(entry(3, Succeeded), time.Now().Add(time.Hour)), inserted(entry(4, queued), time.Time{}), inserted(imported, longAgo),
		} {
			s.save(Change{Entry: e})
		}
		head := s.load(Ref{}).Head
		require.Equal(t, []int{2, 1, 0}, []int{s.expire(2), s.expire(2), s.expire(2)})
		require.Equal(t, head, s.load(Ref{}).Head)

		want := []*Entry{entry(1, Succeeded), entry(2, failed), entry(3, Succeeded), entry(4, queued), entry(5, failed)}
		want[0].Input, want[0].Result, want[0].Size = nil, nil, labelBytes
		want[0].IdempotencyKey, want[1].IdempotencyKey, want[4].IdempotencyKey = ExpiredKey(1), ExpiredKey(2), ExpiredKey(5)
		require.Equal(t, want, s.list(0))
		brief, err := s.List(t.Context(), s.key, Query{Limit: 1})
		require.NoError(t, err)
		require.Equal(t, want[:1], brief)

		require.Nil(t, s.load(Ref{IdempotencyKey: "key 1"}).Entry)
		again := entry(6, queued)
		again.IdempotencyKey = "key 1"
		s.save(Change{Entry: inserted(again, time.Time{})})
		_, err = s.Erase(t.Context(), s.key, 5, 10)
		require.NoError(t, err)
		require.Len(t, s.list(0), 1)
		require.EqualValues(t, 6, s.load(Ref{IdempotencyKey: "key 1"}).Entry.Seq)
	})
}

const raced = 30

// whileExpiring stores entries that are due to expire, and calls race until they have.
func (s session) whileExpiring(race func()) {
	for seq := range int64(raced) {
		s.save(Change{Entry: inserted(entry(seq+1, failed), longAgo.Add(time.Duration(seq)*time.Second))})
	}
	var expirers sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		expirers.Go(func() {
			for s.expire(2) > 0 {
			}
		})
	}
	go func() {
		expirers.Wait()
		close(done)
	}()
	defer expirers.Wait()
	for {
		race()
		select {
		case <-done:
			return
		default:
		}
	}
}

func TestAnEntryIsReadAndSavedWhileItExpires(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		round := 0
		s.whileExpiring(func() {
			round++
			var others []*Entry
			for seq := range int64(raced) {
				others = append(others, &Entry{Seq: seq + 1, State: failed, Detail: fmt.Append(nil, round)})
			}
			s.save(Change{Others: others})
			listed := s.list(0)
			require.Len(t, listed, raced)
			next := int64(raced)
			for i, e := range listed {
				require.Equal(t, others[i].Detail, e.Detail)
				if e.IdempotencyKey != ExpiredKey(e.Seq) {
					next = min(next, e.Seq)
				}
			}
			require.NotNil(t, s.load(Ref{Seq: next}).Entry)
			if found := s.load(Ref{IdempotencyKey: fmt.Sprint("key ", next)}).Entry; found != nil {
				require.Equal(t, next, found.Seq)
			}
		})
		s.expire(raced) // PostgreSQL has skipped the rows that a save held.
		for _, e := range s.list(0) {
			require.Equal(t, ExpiredKey(e.Seq), e.IdempotencyKey)
		}
	})
}

func TestAnEntryIsErasedWhileItExpires(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		through := int64(0)
		s.whileExpiring(func() {
			through = min(through+3, raced)
			_, err := s.Erase(t.Context(), s.key, through, raced)
			require.NoError(t, err)
			require.Len(t, s.list(0), int(raced-through))
		})
		require.Len(t, s.list(0), int(raced-through))
	})
}

// The races above seldom meet the moment at which a statement waits for the row that Expire is changing.
func TestPostgresFollowsARowWhoseKeyChangesUnderIt(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Postgres(t))
	behindExpire := func(seq int64, write func()) {
		s.save(Change{Entry: inserted(entry(seq, failed), longAgo)})
		tx, err := s.db.Postgres.Begin(t.Context())
		require.NoError(t, err)
		_, err = tx.Exec(t.Context(), postgresExpire, 1, postgresExpiredInfix, Succeeded)
		require.NoError(t, err)
		var writer sync.WaitGroup
		writer.Go(write)
		require.Eventually(t, func() (waiting bool) {
			err := tx.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))`).Scan(&waiting)
			return err == nil && waiting
		}, time.Minute, time.Millisecond)
		require.NoError(t, tx.Commit(t.Context()))
		writer.Wait()
	}
	behindExpire(1, func() { s.save(Change{Others: []*Entry{{Seq: 1, State: failed, Detail: []byte("changed")}}}) })
	require.Equal(t, []byte("changed"), s.load(Ref{IdempotencyKey: ExpiredKey(1)}).Entry.Detail)
	behindExpire(2, func() {
		_, err := s.Erase(t.Context(), s.key, 2, 10)
		require.NoError(t, err)
	})
	require.Empty(t, s.list(0))
}

func TestPostgresStillRemovesTheEntriesOfAnotherImplementation(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Postgres(t))
	_, err := s.db.Postgres.Exec(t.Context(), `
		INSERT INTO idempotency_entry (key, conversation_id, input_hash, status, created_at, last_touched_at, expires_at)
		VALUES ('key', 'session', '', 'DONE', now(), now(), now())`)
	require.NoError(t, err)
	require.Equal(t, []int{1, 0}, []int{s.expire(10), s.expire(10)})
}

func TestTheMongoMigrationTakesOlderTurnsFromTheTTLIndex(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Mongo(t))
	db, inAnHour := s.db.Mongo, time.Now().Add(time.Hour).Truncate(time.Millisecond)
	_, err := db.Collection("idempotency_entries").InsertMany(t.Context(), []bson.M{
		{"_id": "ended", "conversationId": s.key, "seq": int64(1), "expiresAt": inAnHour},
		{"_id": "queued", "conversationId": s.key, "seq": int64(2), "expiresAt": mongoNever},
		{"_id": "of another implementation", "conversationId": s.key, "expiresAt": inAnHour},
	})
	require.NoError(t, err)
	for range 2 {
		_, err = db.Collection("sessiond_schema").DeleteMany(t.Context(), bson.M{})
		require.NoError(t, err)
		s.migrate()
		for id, times := range map[string]bson.M{
			"ended":                     {"expiresAt": mongoNever, "keyExpiresAt": inAnHour},
			"queued":                    {"expiresAt": mongoNever, "keyExpiresAt": nil},
			"of another implementation": {"expiresAt": inAnHour, "keyExpiresAt": nil},
		} {
			times["_id"] = id
			require.Len(t, servicetest.MongoDocuments(t, db, "idempotency_entries", times), 1, id)
		}
	}
}

func TestMongoReportsHowFarExpiryIsBehind(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Mongo(t))
	lag := func() time.Duration {
		lag, err := MongoExpiryLag(t.Context(), s.db.Mongo)
		require.NoError(t, err)
		return lag
	}
	s.save(Change{Entry: inserted(entry(1, failed), time.Now().Add(-time.Hour))})
	s.save(Change{Entry: inserted(entry(2, failed), time.Now().Add(time.Hour))})
	require.InDelta(t, time.Hour, lag(), float64(time.Minute))
	s.expire(10)
	require.Zero(t, lag())
}
