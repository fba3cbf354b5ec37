// Package process starts the processes that scenarios run against: the real server, and drivers.
package process

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/deploytest"
)

// ServerBinary returns $SESSIOND_BIN, or else builds the server.
func ServerBinary(t *testing.T) string {
	if binary := os.Getenv("SESSIOND_BIN"); binary != "" {
		return binary
	}
	return Build(t, "aimon.example/sessiond.git/cmd/sessiond")
}

// Build returns the binary of a Go package.
func Build(t *testing.T, pkg string) string {
	binary := filepath.Join(t.TempDir(), filepath.Base(pkg))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", binary, pkg).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// A Server runs until it is killed or its test ends.
type Server struct {
	Address string
	Kill    func()
}

// StartServer serves the SQLite database in dir.
func StartServer(t *testing.T, binary, dir, address string, flags ...string) *Server {
	return ServeStore(t, binary, "sqlite:"+filepath.Join(dir, "sessiond.db"), address, flags...)
}

// ServeStore starts a server. An empty address means one that no other server will take over.
func ServeStore(t *testing.T, binary, storeURL, address string, flags ...string) *Server {
	if address == "" {
		address = deploytest.Address(t) + ":0"
	}
	cmd := exec.Command(binary, "serve", "--store", storeURL,
		"--listen", address, "--admin-listen", "127.0.0.1:0", "--log-format", "json",
		"--poll-interval", "500ms", "--sweep-interval", "500ms")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = []string{} // no SESSIOND_ or OTEL_ variable may reach it
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	s := &Server{Kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(s.Kill)

	var seen strings.Builder
	for lines := json.NewDecoder(io.TeeReader(log, &seen)); s.Address == ""; {
		var line struct{ Msg, Listener, Address string }
		require.NoError(t, lines.Decode(&line), "the server wrote: %s", &seen)
		if line.Msg == "listening" && line.Listener == "public" {
			s.Address = line.Address
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return s
}
