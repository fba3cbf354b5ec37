package client_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

func TestSilentTurnOutlivesItsLease(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	wire.On("Heartbeat", wiretest.InTurn(wiretest.Pass, wiretest.Hang, wiretest.Pass, wiretest.DropReply))
	config := client.WorkerConfig{Lease: 9 * time.Second}
	f.work(c, config, g.handle)
	turn := f.submit("s", "block")
	receive(t, g.started)
	f.work(f.Client, config, g.handle)

	firstExpiry := f.status("s").GetLeaseExpiresAt().AsTime()
	f.eventually(func() bool { return wire.Count("Heartbeat") > 5 && time.Now().After(firstExpiry) })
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
	wire.On("Attach", wiretest.Hang) // so that a heartbeat is due every second
	wire.On("Heartbeat", wiretest.InTurn(wiretest.DropRequest, wiretest.DropRequest, wiretest.DropRequest, wiretest.Pass, wiretest.DropRequest, wiretest.DropRequest))
	worker := f.newWorker(c, client.WorkerConfig{Logger: slog.New(slog.NewTextHandler(warnings, nil))})
	live, err := worker.Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)
	f.eventually(func() bool { return wire.Count("Heartbeat") > 7 })
	require.NoError(t, live.Close())
	assert.EqualValues(t, 2, warnings.Load())
}

func TestUnconfirmedLeaseCancelsTheTurn(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	f.work(c, client.WorkerConfig{Lease: 4 * time.Second}, g.handle)
	turn := f.submit("s", "block")
	receive(t, g.started)

	wire.On("Heartbeat", wiretest.DropReply) // The lease is in fact extended, but the worker cannot know.
	require.ErrorIs(t, receive(t, g.causes), client.ErrLeaseUnconfirmed)
	f.await(turn, client.TurnHolderLost)
	assert.Empty(t, f.messages("s"))
}

func TestHandlerThatCannotHaveNoticedAnUnconfirmedLeaseCommits(t *testing.T) {
	f, started, proceed := start(t), make(chan struct{}, 2), make(chan struct{})
	c, wire := f.wired()
	f.work(c, client.WorkerConfig{Lease: 4 * time.Second}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		err := ctx.Err()
		started <- struct{}{}
		if turn.SessionID == "watchful" {
			<-ctx.Done()
		} else {
			<-proceed
		}
		return "answer", err
	})
	watchful, oblivious := f.submit("watchful", ""), f.submit("oblivious", "")
	receive(t, started)
	receive(t, started)

	wire.On("Heartbeat", wiretest.DropReply)
	f.await(watchful, client.TurnHolderLost)
	close(proceed)
	f.await(oblivious, client.TurnSucceeded)
	assert.Empty(t, f.messages("watchful"))
	assert.Equal(t, messages{"1"}, f.messages("oblivious"))
}

var leaseLost = wiretest.Fail(fault.LeaseLost.Errorf("the lease has run out"))

func TestCallThatMeetsLeaseLostReclaimsAndGoesOn(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	for _, method := range []string{"Emit", "Append", "CompleteTurn"} {
		wire.On(method, wiretest.InTurn(leaseLost))
	}
	wire.On("Reclaim", wiretest.InTurn(wiretest.DropRequest, wiretest.DropReply))
	event := strings.Repeat("x", 8<<10) // too large to go with the commit
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		return "", errors.Join(turn.Checkpoint(ctx), turn.Emit(ctx, event))
	})
	turn := f.await(f.submit("s", ""), client.TurnSucceeded)
	assert.Equal(t, []string{event}, f.emitted(f.Client, turn))
	assert.Equal(t, messages{"1"}, f.messages("s"))
	assert.GreaterOrEqual(t, wire.Count("Reclaim"), 5)
}

func TestResultOutlastsAReclaimThatFails(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("CompleteTurn", wiretest.InTurn(leaseLost))
	wire.On("Reclaim", wiretest.InTurn(wiretest.Fail(fault.Internal.Errorf("the gateway failed"))))
	f.work(c, client.WorkerConfig{}, echo)
	assert.Equal(t, "1", f.ask("s", "1"))
	assert.Equal(t, messages{"1"}, f.messages("s"))
}

