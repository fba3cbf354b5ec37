package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestAPlaceGoesWithItsErasedEntry(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s session) {
		s.save(Change{Entry: inserted(entry(1, failed), longAgo)})
		s.save(Change{Entry: inserted(entry(2, failed), longAgo)})
		require.Equal(t, 2, s.expire(10))
		_, err := s.Erase(t.Context(), s.key, 1, 10)
		require.NoError(t, err)

		erased, kept := Place{SessionKey: s.key, Seq: 1}, Place{SessionKey: s.key, Seq: 2}
		places, more, err := s.Places(t.Context(), PlaceQuery{Lists: []int32{failed}, Before: "~", Limit: 10})
		require.NoError(t, err)
		require.False(t, more)
		require.Equal(t, []string{kept.String()}, places)
		entries, err := s.EntriesAt(t.Context(), []Place{erased, kept}, true)
		require.NoError(t, err)
		require.Equal(t, []*Entry{nil, s.list(0)[0]}, entries)
	})
}

func TestPostgresReadsPlacesInTheOrderOfAnIndex(t *testing.T) {
	t.Parallel()
	db := open(t, testdb.Postgres(t)).db
	for _, prepare := range []string{
		`SELECT 'never analysed'`,
		`INSERT INTO idempotency_entry (key, conversation_id, seq, state, input_hash, status, created_at, last_touched_at, expires_at)
		   SELECT n, n, 1, 3, '', '', now(), now(), 'infinity' FROM generate_series(1, 2000) AS n; ANALYZE idempotency_entry`,
		`UPDATE idempotency_entry SET list = state, place = key; ANALYZE idempotency_entry`,
	} {
		_, err := db.Postgres.Exec(t.Context(), prepare)
		require.NoError(t, err)
		require.Regexp(t, `Limit\s+->  Index Only Scan Backward using idempotency_entry_place_idx`, servicetest.RequireIndexProbes(t, db, postgresPlaces), prepare)
		require.Regexp(t, `Limit\s+->  Index Scan using idempotency_entry_unplaced_idx`, servicetest.RequireIndexProbes(t, db, postgresUnplaced), prepare)
	}
}

func TestSQLiteReadsPlacesInTheOrderOfAnIndex(t *testing.T) {
	t.Parallel()
	db := open(t, testdb.SQLite(t)).db
	require.Equal(t, "SEARCH idempotency_entry USING COVERING INDEX idempotency_entry_place_idx (list=? AND place>? AND place<?)\n", sqlitePlan(t, db, sqlitePlaces, 4))
	require.Contains(t, sqlitePlan(t, db, sqliteEntriesAt, 2), "idempotency_entry_seq_idx (conversation_id=? AND seq=?)")
	require.Contains(t, sqlitePlan(t, db, sqliteSetPlace, 3), "idempotency_entry_seq_idx (conversation_id=? AND seq=?)")
}

func sqlitePlan(t *testing.T, db *backend.DB, statement string, arguments int) (plan string) {
	require.NoError(t, db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			var step string
			err := row.Scan(new(int), new(int), new(int), &step)
			plan += step + "\n"
			return err
		}, "EXPLAIN QUERY PLAN "+statement, make([]any, arguments)...)
	}))
	return plan
}
