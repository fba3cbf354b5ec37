package backend_test

import (
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/internal/transport/tlsconfig/tlstest"
)

func edited(t *testing.T, storeURL string, edit func(*url.URL)) string {
	t.Helper()
	parsed, err := url.Parse(storeURL)
	require.NoError(t, err)
	edit(parsed)
	return parsed.String()
}

func with(t *testing.T, storeURL, name, value string) string {
	t.Helper()
	return edited(t, storeURL, func(u *url.URL) {
		query := u.Query()
		query.Set(name, value)
		u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	})
}

func value[T any](t *testing.T, db *backend.DB, query string, args ...any) (result T) {
	t.Helper()
	require.NoError(t, db.Postgres.QueryRow(t.Context(), query, args...).Scan(&result))
	return result
}

func exec(t *testing.T, db *backend.DB, script string) {
	t.Helper()
	_, err := db.Postgres.Exec(t.Context(), script)
	require.NoError(t, err)
}

func openError(t *testing.T, storeURL string) error {
	t.Helper()
	parsed, err := backend.ParseURL(storeURL)
	require.NoError(t, err)
	var pools backend.Pools
	defer pools.Close()
	_, err = pools.Open(t.Context(), parsed)
	return err
}

// eachRoute runs a test on a database of its own, directly and through PgBouncer.
func eachRoute(t *testing.T, test func(t *testing.T, storeURL string)) {
	t.Run("direct", func(t *testing.T) {
		t.Parallel()
		test(t, testdb.PostgresDatabase(t))
	})
	t.Run("pooled", func(t *testing.T) {
		t.Parallel()
		test(t, testdb.PgBouncer(t, testdb.PostgresDatabase(t)))
	})
}

func TestOnlyTheDirectPathPreparesStatements(t *testing.T) {
	t.Parallel()
	storeURL := with(t, testdb.Postgres(t), "pool_max_conns", "1")
	for route, pooled := range map[string]bool{storeURL: false, testdb.PgBouncer(t, storeURL): true} {
		db := servicetest.Open(t, route)
		require.Equal(t, pooled, db.Postgres.Pooled())
		require.Equal(t, !pooled, value[bool](t, db, `SELECT count(*) > $1 FROM pg_prepared_statements`, 0))
	}
}

func TestClientsOfOnePoolerKeepTheirOwnSettings(t *testing.T) {
	t.Parallel()
	pooled := testdb.PgBouncer(t, testdb.PostgresDatabase(t))
	var clients sync.WaitGroup
	defer clients.Wait()
	for want, storeURL := range map[string]string{
		`"$user", public`: pooled,
		"a":               with(t, pooled, "search_path", "a"),
		"b, public":       with(t, pooled, "options", `-c statement_timeout=60s -csearch_path=b,\ public`),
	} {
		db := servicetest.Open(t, storeURL).Postgres
		for range 3 {
			clients.Go(func() {
				for range 30 {
					var got string
					assert.NoError(t, db.QueryRow(t.Context(), `SELECT current_setting($1)`, "search_path").Scan(&got))
					assert.Equal(t, want, got)
				}
			})
		}
	}
}

func TestAFailedCommitIsAnErrorEvenAfterTheRows(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, storeURL string) {
		db := servicetest.Open(t, with(t, with(t, storeURL, "search_path", "public"), "pool_max_conns", "1"))
		exec(t, db, `CREATE TABLE late (id integer UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO late VALUES (1)`)
		const insert = `INSERT INTO late VALUES ($1) RETURNING id`

		_, err := db.Postgres.Exec(t.Context(), insert, 1)
		require.ErrorContains(t, err, "duplicate key")
		require.ErrorContains(t, db.Postgres.QueryRow(t.Context(), insert, 1).Scan(new(int)), "duplicate key")
		rows, err := db.Postgres.Query(t.Context(), insert, 1)
		require.NoError(t, err)
		_, err = pgx.CollectRows(rows, pgx.RowTo[int])
		require.ErrorContains(t, err, "duplicate key")

		require.ErrorIs(t, db.Postgres.QueryRow(t.Context(), `SELECT id FROM late WHERE id = $1`, 2).Scan(new(int)), pgx.ErrNoRows)
		require.Equal(t, 2, value[int](t, db, insert, 2), "the one connection is back in the pool")
	})
}

