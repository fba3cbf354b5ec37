package store

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// analysedEmpty returns a store whose statistics say that its tables are empty, which tempts the planner most.
func analysedEmpty(t *testing.T) *backend.DB {
	t.Helper()
	db := servicetest.Open(t, testdb.Postgres(t))
	_, err := backend.Schema{Service: "lease", Files: SchemaFiles}.Migrate(t.Context(), db)
	require.NoError(t, err)
	_, err = db.Postgres.Exec(t.Context(), `ALTER TABLE conversation_lock SET (autovacuum_enabled = false);
		ANALYZE conversation_lock, conversation_lock_fence, worker_lease`)
	require.NoError(t, err)
	return db
}

// Each of 10 workers holds 2,000 sessions, and 2,000 more have their own expiry.
const crowd = `
INSERT INTO worker_lease (worker_key, expires_at) SELECT 'w' || n, now() + '1h' FROM generate_series(0, 9) AS n;
INSERT INTO conversation_lock (conversation_id, holder_id, fencing_token, acquired_at, lease_expires_at, worker_key)
SELECT 's' || n, 'h' || n, 1, now(), 'infinity'::timestamptz, 'w' || n % 10 FROM generate_series(1, 20000) AS n UNION ALL
SELECT 'own' || n, 'own' || n, 1, now(), now() + '1h', NULL FROM generate_series(1, 2000) AS n`

// The counters of a transaction may include earlier ones that are not yet reported, so only differences count.
const rowsRead = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = current_schema()::regnamespace`

func TestPostgresStatementsReadFewRowsOfACrowdedStore(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), analysedEmpty(t).Postgres
	text, number := func(s string) []string { return []string{s} }, []int64{1}
	statements := map[string][]any{
		postgresAcquire:        {text("s1"), text("h"), text("w2"), number, text("h1"), number, text("w1")},
		postgresFind:           {text("s1")},
		postgresSessionsOf:     {text("h1")},
		postgresExtend:         {text("own1"), text("own1"), number},
		postgresRelease:        {text("s1"), text("h1")},
		postgresRemove:         {text("s1"), text("h1"), number, text("w1")},
		postgresListHeld:       {text("w1"), text("s5"), []int64{8}},
		postgresListWorkers:    {"acme"},
		postgresMissingWorkers: {500},
		postgresAnyExpired:     nil,
		postgresTakeExpired:    {100, 1},
	}
	// The first round leaves the connection with plans that were made for empty tables.
	for _, change := range []string{"SELECT 'empty'", crowd, "ANALYZE conversation_lock, worker_lease"} {
		_, err := db.Exec(ctx, change)
		require.NoError(t, err)
		for statement, args := range statements {
			tx, err := db.Begin(ctx)
			require.NoError(t, err)
			_, err = tx.Exec(ctx, "SET LOCAL enable_seqscan = off") // As on any connection. Begin turns it on, for migrations.
			assert.NoError(t, err)
			var before, after int
			assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&before))
			_, err = tx.Exec(ctx, statement, args...)
			assert.NoError(t, err)
			assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&after))
			require.NoError(t, tx.Rollback(ctx))
			assert.Less(t, after-before, 50, "%s\nafter %s", statement, change)
			if statement == postgresListHeld && change == crowd {
				assert.GreaterOrEqual(t, after-before, 8, "the counters must be on")
			}
		}
	}
}

func TestPostgresExtendsAWorkerByHeapOnlyUpdates(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), analysedEmpty(t).Postgres
	_, err := db.Exec(ctx, `INSERT INTO worker_lease (worker_key, expires_at) SELECT 'w' || n, now() + '1h' FROM generate_series(1, 1000) AS n`)
	require.NoError(t, err)
	require.NoError(t, pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		for _, worker := range []string{"w1", "w2", "w1", "w500", "w1000"} {
			if _, err := tx.Exec(ctx, postgresExtendWorker, []string{worker}, []int64{time.Hour.Microseconds()}, [][]byte{[]byte("report")}); err != nil {
				return err
			}
		}
		var updates, heapOnly int
		err := tx.QueryRow(ctx, `SELECT n_tup_upd, n_tup_hot_upd FROM pg_stat_xact_user_tables WHERE relid = 'worker_lease'::regclass`).Scan(&updates, &heapOnly)
		assert.Equal(t, []int{5, 5}, []int{updates, heapOnly})
		return err
	}))
}
