package store

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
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

func TestPostgresReadsOnlyAPageWhateverItKnewWhenItPlanned(t *testing.T) {
	t.Parallel()
	db := migrated(t, testdb.Postgres(t))
	check := func() {
		for statement, want := range map[string]string{
			postgresListRecent:      `Limit\n.*Backward using session_activity_pkey.*\n.*Index Cond: .*tenant = .*owner = .*ROW\(active_at, session_id\) < `,
			postgresListOfOwner:     `^Limit\n.*session_record_owner_idx.*\n.*Index Cond: .*tenant = .*owner = .*session_id.* > `,
			postgresOwnerFileBytes:  `session_record_files_idx`,
			postgresNextTenant:      `Limit\n.*session_activity_pkey`,
			postgresValuesByName:    `WindowAgg\n(.*Window:.*\n)?.*Scan using session_value_pkey.*\n.*Index Cond: .*name >= .*name < `,
			postgresValuesInReverse: `WindowAgg\n(.*Window:.*\n)?.*Backward using session_value_pkey.*\n.*Index Cond: .*name >= .*name < `,
			postgresStatValues:      `session_value_pkey.*\n.*Index Cond: .*\(name = `,
			postgresRewrite:         `session_value_pkey.*\n.*Index Cond: .*\(name = `,
		} {
			assert.Regexp(t, want, servicetest.RequireIndexProbes(t, db, statement))
		}
	}
	check()
	_, err := db.Postgres.Exec(t.Context(), `ANALYZE session_record, session_activity, session_value`)
	require.NoError(t, err)
	check()
	seed(t, db, 1000)
	check()
}

func TestPostgresMovesARecordWithoutTouchingItsIndexes(t *testing.T) {
	t.Parallel()
	db := migrated(t, testdb.Postgres(t))
	require.NoError(t, New(db).Save(t.Context(), Update{Row: Row{Key: "s", Owner: "ann", FileBytes: 1, ActiveAt: seedStart}}))
	var inPlace, entries int
	require.NoError(t, pgx.BeginFunc(t.Context(), db.Postgres, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), `UPDATE session_record SET active_at = now(), updated_at = now(), revision = 2, protocol = '{}'`)
		require.NoError(t, err)
		return tx.QueryRow(t.Context(), `SELECT pg_stat_get_xact_tuples_hot_updated('session_record'::regclass),
			count(*) FROM session_activity WHERE active_at = now()`).Scan(&inPlace, &entries)
	}))
	require.Equal(t, []int{1, 2}, []int{inPlace, entries})

	found, err := New(db).Load(t.Context(), "s", Brief)
	require.NoError(t, err)
	require.NoError(t, New(db).Save(t.Context(), Update{Row: Row{Key: "s", Stored: true, Revision: found.Revision, Erased: true}}))
	require.NoError(t, db.Postgres.QueryRow(t.Context(), `SELECT count(*) FROM session_activity`).Scan(&entries))
	require.Zero(t, entries)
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
