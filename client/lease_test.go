package client_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

func TestSilentTurnOutlivesItsLease(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	wire.on("Renew", inTurn(pass, hang, pass, dropReply))
	config := client.WorkerConfig{Lease: 9 * time.Second}
	f.work(c, config, g.handle)
	turn := f.submit("s", "block")
	receive(t, g.started)
	f.work(f.Client, config, g.handle)

	firstExpiry := f.status("s").GetLeaseExpiresAt().AsTime()
	f.eventually(func() bool { return wire.count("Renew") > 5 && time.Now().After(firstExpiry) })
	close(g.proceed)
	assert.EqualValues(t, 1, f.await(turn, client.TurnSucceeded).GetAttempt())
	assert.Empty(t, g.started)
}

// A lineCounter counts the log's lines that hold its text.
type lineCounter struct {
	text string
	atomic.Int64
}

func (c *lineCounter) Write(line []byte) (int, error) {
	c.Add(int64(bytes.Count(line, []byte(c.text))))
	return len(line), nil
}

func TestEachRunOfFailedRenewalsIsLoggedOnce(t *testing.T) {
	f, warnings := start(t), &lineCounter{text: "cannot renew the lease"}
	c, wire := f.wired()
	wire.on("Renew", inTurn(dropRequest, dropRequest, dropRequest, pass, dropRequest, dropRequest))
	worker := f.newWorker(c, client.WorkerConfig{Logger: slog.New(slog.NewTextHandler(warnings, nil))})
	live, err := worker.Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)
	f.eventually(func() bool { return wire.count("Renew") > 7 })
	require.NoError(t, live.Close())
	assert.EqualValues(t, 2, warnings.Load())
}

func TestUnconfirmedLeaseCancelsTheTurn(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	f.work(c, client.WorkerConfig{Lease: 4 * time.Second}, g.handle)
	turn := f.submit("s", "block")
	receive(t, g.started)

	wire.on("Renew", dropReply) // The lease is in fact extended, but the worker cannot know.
	require.ErrorIs(t, receive(t, g.causes), client.ErrLeaseUnconfirmed)
	f.await(turn, client.TurnHolderLost)
	assert.Empty(t, f.messages("s"))
}

func TestLostLeaseCancelsTheTurnAndTheNextAttemptRuns(t *testing.T) {
	f, g := start(t), newGate()
	f.work(f.Client, client.WorkerConfig{}, g.handle)
	turn, err := f.Submit(f.ctx, client.Submission{SessionID: "s", Agent: agent, Input: "block", MaxAttempts: 2})
	require.NoError(t, err)
	assert.Equal(t, 1, receive(t, g.started).Attempt)

	require.NoError(t, f.RequestYield(f.ctx, "s", client.YieldOptions{Force: true}))
	require.ErrorIs(t, receive(t, g.causes), client.ErrLeaseLost)
	assert.Equal(t, 2, receive(t, g.started).Attempt)
	close(g.proceed)
	f.await(turn, client.TurnSucceeded)
	assert.Equal(t, messages{`"blocked"`}, f.messages("s"))
}

// heardNews is closed once the worker has taken in a renewal that brought news.
func heardNews(t *testing.T, wire *wire) <-chan struct{} {
	heard := make(chan struct{})
	once := inTurn(func(_ *http.Request, send sender) (*http.Response, error) {
		close(heard)
		return send()
	})
	wire.on("Renew", func(request *http.Request, send sender) (*http.Response, error) {
		if decode(t, request, new(sessionv1.RenewRequest)).GetHeard() != "" {
			return once(request, send)
		}
		return send()
	})
	return heard
}

func TestInterruptHeardBeforeItsTurnArrives(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	held := make(chan struct{})
	wire.on("NextTurn", holdReply(held, heardNews(t, wire)))
	f.work(c, client.WorkerConfig{}, g.handle)
	turn := f.submit("s", "block")

	receive(t, held)
	_, err := f.Interrupt(f.ctx, "s", turn.GetTurnId())
	require.NoError(t, err)
	f.await(turn, client.TurnInterrupted)
	assert.Empty(t, g.started)
	assert.Equal(t, "next", f.ask("s", "next"))
}

