// Package servicetest runs one inner service on real databases, for its contract suite.
package servicetest

import (
	"log/slog"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
)

// Defaults returns a service's configuration as its flags default it.
func Defaults[Config any](t testing.TB) Config {
	t.Helper()
	var config Config
	require.NoError(t, kong.ApplyDefaults(&config))
	return config
}

// Open connects to a store until the test ends.
func Open(t testing.TB, storeURL string) *backend.DB {
	t.Helper()
	url, err := backend.ParseURL(storeURL)
	require.NoError(t, err)
	pools := new(backend.Pools)
	db, err := pools.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pools.Close()) })
	return db
}

// Start migrates the store and runs one replica of the service on it, with
// connections of its own, until the test ends.
func Start(t testing.TB, definition service.Definition, storeURL string) *connect.Client {
	t.Helper()
	db := Open(t, storeURL)
	_, err := definition.Schema.Migrate(t.Context(), db)
	require.NoError(t, err)

	var server *connect.Server
	app := fxtest.New(t,
		fx.NopLogger,
		fx.Supply(slog.New(slog.NewTextHandler(t.Output(), nil)), telemetry.Off()),
		service.Common,
		definition.Module(db.URL()),
		fx.Populate(&server),
	).RequireStart()
	t.Cleanup(app.RequireStop)
	return connect.NewClient(connectinprocess.New(server))
}

// RequireReason fails the test unless err is a refusal for that reason.
func RequireReason(t testing.TB, want fault.Reason, err error) {
	t.Helper()
	require.Equal(t, want.Name, fault.ReasonOf(err), "error: %v", err)
	require.Equal(t, want.Code, connect.CodeOf(err))
}

// OddIDs are valid ids that careless keys or queries would confuse with one another.
var OddIDs = []string{"a", "A", "a ", "{}", "{a}", "a}b{c", "fence:a", "index", "%", "_", "a/b", "세션", "$a", "a'b", `a"\b`, "tenant\x1fa"}

// OddText is text that databases and encoders tend to alter or refuse.
const OddText = "$nul\x00 \\u0000 'quote\" \r\n\t세션 😀 \ufeff "
