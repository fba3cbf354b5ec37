//go:build linux

package cluster

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds a wait for something that must happen, however busy the machine is.
const patience = 3 * time.Minute

// A Process is a server or a worker, which can be stopped and started again.
type Process struct {
	Name string
	// Admin is a server's address for health and metrics.
	Admin string

	t       testing.TB
	command []string
	env     []string
	log     *os.File
	// busy is held by the fault that has the process.
	busy sync.Mutex

	current atomic.Pointer[life]
}

// A life is one start of a process.
type life struct {
	*os.Process
	ended    chan struct{}
	expected atomic.Bool
}

func (c *Cluster) newProcess(name string, env []string, command ...string) *Process {
	log, err := os.Create(filepath.Join(c.config.Dir, name+".log"))
	require.NoError(c.t, err)
	p := &Process{Name: name, t: c.t, command: command, env: env, log: log}
	c.t.Cleanup(func() {
		p.Kill()
		require.NoError(c.t, log.Close())
	})
	return p
}

// Start returns once a server is ready, or a worker is running.
func (p *Process) Start() {
	await(p.t, p.Name+" has started", p.tryStart)
}

// tryStart may fail, since a server exits if it starts while its database is down.
func (p *Process) tryStart() error {
	cmd := exec.Command(p.command[0], p.command[1:]...)
	// No other variable is passed on, so nothing exports telemetry. A pipe spares the log from a full disk.
	cmd.Env, cmd.Stderr = append([]string{"GOMAXPROCS=2"}, p.env...), struct{ io.Writer }{p.log}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	l := &life{Process: cmd.Process, ended: make(chan struct{})}
	l.expected.Store(p.Admin != "")
	p.current.Store(l)
	go func() {
		defer close(l.ended)
		if err := cmd.Wait(); !l.expected.Load() {
			p.t.Errorf("%s ended by itself: %v\n%s", p.Name, err, p.logTail())
		}
	}()
	for deadline := time.Now().Add(patience); p.Admin != "" && !p.ready(); {
		select {
		case <-l.ended:
			return fmt.Errorf("it exited:\n%s", p.logTail())
		case <-time.After(25 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			p.Kill()
		}
	}
	l.expected.Store(false)
	return nil
}

var prober = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func (p *Process) ready() bool {
	response, err := prober.Get("http://" + p.Admin + "/readyz")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (p *Process) logTail() []byte {
	log, _ := os.ReadFile(p.log.Name())
	return bytes.TrimSpace(log[max(0, len(log)-2000):])
}

// Kill is kill -9.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Terminate asks the process to stop, and waits until it has.
func (p *Process) Terminate() { p.end(syscall.SIGTERM) }

func (p *Process) end(signal syscall.Signal) {
	l := p.current.Load()
	if l == nil {
		return
	}
	l.expected.Store(true)
	_ = l.Signal(signal) // It fails if the process has ended.
	select {
	case <-l.ended:
	case <-time.After(patience):
		p.t.Errorf("%s ignores %v", p.Name, signal)
	}
}

func (p *Process) pause(d time.Duration) {
	l := p.current.Load()
	require.NoError(p.t, l.Signal(syscall.SIGSTOP))
	time.Sleep(d)
	require.NoError(p.t, l.Signal(syscall.SIGCONT))
}

// await repeats try until it succeeds.
func await(t testing.TB, what string, try func() error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s: %v", what, err)
	}
}

var addressesGiven sync.Map

// freeAddress picks below the ports that the kernel assigns, so no connection takes that of a killed server.
func freeAddress(t testing.TB) (address string) {
	await(t, "a port is free", func() error {
		for given := true; given; _, given = addressesGiven.LoadOrStore(address, nil) {
			address = fmt.Sprint("127.0.0.1:", 10000+rand.IntN(22000))
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}

func run(t testing.TB, command ...string) string {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var problems bytes.Buffer
	cmd.Env, cmd.Stderr = []string{}, &problems
	output, err := cmd.Output()
	require.NoError(t, err, problems.String())
	return strings.TrimSpace(string(output))
}
