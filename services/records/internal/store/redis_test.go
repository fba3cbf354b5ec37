package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// redisSteps takes a save's steps one by one, so that a test can stop between them.
type redisSteps struct {
	redisStore
	t   *testing.T
	all *backend.Redis
}

func newRedisSteps(t *testing.T) redisSteps {
	t.Parallel()
	db := migrated(t, testdb.Redis(t))
	return redisSteps{newRedisStore(db.Redis.Client, db.Redis.Client), t, db.Redis}
}

func (s redisSteps) moving(key string, second int) Update {
	found, err := s.Load(s.t.Context(), key, Brief)
	require.NoError(s.t, err)
	found.Owner, found.FileBytes, found.ActiveAt = "ann", 1, seedStart.Add(time.Duration(second)*time.Second)
	return Update{Row: found.Row}
}

func (s redisSteps) take(u Update) listing.Ticket {
	ticket, _, err := s.takeTicket(s.t.Context(), u)
	require.NoError(s.t, err)
	return listing.Ticket(ticket)
}

func (s redisSteps) requireListed(want string) {
	s.t.Helper()
	for _, f := range []Filter{{Recent: true}, {Recent: true, Owner: "ann"}, {Owner: "ann"}} {
		var found []string
		for f.Limit, f.AfterActiveAt = 1, EndOfTime; ; {
			rows, err := s.List(s.t.Context(), f)
			if require.NoError(s.t, err); len(rows) == 0 {
				break
			}
			found, f.AfterKey, f.AfterActiveAt = append(found, rows[0].Key), rows[0].Key, rows[0].ActiveAt
		}
		if f.Recent {
			require.Equal(s.t, want, strings.Join(found, " "))
		} else {
			require.ElementsMatch(s.t, strings.Fields(want), found)
		}
	}
	total, err := s.OwnerFileBytes(s.t.Context(), "", "ann")
	require.NoError(s.t, err)
	require.EqualValues(s.t, len(strings.Fields(want)), total)
}

func (s redisSteps) requireNoEntries() {
	s.t.Helper()
	require.NotContains(s.t, strings.Join(slices.Collect(maps.Keys(servicetest.RedisKeys(s.t, s.all))), " "), "session:list")
}

func TestRedisListsAreRightAfterACrashAtEachStep(t *testing.T) {
	s, ctx := newRedisSteps(t), t.Context()
	require.NoError(t, s.Save(ctx, s.moving("a", 1)))
	require.NoError(t, s.Save(ctx, s.moving("b", 2)))

	u := s.moving("a", 3)
	ticket := s.take(u)
	s.requireListed("b a")
	require.NoError(t, s.save(ctx, u, ticket))
	s.requireListed("a b")
	require.EqualValues(t, 4, s.db.ZCard(ctx, s.lists(redisdb.BucketOf("a"))).Val(), "a reader has removed the old entries")

	// The loser of a race has entries in common with the winner.
	u = s.moving("c", 4)
	require.NoError(t, s.Save(ctx, u))
	require.ErrorIs(t, s.Save(ctx, u), cas.ErrConflict)
	s.requireListed("c a b")

	// A save that is slow to drop what it has replaced spares a later one's entries, even if they are the same.
	u = s.moving("b", 5)
	slow, earlier, err := s.takeTicket(ctx, u)
	require.NoError(t, err)
	require.NoError(t, s.save(ctx, u, listing.Ticket(slow)))
	require.NoError(t, s.Save(ctx, s.moving("b", 2)))
	s.dropTickets(ctx, "b", earlier...)
	s.requireListed("c a b")

	// More entries than one batch holds are of saves that never came.
	for second := range 20 {
		s.take(s.moving("b", 10+second))
	}
	s.requireListed("c a b")
}

func TestRedisErasesWhatCrashesHaveLeftOfAnOwner(t *testing.T) {
	s, ctx := newRedisSteps(t), t.Context()
	erasing := func(key string) Update {
		r := s.moving(key, 0).Row
		return Update{Row: Row{Key: key, Stored: r.Stored, Revision: r.Revision, Erased: true, UpdatedAt: seedStart}}
	}
	for _, key := range []string{"whole", "cut short"} {
		u := s.moving(key, 1)
		require.NoError(t, s.Save(ctx, u))
		u = s.moving(key, 2)
		require.NoError(t, s.save(ctx, u, s.take(u)))
		s.take(s.moving(key, 3))
	}
	require.NoError(t, s.Save(ctx, erasing("whole")))
	require.NoError(t, s.save(ctx, erasing("cut short"), ""))
	_, err := s.Load(ctx, "cut short", Brief)
	require.NoError(t, err)
	s.requireNoEntries()
}

func TestRedisGivesUpOnASaveThatIsTooLate(t *testing.T) {
	s, ctx := newRedisSteps(t), t.Context()
	u := s.moving("never saved", 1)
	ticket := ticketFor(u.Row, fmt.Sprint(seedStart.UnixMicro(), "-LONGAGO"))
	call := s.ticketCall(u.Row.Key, ticket)
	require.NoError(t, s.db.Run(ctx, redisAddTicket, call.Keys, call.Args...).Err())
	s.requireListed("")
	s.requireNoEntries()
	require.ErrorIs(t, s.save(ctx, u, listing.Ticket(ticket)), cas.ErrConflict)
}

func TestRedisMigratesMoreRecordsThanABatch(t *testing.T) {
	s, ctx := newRedisSteps(t), t.Context()
	const sessions = redisMigrationBatch + 100
	pipe := s.db.Pipeline()
	for n := range sessions {
		r := seededRow(n, sessions)
		pipe.HSet(ctx, s.record(r.Key), "sessionId", r.Key, "revision", 1, "updatedAt", redisdb.Time(r.UpdatedAt))
	}
	_, err := pipe.Exec(ctx)
	require.NoError(t, err)
	require.NoError(t, listByRecency(ctx, s.db))
	rows, err := s.List(ctx, Filter{Recent: true, AfterActiveAt: EndOfTime, Limit: 2 * sessions})
	require.NoError(t, err)
	require.Len(t, rows, sessions)
}
