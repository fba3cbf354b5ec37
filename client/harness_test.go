package client_test

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/app"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	agent    = "agent"
	patience = 60 * time.Second
)

// A fixture is a server, and a caller whose calls nothing interferes with.
type fixture struct {
	*client.Client
	t   *testing.T
	ctx context.Context
	url string
}

func start(t *testing.T, flags ...string) *fixture {
	t.Helper()
	t.Parallel()
	flags = append([]string{"--sweep-interval", "200ms", "--poll-interval", "500ms"}, flags...)
	return newFixture(t, apptest.Start(t, "sqlite::memory:", flags...).URL)
}

// exampleServer stands for `sessiond serve` in the examples, which have no testing.T.
func exampleServer() (url string, stop func()) {
	config := new(app.Config)
	must(kong.Must(config).Parse([]string{
		"--store", "sqlite::memory:", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--log-level", "warn", "--service-timeout", "60s",
	}))
	server := must(app.New(config, os.Stderr))
	must(0, server.Start(context.Background()))
	return "http://" + server.Public.Address, func() { must(0, server.Stop()) }
}

func newFixture(t *testing.T, url string) *fixture {
	t.Helper()
	c, err := client.New(url)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	return &fixture{Client: c, t: t, ctx: ctx, url: url}
}

// wired returns another client, and the wire that its calls cross.
func (f *fixture) wired(options ...client.Option) (*client.Client, *wiretest.Wire) {
	f.t.Helper()
	w := wiretest.New(f.t)
	c, err := client.New(f.url, append(options, client.WithHTTPClient(&http.Client{Transport: w}))...)
	require.NoError(f.t, err)
	return c, w
}

func (f *fixture) newWorker(c *client.Client, config client.WorkerConfig) *client.Worker {
	f.t.Helper()
	config.Agent, config.Logger = agent, cmp.Or(config.Logger, slog.New(slog.NewTextHandler(f.t.Output(), nil)))
	if config.ShutdownGrace == 0 {
		config.ShutdownGrace = -1
	}
	worker, err := c.NewWorker(config)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = worker.Close() })
	return worker
}

// work runs a worker until the test ends or stop is called.
func (f *fixture) work(c *client.Client, config client.WorkerConfig, handler client.Handler) (stop func() error) {
	f.t.Helper()
	worker := f.newWorker(c, config)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- worker.Run(ctx, handler) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	f.t.Cleanup(func() { _ = stop() })
	return stop
}

func submission(sessionID, input string) client.Submission {
	return client.Submission{SessionID: sessionID, Agent: agent, Input: input}
}

func (f *fixture) submit(sessionID, input string) *client.Turn {
	f.t.Helper()
	turn, err := f.Submit(f.ctx, submission(sessionID, input))
	require.NoError(f.t, err)
	return turn
}

func (f *fixture) await(turn *client.Turn, want client.TurnState) *client.Turn {
	f.t.Helper()
	turn, err := f.Wait(f.ctx, turn.GetSessionId(), turn.GetTurnId())
	require.NoError(f.t, err)
	require.Equal(f.t, want.String(), turn.GetState().String(), turn.GetError())
	return turn
}

// ask returns the answer of a turn that has to succeed.
func (f *fixture) ask(sessionID, input string) string {
	f.t.Helper()
	return f.await(f.submit(sessionID, input), client.TurnSucceeded).GetAnswer()
}

func (f *fixture) record(sessionID string) *client.SessionRecord {
	f.t.Helper()
	record, err := f.GetRecord(f.ctx, sessionID)
	require.NoError(f.t, err)
	return record
}

func (f *fixture) messages(sessionID string) (messages []sessionmodel.Message) {
	f.t.Helper()
	entries, err := f.ReadTranscript(f.ctx, sessionID, client.TranscriptFilter{})
	require.NoError(f.t, err)
	for _, entry := range entries {
		messages = append(messages, sessionmodel.Message(entry.GetMessage()))
	}
	return messages
}

func (f *fixture) status(sessionID string) *client.Status {
	f.t.Helper()
	status, err := f.GetStatus(f.ctx, sessionID)
	require.NoError(f.t, err)
	return status
}

func (f *fixture) awaitRelease(sessionID string) {
	f.t.Helper()
	f.eventually(func() bool {
		status, err := f.GetStatus(f.ctx, sessionID)
		return err == nil && status.GetHolder() == ""
	})
}

func (f *fixture) eventually(condition func() bool) {
	f.t.Helper()
	require.Eventually(f.t, condition, patience, 20*time.Millisecond)
}

// emitted returns the data that a turn's worker emitted.
func (f *fixture) emitted(c *client.Client, turn *client.Turn) (data []string) {
	f.t.Helper()
	events := collect(f.t, c.Events(f.ctx, turn.GetSessionId(), client.EventFilter{TurnID: turn.GetTurnId()}))
	for _, event := range events {
		if event.GetKind() == client.EventData {
			data = append(data, event.GetData())
		}
	}
	assert.Equal(f.t, client.EventTurnResult, events[len(events)-1].GetKind())
	return data
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
		panic("unreachable")
	}
}

// echo adds its input, which is JSON, to the history and answers with it.
func echo(_ context.Context, turn *client.RunningTurn) (string, error) {
	turn.History.Append(sessionmodel.Message(turn.Input))
	return turn.Input, nil
}

// A gate's handler holds the turns whose input is "block", and answers others at once.
type gate struct {
	started chan *client.RunningTurn
	proceed chan struct{}
	causes  chan error
}

func newGate() *gate {
	return &gate{make(chan *client.RunningTurn, 100), make(chan struct{}), make(chan error, 100)}
}

func (g *gate) handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	if turn.Input != "block" {
		return turn.Input, nil
	}
	turn.History.Append(`"blocked"`)
	g.started <- turn
	select {
	case <-g.proceed:
		return "done", nil
	case <-ctx.Done():
		g.causes <- context.Cause(ctx)
		return "", ctx.Err()
	}
}
