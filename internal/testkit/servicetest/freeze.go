package servicetest

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// RequireFrozenPostgres migrates a fresh schema, and fails unless its names are exactly those given:
// "table.column type" for a column, with " null" if it may be, and "index (columns)" for an index.
//
// Renaming a column in a query and its migration at once passes every other
// test, and then finds no rows in an existing database.
func RequireFrozenPostgres(t *testing.T, definition service.Definition, names ...string) {
	t.Helper()
	db := Open(t, testdb.Postgres(t))
	_, err := definition.Schema.Migrate(t.Context(), db)
	require.NoError(t, err)

	rows, err := db.Postgres.Query(t.Context(), `
		SELECT table_name || '.' || column_name || ' ' || udt_name || CASE is_nullable WHEN 'YES' THEN ' null' ELSE '' END
		FROM information_schema.columns WHERE table_schema = current_schema() AND table_name <> 'sessiond_schema'
		UNION ALL
		SELECT indexname || ' ' || substring(indexdef FROM '\([^)]*\)')
		FROM pg_indexes WHERE schemaname = current_schema() AND tablename <> 'sessiond_schema'`)
	require.NoError(t, err)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.ElementsMatch(t, names, found, "stored names are frozen: a change here needs a data migration")
}