func TestWorkerWhoseLeaseIsLostRegistersAgainAndKeepsItsTurn(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	worker := f.newWorker(c, client.WorkerConfig{})
	idle, err := worker.Open(f.ctx, "idle", client.OpenOptions{})
	require.NoError(t, err)
	go func() { _ = worker.Run(f.ctx, g.handle) }()
	turn := f.submit("s", "block")
	receive(t, g.started)

	wire.On("Heartbeat", wiretest.InTurn(leaseLost))
	f.eventually(func() bool { return wire.Count("Reclaim") > 0 })
	assert.Equal(t, "new", f.ask("new", "new"))
	close(g.proceed)
	assert.EqualValues(t, 1, f.await(turn, client.TurnSucceeded).GetAttempt())
	_, err = idle.RunTurn(f.ctx, client.TurnInput{Input: "1"}, echo)
	require.ErrorIs(t, err, client.ErrLeaseLost)
	assert.Equal(t, 2, wire.Count("Register"))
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

func hasHint(message *sessionv1.AttachResponse, kind sessionv1.HintKind) bool {
	return slices.ContainsFunc(message.GetHints(), func(hint *sessionv1.Hint) bool { return hint.GetKind() == kind })
}

// heard is closed once the worker has acted on a hint of that kind.
func heard(wire *wiretest.Wire, kind sessionv1.HintKind) <-chan struct{} {
	heard := make(chan struct{})
	note := sync.OnceFunc(func() { close(heard) })
	wire.On("Attach", wiretest.OnHints(func(message *sessionv1.AttachResponse, deliver func()) {
		if deliver(); hasHint(message, kind) {
			note()
		}
	}))
	return heard
}

func TestInterruptHeardBeforeItsTurnArrives(t *testing.T) {
	for _, method := range []string{"ClaimNext", "NextTurn"} {
		t.Run(method, func(t *testing.T) {
			f, g := start(t), newGate()
			c, wire := f.wired()
			interrupted, held := heard(wire, sessionv1.HintKind_HINT_KIND_INTERRUPT), make(chan struct{})
			wire.On(method, wiretest.HoldReply(held, interrupted))
			if method == "NextTurn" {
				f.submit("s", "first")
			}
			turn := f.submit("s", "block")
			f.work(c, client.WorkerConfig{}, g.handle)

			receive(t, held)
			_, err := f.Interrupt(f.ctx, "s", turn.GetTurnId())
			require.NoError(t, err)
			f.await(turn, client.TurnInterrupted)
			assert.Empty(t, g.started)
			assert.Equal(t, "next", f.ask("s", "next"))
		})
	}
}

func TestInterruptHeardAfterItsTurnHitsNoOther(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	held, release, delivered := make(chan struct{}, 100), make(chan struct{}), make(chan struct{}, 100)
	wire.On("Heartbeat", wiretest.Hang)
	wire.On("Attach", wiretest.OnHints(func(message *sessionv1.AttachResponse, deliver func()) {
		if hasHint(message, sessionv1.HintKind_HINT_KIND_INTERRUPT) {
			held <- struct{}{}
			<-release
			defer func() { delivered <- struct{}{} }()
		}
		deliver()
	}))
	first, second := f.submit("s", "block"), f.submit("s", "block")
	f.work(c, client.WorkerConfig{Lease: 10 * time.Minute}, g.handle)
	receive(t, g.started)
	_, err := f.Interrupt(f.ctx, "s", first.GetTurnId())
	require.NoError(t, err)
	receive(t, held)
	g.proceed <- struct{}{}
	receive(t, g.started)

	close(release)
	receive(t, delivered)
	close(g.proceed)
	f.await(second, client.TurnSucceeded)
}

func TestYieldFinishesTheTurnAndReleasesWithItsCommit(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	asked := heard(wire, sessionv1.HintKind_HINT_KIND_YIELD)
	stop := f.work(c, client.WorkerConfig{Holder: "worker"}, g.handle)
	turn := f.submit("s", "block")
	receive(t, g.started)

	require.NoError(t, f.RequestYield(f.ctx, "s", client.YieldOptions{}))
	receive(t, asked)
	assert.Equal(t, "worker", f.status("s").GetHolder())
	close(g.proceed)
	f.await(turn, client.TurnSucceeded)
	f.awaitRelease("s")
	require.NoError(t, stop())
	assert.Zero(t, wire.Count("Release"))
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
	wire.On("Claim", wiretest.InTurn(wiretest.DropReply))
	wire.On("BeginTurn", wiretest.InTurn(wiretest.DropReply))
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
	wire.On("Claim", wiretest.InTurn(wiretest.DropReplyAfter(cancel)))
	_, err := f.newWorker(c, client.WorkerConfig{Lease: 10 * time.Minute}).Open(ctx, "s", client.OpenOptions{})
	require.ErrorIs(t, err, context.Canceled)
	f.awaitRelease("s")
}
