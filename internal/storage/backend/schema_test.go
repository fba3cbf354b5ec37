package backend_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// sqlSchema has one migration for each script, in both dialects.
func sqlSchema(scripts ...string) backend.Schema {
	files := fstest.MapFS{}
	for i, script := range scripts {
		for _, dialect := range []string{"sqlite", "postgres"} {
			files["schema/"+dialect+"/00"+string(rune('1'+i))+"_step.sql"] = &fstest.MapFile{Data: []byte(script + "\n")}
		}
	}
	return backend.Schema{Service: "sample", Files: files}
}

const (
	first  = "CREATE TABLE IF NOT EXISTS first (id integer);"
	second = "CREATE TABLE IF NOT EXISTS second (id integer);"
)

func TestEachMigrationIsAppliedOnceThoughManyRace(t *testing.T) {
	t.Parallel()
	for _, url := range []string{testdb.SQLite(t), testdb.Postgres(t)} {
		var total atomic.Int64
		var rivals sync.WaitGroup
		for range 4 {
			db := servicetest.Open(t, url)
			rivals.Go(func() {
				applied, err := sqlSchema(first, second).Migrate(t.Context(), db)
				assert.NoError(t, err)
				total.Add(int64(applied))
			})
		}
		rivals.Wait()
		require.EqualValues(t, 2, total.Load())
	}
}

func TestAFailedMigrationLeavesNothingAndCanBeRetried(t *testing.T) {
	t.Parallel()
	for _, url := range []string{testdb.SQLite(t), testdb.Postgres(t)} {
		db := servicetest.Open(t, url)
		_, err := sqlSchema(first, "CREATE TABLE second (id integer); NONSENSE;").Migrate(t.Context(), db)
		require.ErrorContains(t, err, "to version 2")
		applied, err := sqlSchema(first, "CREATE TABLE second (id integer);").Migrate(t.Context(), db)
		require.NoError(t, err)
		require.Equal(t, 1, applied)
	}
}

func TestServingChecksAServersSchemaAndChangesNothing(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.Postgres(t))
	require.ErrorContains(t, sqlSchema(first).Require(t.Context(), db), "sessiond migrate --store")
	var tables int
	require.NoError(t, db.Postgres.QueryRow(t.Context(), `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()`).Scan(&tables))
	require.Zero(t, tables)

	var script strings.Builder
	require.NoError(t, sqlSchema(first, second).Print(&script, db.URL()))
	for range 2 {
		_, err := db.Postgres.Exec(t.Context(), script.String())
		require.NoError(t, err)
	}
	require.NoError(t, sqlSchema(first, second).Require(t.Context(), db))
	require.NoError(t, sqlSchema(first).Require(t.Context(), db), "a newer schema that only adds is accepted")
	require.ErrorContains(t, sqlSchema(first, second, first).Require(t.Context(), db), "sessiond migrate --store")

	_, err := db.Postgres.Exec(t.Context(), `UPDATE sessiond_schema SET oldest_reader = 2`)
	require.NoError(t, err)
	require.ErrorContains(t, sqlSchema(first).Require(t.Context(), db), "is version 2")
}

func TestAGapInTheMigrationsIsRefused(t *testing.T) {
	t.Parallel()
	schema := backend.Schema{Service: "sample", Files: fstest.MapFS{"schema/sqlite/002_late.sql": {Data: []byte(first)}}}
	_, err := schema.Migrate(t.Context(), servicetest.Open(t, "sqlite::memory:"))
	require.ErrorContains(t, err, "in place of migration 1")
}

func TestOnlyABreakingMigrationShutsOutOlderServers(t *testing.T) {
	t.Parallel()
	names := []string{"001_first.txt", "002_adds.txt", "003_moves.breaking.txt", "004_adds.txt"}
	version := func(n int) backend.Schema {
		files := fstest.MapFS{}
		for kind, script := range map[string]string{"sqlite": first, "postgres": first, "mongo": "[]", "redis": ""} {
			for _, name := range names[:n] {
				files["schema/"+kind+"/"+name] = &fstest.MapFile{Data: []byte(script)}
			}
		}
		return backend.Schema{Service: "sample", Files: files}
	}
	testdb.Each(t, func(t *testing.T, storeURL string) {
		db := servicetest.Open(t, storeURL)
		for i, oldest := range []int{1, 1, 3, 3} {
			_, err := version(i+1).Migrate(t.Context(), db)
			require.NoError(t, err)
			require.NoError(t, version(oldest).Require(t.Context(), db))
			if oldest > 1 {
				require.ErrorContains(t, version(oldest-1).Require(t.Context(), db), "upgrade sessiond")
			}
		}
	})
}
