package testdb

import (
	"errors"
	"net"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

// PgBouncer starts a pooler in transaction mode for the test, and returns the store's URL through it.
func PgBouncer(t testing.TB, storeURL string) string {
	t.Helper()
	store, err := url.Parse(storeURL)
	require.NoError(t, err)
	pooler, err := dbserver.StartPgBouncer(t.Context(), store)
	if errors.Is(err, dbserver.ErrNotInstalled) {
		skipOutsideCI(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pooler.Close()) })
	// It leaves for the background before it listens.
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", pooler.Address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 5*time.Millisecond)
	store.Host = pooler.Address
	return store.String()
}

// postgresOrPooler lets `make test-pgbouncer` put a pooler under every test that uses Each.
func postgresOrPooler(t testing.TB) string {
	t.Helper()
	if os.Getenv("SESSIOND_TEST_PGBOUNCER") != "" {
		return PgBouncer(t, Postgres(t))
	}
	return Postgres(t)
}
