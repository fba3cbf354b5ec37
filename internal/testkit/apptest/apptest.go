// Package apptest runs `sessiond serve` inside a test, on free loopback ports.
package apptest

import (
	"io"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/app"
)

// A Server is one running process's worth of sessiond. The URLs that its target does not need are empty.
type Server struct {
	URL, InternalURL, AdminURL string

	// Stop drains the server and waits for it. The end of the test does so too.
	Stop func()
}

// Start migrates the store, and serves on it with those flags.
func Start(t testing.TB, storeURL string, flags ...string) *Server {
	t.Helper()
	return StartWith(t, fx.Options(), storeURL, flags...)
}

// StartWith is Start with an option that decorates what the parts are given.
func StartWith(t testing.TB, option fx.Option, storeURL string, flags ...string) *Server {
	t.Helper()
	return StartLogging(t, t.Output(), option, storeURL, flags...)
}

// StartLogging is StartWith for a test that reads the log.
func StartLogging(t testing.TB, log io.Writer, option fx.Option, storeURL string, flags ...string) *Server {
	t.Helper()
	config := new(app.Config)
	parser, err := kong.New(config)
	require.NoError(t, err)
	_, err = parser.Parse(append([]string{
		"--store", storeURL, "--log-level", "warn",
		"--listen", "127.0.0.1:0", "--internal-listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
		// A busy test machine must not look like an outage.
		"--service-timeout", "60s",
		// Tests share a tenant, and stall its calls.
		"--max-bytes-in-flight", "1GiB",
	}, flags...))
	require.NoError(t, err)
	require.NoError(t, app.Migrate(t.Context(), &app.MigrateConfig{Layout: config.Layout}, io.Discard))

	running, err := app.New(config, log, option)
	require.NoError(t, err)
	require.NoError(t, running.Start(t.Context()))
	server := &Server{
		URL: urlOf(running.Public), InternalURL: urlOf(running.Internal), AdminURL: urlOf(running.Admin),
		Stop: sync.OnceFunc(func() { require.NoError(t, running.Stop()) }),
	}
	t.Cleanup(server.Stop)
	return server
}

func urlOf(listener *app.Listener) string {
	if listener == nil {
		return ""
	}
	if listener.TLS {
		return "https://" + listener.Address
	}
	return "http://" + listener.Address
}
