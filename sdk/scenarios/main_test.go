//go:build scenarios

// Package scenarios runs one set of scenarios against the real server, for every client. See README.md.
package scenarios

import (
	"context"
	"crypto/rand"
	"flag"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

var clients = flag.String("clients", "go,typescript,python", "the clients to test, separated by commas")

// Only a scenario that fails waits this long.
var patience = time.Minute

func init() { flag.DurationVar(&patience, "patience", patience, "how long a scenario may take") }

// A scene is what one scenario works with. Its session and agent are its alone.
type scene struct {
	*testing.T
	ctx            context.Context
	binary         string
	driverCommand  []string
	session, agent string

	url string
	// witness looks at the server, and plays the other party, without the client under test.
	witness *client.Client
	// turns and holders are the witness's plain calls, which are never retried.
	turns   sessionv1.TurnServiceClient
	holders sessionv1.HolderServiceClient
}

type scenario func(*scene)

func TestScenarios(t *testing.T) {
	binary := process.ServerBinary(t)
	shared := process.StartServer(t, binary, t.TempDir(), "")
	for name := range strings.SplitSeq(*clients, ",") {
		command := driverCommand(t, strings.ToLower(strings.TrimSpace(name)))
		for _, run := range slices.Concat(
			boundaryScenarios, faultScenarios, proxyScenarios, workerScenarios, callerScenarios, requestScenarios,
			journalScenarios, waitScenarios, stopScenarios, steeringScenarios, compactionScenarios, valueScenarios,
		) {
			function := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
			t.Run(function[strings.LastIndex(function, ".")+1:]+"_"+name, func(t *testing.T) {
				t.Parallel()
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				s := &scene{T: t, ctx: ctx, binary: binary, driverCommand: command, session: rand.Text(), agent: rand.Text()}
				s.use(shared)
				run(s)
			})
		}
	}
}

func driverCommand(t *testing.T, name string) []string {
	switch name {
	case "go":
		return []string{process.Build(t, "./godriver")}
	case "typescript":
		return []string{"node", "../typescript/test/scenario-driver.js"}
	case "python":
		return []string{"../python/.venv/bin/python", "../python/tests/scenario_driver.py"}
	}
	t.Fatalf("the client %q is not go, typescript or python", name)
	return nil
}

// use points the witness, and the drivers that start from now on, at these servers.
func (s *scene) use(servers ...*process.Server) {
	var urls []string
	for _, server := range servers {
		urls = append(urls, "http://"+server.Address)
	}
	s.url = strings.Join(urls, ",")
	s.witness = must(client.New(s.url))(s)
	s.Cleanup(s.witness.Close)
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	s.Cleanup(transport.CloseIdleConnections)
	rpc := connect.NewClient(connecthttp.NewTransport(&http.Client{Transport: transport}, urls[0]))
	s.turns, s.holders = sessionv1.NewTurnServiceClient(rpc), sessionv1.NewHolderServiceClient(rpc)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}
