//go:build unix

package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/apptest"
)

const (
	runMainVariable = "RUN_SESSIOND_MAIN"
	patience        = time.Minute
	tick            = 10 * time.Millisecond
)

// TestMain lets the test binary stand in for sessiond, with the race detector in it.
func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" {
		main()
	}
	m.Run()
}

// A shell runs sessiond in a folder of its own, with none of the user's settings.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T) shell {
	dir := t.TempDir()
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SESSIOND_") })
	return shell{t, dir, env}.with(runMainVariable+"=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1", "TMPDIR="+dir,
		"SESSIOND_LISTEN=127.0.0.1:0", "SESSIOND_INTERNAL_LISTEN=127.0.0.1:0", "SESSIOND_ADMIN_LISTEN=127.0.0.1:0")
}

// withServer returns a shell that talks to a fresh server, and a client of that server.
func withServer(t *testing.T) (shell, *client.Client) {
	url := apptest.Start(t, "sqlite::memory:", "--sweep-interval=200ms").URL
	return newShell(t).with("SESSIOND_URL=" + url), dial(t, url)
}

func dial(t *testing.T, url string) *client.Client {
	gateway, err := client.New(url)
	require.NoError(t, err)
	t.Cleanup(gateway.Close)
	return gateway
}

func (s shell) with(variables ...string) shell {
	s.env = slices.Concat(s.env, variables)
	return s
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr capture
	exited         chan struct{}
}

func (s shell) prepare(args ...string) *process {
	self, err := os.Executable()
	require.NoError(s.t, err)
	p := &process{t: s.t, cmd: exec.Command(self, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	return p
}

func (p *process) start() *process {
	require.NoError(p.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		// Two signals, so that a worker takes its programs with it.
		_, _ = p.cmd.Process.Signal(syscall.SIGINT), p.cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
		<-p.exited
		require.NotContains(p.t, p.stderr.String(), "DATA RACE")
	})
	return p
}

func (s shell) start(args ...string) *process { return s.prepare(args...).start() }

// run expects the command to end with that exit code.
func (s shell) run(code int, args ...string) *process {
	s.t.Helper()
	return s.start(args...).exits(code)
}

// output returns what a command that succeeds prints.
func (s shell) output(args ...string) string {
	s.t.Helper()
	return s.run(0, args...).stdout.String()
}

func (s shell) pipe(input string, args ...string) *process {
	p := s.prepare(args...)
	p.cmd.Stdin = strings.NewReader(input)
	return p.start()
}

// onTerminal captures all that the terminal shows as stdout.
func (s shell) onTerminal(args ...string) *process {
	screen, terminal, err := pty.Open()
	require.NoError(s.t, err)
	defer terminal.Close()
	s.t.Cleanup(func() { _ = screen.Close() })
	p := s.prepare(args...)
	p.cmd.Stdout, p.cmd.Stderr = terminal, terminal
	go func() { _, _ = io.Copy(&p.stdout, screen) }()
	return p.start()
}

// work starts a worker of the agent "a" that runs a shell script.
func (s shell) work(script string, flags ...string) *process {
	return s.start(slices.Concat([]string{"work", "--agent=a"}, flags, []string{"--", "sh", "-c", script})...)
}

func submit(args ...string) []string { return append([]string{"submit", "--agent=a"}, args...) }

// serve starts a server, and returns its URL once it is ready.
func (s shell) serve(flags ...string) (*process, string) {
	p := s.start(append([]string{"serve"}, flags...)...)
	p.await(&p.stderr, "msg=ready")
	return p, "http://" + p.await(&p.stderr, `listener=public address=(\S+)`)[1]
}

func (p *process) exits(code int) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%q did not exit: %s", p.cmd.Args[1:], &p.stderr)
	}
	require.Equal(p.t, code, p.cmd.ProcessState.ExitCode(), "%q: %s", p.cmd.Args[1:], &p.stderr)
	return p
}

func (p *process) signal(signal syscall.Signal) *process {
	require.NoError(p.t, p.cmd.Process.Signal(signal))
	return p
}

// await returns the submatches of pattern, once the process has printed it.
func (p *process) await(output *capture, pattern string) []string {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	require.Eventually(p.t, func() bool { return expression.MatchString(output.String()) }, patience, tick,
		"%q never printed %q\nstdout: %s\nstderr: %s", p.cmd.Args[1:], pattern, &p.stdout, &p.stderr)
	return expression.FindStringSubmatch(output.String())
}

func (p *process) prints(pattern string) []string {
	p.t.Helper()
	return p.await(&p.stdout, pattern)
}

type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(text)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// decodeLines reads one API message from each line.
func decodeLines[M any, P interface {
	*M
	proto.Message
}](t *testing.T, text string) (messages []P) {
	t.Helper()
	for line := range strings.Lines(text) {
		message := P(new(M))
		require.NoError(t, protojson.Unmarshal([]byte(line), message))
		messages = append(messages, message)
	}
	return messages
}

func decodeObject(t *testing.T, text string) (object map[string]json.RawMessage) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &object))
	return object
}

// runHandler serves the agent "a" from this process.
func runHandler(t *testing.T, gateway *client.Client, handler client.Handler) {
	runWorker(t, gateway, client.WorkerConfig{}, handler)
}

func runWorker(t *testing.T, gateway *client.Client, config client.WorkerConfig, handler client.Handler) {
	config.Agent, config.Holder, config.ShutdownGrace = "a", "in-test", -1
	worker, err := gateway.NewWorker(config)
	require.NoError(t, err)
	done := make(chan error, 1)
	go func() { done <- worker.Run(t.Context(), handler) }()
	t.Cleanup(func() { require.NoError(t, <-done) })
}

func answerWithInput(_ context.Context, turn *client.RunningTurn) (string, error) {
	return turn.Input, nil
}

// requireGone waits for a process to end. One that nobody has reaped yet counts.
func requireGone(t *testing.T, pid string) {
	t.Helper()
	require.Eventually(t, func() bool {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
			return strings.Contains(string(stat), ") Z ")
		}
		return exec.Command("sh", "-c", `kill -0 "$0"`, pid).Run() != nil
	}, patience, tick, "process %s is still running", pid)
}
