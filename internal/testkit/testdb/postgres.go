package testdb

import (
	"context"
	"errors"
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

// Postgres returns the URL of a fresh schema on the shared server. The schema
// is dropped when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	server, schema := sharedPostgres(t), uniqueName()
	execPostgres(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { execPostgres(t, server, "DROP SCHEMA IF EXISTS "+schema+" CASCADE") })

	store, query := server, server.Query()
	query.Set("search_path", schema)
	store.RawQuery = query.Encode()
	return store.String()
}

// PostgresDatabase returns the URL of a fresh database on the shared server,
// for tests of what schemas share: notification channels and connection
// counts. The database is dropped when the test ends.
func PostgresDatabase(t testing.TB) string {
	t.Helper()
	server, database := sharedPostgres(t), uniqueName()
	// Nobody can be connected to template0, which would make the copy fail.
	execPostgres(t, server, "CREATE DATABASE "+database+" TEMPLATE template0")
	t.Cleanup(func() { execPostgres(t, server, "DROP DATABASE IF EXISTS "+database+" WITH (FORCE)") })

	store := server
	store.Path = "/" + database
	return store.String()
}

func sharedPostgres(t testing.TB) url.URL {
	t.Helper()
	server, err := url.Parse(sharedServerURL(t, dbserver.PostgresVariable))
	if err != nil || (server.Scheme != "postgres" && server.Scheme != "postgresql") {
		// The parser's error would quote the password.
		t.Fatalf("%s is not a postgres:// URL", dbserver.PostgresVariable)
	}
	// What the tests store is thrown away, so the server that the variable names may run with fsync off.
	query := server.Query()
	query.Set("sessiond.check_durability", "off")
	server.RawQuery = query.Encode()
	return *server
}

func execPostgres(t testing.TB, server url.URL, statement string) {
	t.Helper()
	// The test's own context has ended by the time its clean-ups run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, server.String())
	require.NoError(t, err, "connect to %s", dbserver.PostgresVariable)
	_, err = conn.Exec(ctx, statement)
	require.NoError(t, errors.Join(err, conn.Close(ctx)), statement)
}

// PostgresServer is a server that belongs to one test, which may crash it.
type PostgresServer struct {
	t      testing.TB
	server *dbserver.Postgres
}

// StartPostgres starts a private server, which is removed when the test ends.
func StartPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	server, err := dbserver.StartPostgres(t.Context())
	if errors.Is(err, dbserver.ErrNotInstalled) {
		skipOutsideCI(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return &PostgresServer{t: t, server: server}
}

// URL returns the store URL. It holds a random password that the server demands.
func (s *PostgresServer) URL() string { return s.server.URL() }

// Stop ends the server as a crash would: at once, with no checkpoint.
func (s *PostgresServer) Stop() {
	s.t.Helper()
	require.NoError(s.t, s.server.Stop(context.WithoutCancel(s.t.Context())))
}

// Start brings a stopped server back on the same port and data, and returns
// once it accepts connections.
func (s *PostgresServer) Start() {
	s.t.Helper()
	require.NoError(s.t, s.server.Start(context.WithoutCancel(s.t.Context())))
}

// StartStandby starts a read replica of the server, which is removed when the test ends.
func (s *PostgresServer) StartStandby() *PostgresServer {
	s.t.Helper()
	standby, err := s.server.StartStandby(s.t.Context())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, standby.Close()) })
	return &PostgresServer{t: s.t, server: standby}
}

// StartSynchronousStandby starts a read replica, and returns once every commit waits for it.
func (s *PostgresServer) StartSynchronousStandby() *PostgresServer {
	s.t.Helper()
	standby := s.StartStandby()
	s.Set("synchronous_standby_names", "*")
	s.Await(`EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`)
	return standby
}

// Promote makes a standby the primary.
func (s *PostgresServer) Promote() {
	s.t.Helper()
	s.Exec("SELECT pg_promote(wait_seconds => 120)")
}

// Exec runs a statement as the superuser, on a connection of its own.
func (s *PostgresServer) Exec(statement string) {
	s.t.Helper()
	server, err := url.Parse(s.URL())
	require.NoError(s.t, err)
	execPostgres(s.t, *server, statement)
}

// Set changes a setting of the running server.
func (s *PostgresServer) Set(name, value string) {
	s.t.Helper()
	s.Exec("ALTER SYSTEM SET " + name + " = '" + value + "'")
	s.Exec("SELECT pg_reload_conf()")
	s.Await("current_setting('" + name + "') = '" + value + "'")
}

// Await returns once an SQL condition holds.
func (s *PostgresServer) Await(condition string) {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.URL())
	require.NoError(s.t, err)
	defer conn.Close(s.t.Context())
	require.Eventually(s.t, func() (holds bool) {
		return conn.QueryRow(s.t.Context(), "SELECT "+condition).Scan(&holds) == nil && holds
	}, time.Minute, 10*time.Millisecond, condition)
}

// WriteFile puts a file in the server's data folder, for its next start.
func (s *PostgresServer) WriteFile(name string, content []byte) {
	s.t.Helper()
	require.NoError(s.t, s.server.WriteFile(name, content))
}

// PostgresRole returns the name of a fresh user with no rights, on the shared server.
// Call it before creating what the user will own, which must be dropped first.
func PostgresRole(t testing.TB, password string) string {
	t.Helper()
	server, role := sharedPostgres(t), uniqueName()
	execPostgres(t, server, "CREATE USER "+role+" PASSWORD $password$"+password+"$password$")
	t.Cleanup(func() { execPostgres(t, server, "DROP USER "+role) })
	return role
}