func TestMigrateAndItsScriptCreateTheSchemaThatTheURLNames(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, storeURL string) {
		schema, plain := sqlSchema(first, second), servicetest.Open(t, storeURL)
		_, err := schema.Migrate(t.Context(), plain)
		require.NoError(t, err)
		tablesIn := func(name string) int {
			return value[int](t, plain, `SELECT count(*) FROM pg_tables WHERE schemaname = $1`, name)
		}

		for path, name := range map[string]string{"Agents, public": "agents", `"It's $$ ""odd"", \"`: `It's $$ "odd", \`} {
			db := servicetest.Open(t, with(t, storeURL, "search_path", path))
			require.ErrorContains(t, schema.Require(t.Context(), db), "sessiond migrate", "the tables in public are another deployment's")
			_, err := schema.Migrate(t.Context(), db)
			require.NoError(t, err)
			require.NoError(t, schema.Require(t.Context(), db))
			require.Equal(t, 3, tablesIn(name))

			exec(t, plain, `DROP SCHEMA `+pgx.Identifier{name}.Sanitize()+` CASCADE`)
			var script strings.Builder
			require.NoError(t, schema.Print(&script, db.URL()))
			exec(t, plain, script.String())
			exec(t, plain, script.String())
			require.Equal(t, 3, tablesIn(name))
		}
	})
}

func TestMigrateNeedsNoRightsBeyondItsSchema(t *testing.T) {
	t.Parallel()
	role, storeURL := testdb.PostgresRole(t, "secret"), testdb.PostgresDatabase(t)
	exec(t, servicetest.Open(t, storeURL), `CREATE SCHEMA own AUTHORIZATION `+role)
	storeURL = edited(t, with(t, storeURL, "search_path", "own"), func(u *url.URL) { u.User = url.UserPassword(role, "secret") })
	_, err := sqlSchema(first).Migrate(t.Context(), servicetest.Open(t, storeURL))
	require.NoError(t, err)
}

func TestAReplicaIsRefusedOrPassedOverUntilItIsPromoted(t *testing.T) {
	t.Parallel()
	primary := testdb.StartPostgres(t)
	standby := primary.StartStandby()
	require.ErrorContains(t, openError(t, standby.URL()), "read replica")
	require.ErrorContains(t, openError(t, testdb.PgBouncer(t, standby.URL())), "read replica")

	var standbyHost string
	edited(t, standby.URL(), func(u *url.URL) { standbyHost = u.Host })
	db := servicetest.Open(t, edited(t, primary.URL(), func(u *url.URL) { u.Host = standbyHost + "," + u.Host }))
	require.False(t, value[bool](t, db, `SELECT pg_is_in_recovery()`))

	primary.Stop()
	conn, err := pgx.Connect(t.Context(), standby.URL())
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `SELECT pg_promote()`)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := db.Postgres.Exec(t.Context(), first)
		return err == nil
	}, time.Minute, 10*time.Millisecond)
}

func TestTLSVerifiesTheServer(t *testing.T) {
	t.Parallel()
	server := testdb.StartPostgres(t)
	authority := tlstest.NewAuthority(t)
	certificate, key := authority.IssuePEM("postgres")
	verified := with(t, with(t, server.URL(), "sslmode", "verify-full"), "sslrootcert", authority.File)
	require.ErrorContains(t, openError(t, verified), "refused TLS")

	server.WriteFile("server.crt", certificate)
	server.WriteFile("server.key", key)
	exec(t, servicetest.Open(t, server.URL()), `ALTER SYSTEM SET ssl = on`)
	server.Stop()
	server.Start()
	require.True(t, value[bool](t, servicetest.Open(t, verified), `SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`))

	require.ErrorContains(t, openError(t, with(t, verified, "sslrootcert", tlstest.NewAuthority(t).File)), "unknown authority")
}
