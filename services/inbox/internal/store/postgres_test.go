package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// 10,000 sessions are idle, 10,000 held with an item, and 10,000 ready for another agent. One has a long queue.
const crowd = `
ALTER TABLE conversation_mailbox SET (autovacuum_enabled = false);
ALTER TABLE conversation_inbox SET (autovacuum_enabled = false);
INSERT INTO conversation_mailbox (conversation_id, revision, generation, agent_key, item_count, fence, released, ready_at, expires_at)
SELECT 'idle' || n, 1, 0, 'a', 0, 1, true, NULL, now() + '1h' FROM generate_series(1, 10000) AS n UNION ALL
SELECT 'held' || n, 1, 0, 'a', 1, 1, false, now() + '1h', NULL FROM generate_series(1, 10000) AS n UNION ALL
SELECT 'ready' || n, 1, 0, 'b', 1, 1, true, now(), NULL FROM generate_series(1, 10000) AS n;
INSERT INTO conversation_inbox (conversation_id, agent_ref, priority, payload, turn_id, seq)
SELECT 'held' || n, 'a', 1, '{}'::jsonb, 'first', 0 FROM generate_series(1, 10000) AS n UNION ALL
SELECT 'held1', 'a', 1, '{}', 't' || n, n FROM generate_series(1, 5000) AS n`

// The counters of a transaction may include earlier ones that are not yet reported, so only differences count.
const rowsRead = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = current_schema()::regnamespace`

func TestPostgresStatementsReadFewRowsOfACrowdedStore(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), servicetest.Open(t, testdb.Postgres(t))
	_, err := backend.Schema{Service: "inbox", Files: SchemaFiles}.Migrate(ctx, db)
	require.NoError(t, err)
	_, err = db.Postgres.Exec(ctx, crowd)
	require.NoError(t, err)

	save, saveArgs := postgresSave(Change{SessionKey: "held1", Expected: 1, Remove: []string{"t4000"}, Add: []Item{{TurnID: "new"}}})
	statements := map[string]struct {
		query string
		args  []any
	}{
		"load":         {postgresLoad, []any{"held1", []string{"t4000", "missing"}}},
		"save":         {save, saveArgs},
		"peek":         {postgresPeek, []any{"held1", 8}},
		"take nothing": {postgresTake, []any{"a", time.Second}},
		"take one":     {postgresTake, []any{"b", time.Second}},
		"sweep":        {postgresRemoveExpired, []any{500}},
	}
	for _, statistics := range []string{"SELECT 'no statistics'", "ANALYZE conversation_mailbox, conversation_inbox"} {
		_, err := db.Postgres.Exec(ctx, statistics)
		require.NoError(t, err)
		for _, plan := range []string{"custom", "generic"} {
			for name, statement := range statements {
				tx, err := db.Postgres.Begin(ctx)
				require.NoError(t, err)
				var before, after int
				_, err = tx.Exec(ctx, fmt.Sprintf("SET LOCAL plan_cache_mode = force_%s_plan", plan))
				assert.NoError(t, err)
				assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&before))
				_, err = tx.Exec(ctx, statement.query, statement.args...)
				assert.NoError(t, err)
				assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&after))
				require.NoError(t, tx.Rollback(ctx))
				assert.Less(t, after-before, 30, "%s, with a %s plan, after %s", name, plan, statistics)
				if name == "peek" {
					assert.GreaterOrEqual(t, after-before, 8, "the counters must be on")
				}
			}
		}
	}
}
