package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// 10,000 sessions have left the queue, 10,000 are hidden, and 10,000 are ready for another agent.
const crowd = `
INSERT INTO conversation_mailbox (conversation_id, revision, generation, agent_key, ready_at, expires_at)
SELECT 'idle' || n, 1, 0, 'a', NULL, now() + '1h' FROM generate_series(1, 10000) AS n UNION ALL
SELECT 'hidden' || n, 1, 0, 'a', now() + '1h', NULL FROM generate_series(1, 10000) AS n UNION ALL
SELECT 'ready' || n, 1, 0, 'b', now(), NULL FROM generate_series(1, 10000) AS n`

// The counters of a transaction may include earlier ones that are not yet reported, so only differences count.
const rowsRead = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = current_schema()::regnamespace`

func TestPostgresStatementsReadFewRowsOfACrowdedStore(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), servicetest.Open(t, testdb.Postgres(t))
	_, err := backend.Schema{Service: "inbox", Files: SchemaFiles}.Migrate(ctx, db)
	require.NoError(t, err)

	agents, ones, times := []string{"a", "b"}, []int64{1, 1}, make([]*time.Time, 2)
	sessions := []string{"hidden1", "new"}
	statements := map[string][]any{
		postgresLoad:          {sessions},
		postgresSave:          {sessions, []int64{1, 0}, ones, ones, agents, times, times, times},
		postgresCountReady:    {agents, []int64{8, 8}},
		postgresTakeReady:     {agents, ones, ones},
		postgresDequeue:       {sessions, ones, ones, ones},
		postgresRemoveExpired: {500},
	}
	// The first round leaves the connection with plans that were made for an empty table.
	const empty = "ALTER TABLE conversation_mailbox SET (autovacuum_enabled = false); ANALYZE conversation_mailbox"
	for _, change := range []string{empty, crowd, "ANALYZE conversation_mailbox"} {
		_, err := db.Postgres.Exec(ctx, change)
		require.NoError(t, err)
		for statement, args := range statements {
			tx, err := db.Postgres.Begin(ctx)
			require.NoError(t, err)
			_, err = tx.Exec(ctx, "SET LOCAL enable_seqscan = off") // As on any connection. Begin turns it on, for migrations.
			assert.NoError(t, err)
			var before, after int
			assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&before))
			_, err = tx.Exec(ctx, statement, args...)
			assert.NoError(t, err)
			assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&after))
			require.NoError(t, tx.Rollback(ctx))
			assert.Less(t, after-before, 30, "%s\nafter %s", statement, change)
			if statement == postgresCountReady && change == crowd {
				assert.GreaterOrEqual(t, after-before, 8, "the counters must be on")
			}
		}
	}
}
