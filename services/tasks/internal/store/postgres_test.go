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

const crowd = `
INSERT INTO background_task (task_id, session_id, context_id, subagent_name, description, state, start_time, last_heartbeat)
SELECT md5(n::text), 's' || n / 5, 'c' || n / 5, '', '', (ARRAY['RUNNING', 'COMPLETED'])[1 + n % 2], now(), now() - n % 2 * interval '1d'
FROM generate_series(1, 20000) AS n;
ANALYZE background_task`

// The counters of a transaction may include earlier ones that are not yet reported, so only differences count.
const rowsRead = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = current_schema()::regnamespace`

func TestPostgresStatementsReadFewRowsOfACrowdedStore(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), servicetest.Open(t, testdb.Postgres(t))
	_, err := backend.Schema{Service: "tasks", Files: SchemaFiles}.Migrate(ctx, db)
	require.NoError(t, err)
	_, err = db.Postgres.Exec(ctx, crowd)
	require.NoError(t, err)

	// A listing is planned for its arguments, and every other statement once for all.
	cost := func(plan, query string, args ...any) int {
		tx, err := db.Postgres.Begin(ctx)
		require.NoError(t, err)
		var before, after int
		_, err = tx.Exec(ctx, fmt.Sprintf("SET LOCAL plan_cache_mode = force_%s_plan", plan))
		assert.NoError(t, err)
		assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&before))
		_, err = tx.Exec(ctx, query, args...)
		assert.NoError(t, err)
		assert.NoError(t, tx.QueryRow(ctx, rowsRead).Scan(&after))
		require.NoError(t, tx.Rollback(ctx))
		return after - before
	}
	for _, filter := range []Filter{{}, {AfterKey: "8"}, {SessionID: "s7"}, {ContextID: "c7"}} {
		read := cost("custom", postgresList, append(filter.sqlArgs(), 10, 1<<20)...)
		assert.True(t, 5 <= read && read < 30, "listing %+v read %d rows", filter, read)
	}
	assert.Less(t, cost("generic", postgresErase, "", "s7", 0), 30)
	assert.Less(t, cost("generic", postgresSilent, time.Hour, 500), 30)
	assert.Less(t, cost("generic", postgresDueNotices, 500), 30)
}
