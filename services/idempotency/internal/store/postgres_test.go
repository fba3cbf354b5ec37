package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestPostgresStatementsProbeTheirIndexes(t *testing.T) {
	t.Parallel()
	statements, db := backend.ParseSQL(postgresFile), open(t, testdb.Postgres(t)).db
	delete(statements, "")                 // The text before the first statement.
	delete(statements, "unfinished_heads") // It is meant to read all of a partial index.
	delete(statements, "now")              // It reads no table.

	for _, prepare := range []string{
		`SELECT 'never analysed'`,
		`ANALYZE idempotency_head, idempotency_entry`,
		// With one entry for each session, any index that starts with the session looks as good as the right one.
		`INSERT INTO idempotency_entry (key, conversation_id, seq, state, input_hash, status, created_at, last_touched_at, expires_at)
		   SELECT n, n, 1, 1, '', '', now(), now(), 'infinity' FROM generate_series(1, 500) AS n;
		 INSERT INTO idempotency_head (conversation_id, revision, state) SELECT n, 1, '' FROM generate_series(1, 500) AS n;
		 ANALYZE idempotency_head, idempotency_entry`,
	} {
		_, err := db.Postgres.Exec(t.Context(), prepare)
		require.NoError(t, err)
		for name := range statements {
			plan := servicetest.RequireIndexProbes(t, db, statements.Statement(name))
			if name != "list_in_state" && name != "list_back_in_state" {
				require.NotContains(t, plan, "idempotency_entry_state_idx", "%s after %s", name, prepare)
			}
		}
	}
}
