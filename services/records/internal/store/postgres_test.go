package store

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestPostgresPlansMadeForEmptyTablesProbeIndexes(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.Postgres(t))
	_, err := backend.Schema{Service: "records", Files: SchemaFiles}.Migrate(t.Context(), db)
	require.NoError(t, err)
	_, err = db.Postgres.Exec(t.Context(), `ANALYZE session_record, session_message, session_value`)
	require.NoError(t, err)
	for _, statement := range []string{postgresLoad, postgresCreate, postgresUpdate, postgresRewrite, postgresMessages, postgresOffset} {
		require.NotRegexp(t, `Index Cond: \(+seq`, servicetest.RequireIndexProbes(t, db, statement))
	}
	for _, statement := range []string{
		postgresUpdateWithValue, postgresCreateWithValues, postgresUpdateWithValues, postgresNextGroup, postgresEraseValues, postgresRemoveExpired,
	} {
		servicetest.RequireIndexProbes(t, db, statement)
	}
	require.Regexp(t, `session_value_pkey.*\n.*Index Cond: .*\(name = `, servicetest.RequireIndexProbes(t, db, postgresLoadWithValue),
		"a step is found without reading the others")
	require.Regexp(t, `session_value_order_idx.*\n.*Index Cond: .*position" > `, servicetest.RequireIndexProbes(t, db, postgresValues))
}

func TestPostgresListsFromIndexes(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.Postgres(t))
	_, err := backend.Schema{Service: "records", Files: SchemaFiles}.Migrate(t.Context(), db)
	require.NoError(t, err)
	_, err = db.Postgres.Exec(t.Context(), `
		INSERT INTO session_record (session_id, agent_ref, labels)
		SELECT n, CASE WHEN n % 1000 = 7 THEN 'rare' ELSE 'common' END, jsonb_build_object('all', 'yes', 'user', n::text) FROM generate_series(1, 10000) AS n;
		SELECT gin_clean_pending_list('session_record_labels_idx');
		ANALYZE session_record`)
	require.NoError(t, err)

	for filter, index := range map[Filter]string{
		{}:                                   "session_record_tenant_idx",
		{Agent: "rare"}:                      "session_record_agent_idx",
		{Labels: `{"user":"7"}`}:             "session_record_labels_idx",
		{Labels: `{"all":"yes","user":"7"}`}: "session_record_labels_idx",
		{Labels: `{"user":"8"}`, Agent: "common", AfterKey: "5"}: "session_record_labels_idx",
		{Labels: `{"all":"yes"}`, Agent: "rare"}:                 "session_record_agent_idx",
	} {
		filter.Limit = 100
		query, args := postgresListing(filter)
		rows, err := db.Postgres.Search(t.Context(), "EXPLAIN "+query, args...)
		require.NoError(t, err)
		plan, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		require.Contains(t, strings.Join(plan, "\n"), index, "%+v", filter)
	}
}
