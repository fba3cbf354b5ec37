//go:build scenarios

package scenarios

import (
	"os/exec"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

// useOwnPostgres starts a PostgreSQL that the scenario may stop, and a server on it.
func (s *scene) useOwnPostgres() *testdb.PostgresServer {
	database := testdb.StartPostgres(s)
	migrate := exec.CommandContext(s.ctx, s.binary, "migrate", "--store", database.URL())
	migrate.Env = []string{} // no SESSIOND_ or OTEL_ variable may reach it
	output, err := migrate.CombinedOutput()
	require.NoError(s, err, "%s", output)
	s.use(process.ServeStore(s.T, s.binary, database.URL(), ""))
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
