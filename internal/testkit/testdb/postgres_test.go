package testdb_test

import (
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func count(t *testing.T, storeURL, query string, args ...any) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), storeURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	require.NoError(t, conn.QueryRow(t.Context(), query, args...).Scan(&n))
	return n
}

func createMarker(t *testing.T, storeURL string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), storeURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE TABLE marker AS SELECT 1")
	require.NoError(t, err)
}

func TestPostgresStoresAreSeparateAndDropped(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]struct {
		newStore    func(testing.TB) string
		ownID, byID string
	}{
		"schema": {
			testdb.Postgres,
			"SELECT oid::bigint FROM pg_namespace WHERE nspname = current_schema()",
			"SELECT count(*) FROM pg_namespace WHERE oid::bigint = $1",
		},
		"database": {
			testdb.PostgresDatabase,
			"SELECT oid::bigint FROM pg_database WHERE datname = current_database()",
			"SELECT count(*) FROM pg_database WHERE oid::bigint = $1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outer := kind.newStore(t)
			createMarker(t, outer)
			var innerID int
			t.Run("inner", func(t *testing.T) {
				inner := kind.newStore(t)
				createMarker(t, inner)
				innerID = count(t, inner, kind.ownID)
				require.Equal(t, 1, count(t, outer, kind.byID, innerID))
			})
			require.Zero(t, count(t, outer, kind.byID, innerID))
		})
	}
}

func TestPrivatePostgres(t *testing.T) {
	t.Parallel()
	server := testdb.StartPostgres(t)
	storeURL := server.URL()
	createMarker(t, storeURL)

	wrongPassword, err := url.Parse(storeURL)
	require.NoError(t, err)
	wrongPassword.User = url.UserPassword(wrongPassword.User.Username(), "wrong")
	_, err = pgx.Connect(t.Context(), wrongPassword.String())
	require.ErrorContains(t, err, "password authentication failed")

	server.Stop()
	_, err = pgx.Connect(t.Context(), storeURL)
	require.ErrorContains(t, err, "connection refused")

	server.Start()
	require.Equal(t, 1, count(t, storeURL, "SELECT count(*) FROM marker"))
}
