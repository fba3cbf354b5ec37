//go:build scenarios

package scenarios

import (
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/deploytest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

type server struct {
	address string
	kill    func()
}

// startServer serves the SQLite database in dir.
func startServer(t *testing.T, binary, dir, address string, flags ...string) *server {
	return serveStore(t, binary, "sqlite:"+filepath.Join(dir, "sessiond.db"), address, flags...)
}

// serveStore starts a server. An empty address means one that no other server will take over.
func serveStore(t *testing.T, binary, storeURL, address string, flags ...string) *server {
	if address == "" {
		address = deploytest.Address(t) + ":0"
	}
	cmd := exec.Command(binary, "serve", "--store", storeURL,
		"--listen", address, "--admin-listen", "127.0.0.1:0", "--log-format", "json",
		"--poll-interval", "500ms", "--sweep-interval", "500ms")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = []string{} // no SESSIOND_ or OTEL_ variable may reach it
	log := must(cmd.StderrPipe())(t)
	require.NoError(t, cmd.Start())
	s := &server{kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(s.kill)

	var seen strings.Builder
	for lines := json.NewDecoder(io.TeeReader(log, &seen)); s.address == ""; {
		var line struct{ Msg, Listener, Address string }
		require.NoError(t, lines.Decode(&line), "the server wrote: %s", &seen)
		if line.Msg == "listening" && line.Listener == "public" {
			s.address = line.Address
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return s
}

// useOwnPostgres starts a PostgreSQL that the scenario may stop, and a server on it.
func (s *scene) useOwnPostgres() *testdb.PostgresServer {
	database := testdb.StartPostgres(s)
	migrate := exec.CommandContext(s.ctx, s.binary, "migrate", "--store", database.URL())
	migrate.Env = []string{} // no SESSIOND_ or OTEL_ variable may reach it
	output, err := migrate.CombinedOutput()
	require.NoError(s, err, "%s", output)
	s.use(serveStore(s.T, s.binary, database.URL(), ""))
	return database
}

// behindWire puts a wire before the drivers that start from now on.
func (s *scene) behindWire() *wiretest.Wire {
	wire := wiretest.New(s)
	s.url = wire.Proxy(s, s.url)
	return wire
}

// loseCalls breaks the first two calls of some methods: it loses the request of one, and the reply of the next.
func (s *scene) loseCalls(methods ...string) *wiretest.Wire {
	wire := s.behindWire()
	for _, method := range methods {
		wire.On(method, wiretest.InTurn(wiretest.DropRequest, wiretest.DropReply))
		s.Cleanup(func() { require.Greater(s, wire.Count(method), 2, "calls of %s", method) })
	}
	return wire
}
