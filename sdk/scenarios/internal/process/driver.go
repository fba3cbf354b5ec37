package process

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/grafana/dskit/concurrency"
	"github.com/stretchr/testify/require"
)

// A Driver is a program that reads and writes one JSON object a line.
type Driver[Line any] struct {
	Process *os.Process
	// Lines is closed when the driver exits, or writes something other than JSON.
	Lines <-chan Line
	// Stderr is all that it has logged.
	Stderr *concurrency.SyncBuffer
	// Kill returns when the driver has exited.
	Kill func()

	writing sync.Mutex
	stdin   io.Writer
}

// StartDriver runs a command with these further variables, until it is killed or the test ends.
func StartDriver[Line any](t testing.TB, command []string, env ...string) *Driver[Line] {
	cmd := exec.Command(command[0], command[1:]...)
	log := new(concurrency.SyncBuffer)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), log
	cmd.WaitDelay = time.Second // A child of the driver may keep its stderr open.
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	// The buffer holds all that a driver writes while nobody reads, so that it never blocks on its output.
	lines := make(chan Line, 4096)
	go func() {
		defer close(lines)
		for output := json.NewDecoder(stdout); ; {
			var line Line
			if output.Decode(&line) != nil {
				return
			}
			lines <- line
		}
	}()
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	return &Driver[Line]{Process: cmd.Process, Lines: lines, Stderr: log, Kill: kill, stdin: stdin}
}

// Write sends one line. It is safe for concurrent use.
func (d *Driver[Line]) Write(command any) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	return json.NewEncoder(d.stdin).Encode(command)
}