func TestInterruptHeardAfterItsTurnHitsNoOther(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	held, release := make(chan struct{}), make(chan struct{})
	wire.on("Renew", holdReply(held, release))
	f.work(c, client.WorkerConfig{Lease: 10 * time.Minute}, g.handle)
	first, second := f.submit("s", "block"), f.submit("s", "block")
	receive(t, g.started)
	_, err := f.Interrupt(f.ctx, "s", first.GetTurnId())
	require.NoError(t, err)
	receive(t, held)
	g.proceed <- struct{}{}
	receive(t, g.started)

	heard := heardNews(t, wire)
	close(release)
	receive(t, heard)
	close(g.proceed)
	f.await(second, client.TurnSucceeded)
}

func TestYieldFinishesTheTurnAndThenReleases(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	heard := heardNews(t, wire)
	f.work(c, client.WorkerConfig{Holder: "worker"}, g.handle)
	turn := f.submit("s", "block")
	receive(t, g.started)

	require.NoError(t, f.RequestYield(f.ctx, "s", client.YieldOptions{}))
	receive(t, heard)
	assert.Equal(t, "worker", f.status("s").GetHolder())
	close(g.proceed)
	f.await(turn, client.TurnSucceeded)
	f.awaitRelease("s")
}

func TestIdleSessionIsReleasedButABusyOneIsNot(t *testing.T) {
	f := start(t)
	config := client.WorkerConfig{IdleRelease: time.Second, Lease: 10 * time.Minute}
	g := newGate()
	f.work(f.Client, config, g.handle)
	turn := f.submit("busy", "block")
	receive(t, g.started)

	f.ask("idle", "")
	f.awaitRelease("idle")
	assert.NotEmpty(t, f.status("busy").GetHolder())
	close(g.proceed)
	f.await(turn, client.TurnSucceeded)
	assert.Equal(t, "again", f.ask("idle", "again"))
}

func TestRunTurnInsideARequest(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.on("Claim", inTurn(dropReply))
	wire.on("BeginTurn", inTurn(dropReply))
	worker := f.newWorker(c, client.WorkerConfig{})
	live, err := worker.Open(f.ctx, "s", client.OpenOptions{Labels: map[string]string{"a": "b"}})
	require.NoError(t, err)
	_, err = worker.Open(f.ctx, "s", client.OpenOptions{})
	require.ErrorIs(t, err, client.ErrHeld)

	for _, input := range []client.TurnInput{{Input: "1"}, {Input: "2", IdempotencyKey: "k"}, {Input: "2", IdempotencyKey: "k"}} {
		turn, err := live.RunTurn(f.ctx, input, echo)
		require.NoError(t, err)
		assert.Equal(t, input.Input, turn.GetAnswer())
	}
	assert.Equal(t, messages{"1", "2"}, f.messages("s"))
	assert.Equal(t, "b", live.Record().GetLabels()["a"])

	request, hangUp := context.WithCancel(f.ctx)
	turn, err := live.RunTurn(request, client.TurnInput{}, func(ctx context.Context, _ *client.RunningTurn) (string, error) {
		hangUp()
		<-ctx.Done()
		return "", ctx.Err()
	})
	require.NoError(t, err)
	assert.Equal(t, client.TurnInterrupted, turn.GetState())

	f.submit("s", "queued")
	_, err = live.RunTurn(f.ctx, client.TurnInput{Input: "3"}, echo)
	require.ErrorIs(t, err, client.ErrBusy)

	next := make(chan error)
	go func() {
		_, err := worker.Open(f.ctx, "s", client.OpenOptions{Wait: patience})
		next <- err
	}()
	require.NoError(t, live.Close())
	require.NoError(t, receive(t, next))
	_, err = live.RunTurn(f.ctx, client.TurnInput{Input: "3"}, echo)
	require.ErrorIs(t, err, client.ErrLeaseLost)
}

func TestCancelledOpenStrandsNoClaim(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	ctx, cancel := context.WithCancel(f.ctx)
	wire.on("Claim", inTurn(dropReplyAfter(cancel)))
	_, err := f.newWorker(c, client.WorkerConfig{Lease: 10 * time.Minute}).Open(ctx, "s", client.OpenOptions{})
	require.ErrorIs(t, err, context.Canceled)
	f.awaitRelease("s")
}
