package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func TestBadConfigIsNamed(t *testing.T) {
	t.Parallel()
	c, err := client.New("")
	require.NoError(t, err)
	for want, config := range map[string]client.WorkerConfig{
		"agent's name":    {},
		"lease":           {Agent: agent, Lease: time.Millisecond},
		"Concurrency (3)": {Agent: agent, Concurrency: 3, MaxLiveSessions: 2},
		"limit of 100000": {Agent: agent, MaxLiveSessions: limits.ClaimsPerWorker + 1},
		"negative":        {Agent: agent, Concurrency: -1},
		"maxTokens":       {Agent: agent, Budget: sessionmodel.ExecutionBudget{MaxTokens: new(int64(-1))}},
	} {
		_, err := c.NewWorker(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestCrowdedWorkersRunEveryTurnOnceAndInOrder(t *testing.T) {
	f := start(t)
	const sessions, turns, slots = 8, 4, 2
	for range 2 {
		var running atomic.Int32
		f.work(f.Client, client.WorkerConfig{Concurrency: slots, MaxLiveSessions: 3}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			assert.LessOrEqual(t, running.Add(1), int32(slots))
			defer running.Add(-1)
			turn.History.Append(sessionmodel.Message(turn.Input))
			return "", turn.Checkpoint(ctx)
		})
	}
	var callers sync.WaitGroup
	for s := range sessions {
		callers.Go(func() {
			for i := range turns {
				turn, err := f.SubmitAndWait(f.ctx, submission(strconv.Itoa(s), strconv.Itoa(i)))
				assert.NoError(t, err)
				assert.Equal(t, client.TurnSucceeded.String(), turn.GetState().String())
			}
		})
	}
	callers.Wait()
	for s := range sessions {
		assert.Equal(t, messages{"0", "1", "2", "3"}, f.messages(strconv.Itoa(s)))
	}
}

func TestSessionWithInputAndNoSlotGoesToAnotherWorker(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	f.work(c, client.WorkerConfig{Holder: "full", Concurrency: 1, Lease: 10 * time.Minute}, g.handle)
	f.ask("first", "")
	f.ask("second", "")
	blocked := f.submit("third", "block")
	receive(t, g.started)

	first, second := f.submit("first", "1"), f.submit("second", "2")
	f.eventually(func() bool { return wire.Count("Release") >= 2 })
	f.work(f.Client, client.WorkerConfig{Holder: "other"}, echo)
	f.await(first, client.TurnSucceeded)
	assert.EqualValues(t, 1, f.await(second, client.TurnSucceeded).GetAttempt())
	assert.Equal(t, "other", f.status("first").GetHolder())
	assert.Equal(t, "other", f.status("second").GetHolder())
	close(g.proceed)
	f.await(blocked, client.TurnSucceeded)
}

func TestWorkerWithNoSlotClaimsNothing(t *testing.T) {
	f, g := start(t), newGate()
	c, wire := f.wired()
	blocked := f.submit("blocked", "block")
	f.work(c, client.WorkerConfig{Concurrency: 1}, g.handle)
	receive(t, g.started)

	waiting := f.submit("waiting", "")
	assert.Zero(t, f.status("waiting").GetFence())
	assert.Equal(t, 1, wire.Count("ClaimNext"))
	close(g.proceed)
	f.await(blocked, client.TurnSucceeded)
	f.await(waiting, client.TurnSucceeded)
}

func TestBacklogDoesNotStarveOtherSessions(t *testing.T) {
	f := start(t)
	var last *client.Turn
	for range 20 {
		last = f.submit("busy", "1")
	}
	other := f.submit("other", "1")
	f.work(f.Client, client.WorkerConfig{Concurrency: 1}, echo)
	other, last = f.await(other, client.TurnSucceeded), f.await(last, client.TurnSucceeded)
	assert.True(t, other.GetEndedAt().AsTime().Before(last.GetEndedAt().AsTime()))
}

func TestLongestIdleSessionMakesRoom(t *testing.T) {
	f := start(t)
	f.work(f.Client, client.WorkerConfig{Holder: "worker", MaxLiveSessions: 2, Lease: 10 * time.Minute}, echo)
	for i, sessionID := range []string{"a", "b", "a", "a"} {
		f.ask(sessionID, strconv.Itoa(i))
	}
	assert.EqualValues(t, 1, f.status("a").GetFence())
	assert.Equal(t, "worker", f.status("b").GetHolder(), "a full worker gives up nothing until the room is needed")

	f.ask("c", "3")
	f.awaitRelease("b")
	assert.Equal(t, "worker", f.status("a").GetHolder())
}

func TestWorkerClaimsNoMoreThanAHeartbeatMayList(t *testing.T) {
	f := start(t)
	worker := f.newWorker(f.Client, client.WorkerConfig{Lease: 10 * time.Minute})
	require.NoError(t, worker.BeginClaims(limits.ClaimsPerWorker-1))
	last, err := worker.Open(f.ctx, "last", client.OpenOptions{})
	require.NoError(t, err)
	_, err = worker.Open(f.ctx, "over", client.OpenOptions{})
	require.ErrorIs(t, err, client.ErrTooLarge)
	require.ErrorContains(t, err, "limit of 100000")
	require.NoError(t, worker.RenewNow(f.ctx))
	require.NoError(t, last.Close())

	done := make(chan error, 1)
	go func() { done <- worker.Run(f.ctx, echo) }()
	f.ask("a", "1")
	f.ask("b", "1")
	assert.Empty(t, f.status("a").GetHolder(), "the idle session made room")
	require.NoError(t, worker.RenewNow(f.ctx))
	require.NoError(t, worker.Close())
	require.NoError(t, receive(t, done))
}

// A proxy's limit on size, or its rule against one call's content, refuses a whole request.
func TestRefusalOfASharedRequestFailsNoTurn(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	const limit = 20_000 // One text is small enough for a batch, and as an event too large for a commit.
	refusals := map[string]*atomic.Int32{"Batch": {}, "Emit": {}}
	for method, count := range refusals {
		wire.On(method, func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
			if request.ContentLength <= limit {
				return send()
			}
			count.Add(1)
			return &http.Response{StatusCode: http.StatusRequestEntityTooLarge, Header: http.Header{}, Body: http.NoBody}, nil
		})
	}
	text := strings.Repeat("x", limit/2)
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		return text, turn.Emit(ctx, text)
	})
	for refusals["Batch"].Load() == 0 || refusals["Emit"].Load() == 0 {
		turns := make([]*client.Turn, 16)
		var callers sync.WaitGroup
		for s := range turns {
			callers.Go(func() { turns[s], _ = f.Submit(f.ctx, submission(strconv.Itoa(s), "")) })
		}
		callers.Wait()
		for _, turn := range turns {
			require.Equal(t, []string{text}, f.emitted(f.Client, f.await(turn, client.TurnSucceeded)))
		}
	}
}

func TestRefusalOfTheLastEventsFailsTheTurn(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	forbidden := &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: http.NoBody}
	var refusals atomic.Int32
	wire.On("Batch", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		body, _ := request.GetBody()
		if data, _ := io.ReadAll(body); !bytes.Contains(data, []byte("secret")) {
			return send()
		}
		refusals.Add(1)
		return forbidden, nil
	})
	live, err := f.newWorker(c, client.WorkerConfig{}).Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)
	// The emitter may take the event before the commit does.
	for refusals.Load() == 0 {
		turn, err := live.RunTurn(f.ctx, client.TurnInput{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			return "", turn.Emit(ctx, "secret")
		})
		require.NoError(t, err)
		if refusals.Load() > 0 {
			assert.Contains(t, f.await(turn, client.TurnFailed).GetError().GetMessage(), "commit the turn")
			assert.Empty(t, f.emitted(f.Client, turn))
		}
	}
}

// The gateway takes each request for a check as a new one, so a check of several pages would never end.
func TestCheckOfAllClaimsIsAskedForOnceAndFinishedByClose(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	worker := f.newWorker(c, client.WorkerConfig{Lease: 10 * time.Minute})
	require.NoError(t, worker.RenewNow(f.ctx))
	var asked atomic.Int32
	var lastPage, finished atomic.Bool
	wire.On("Heartbeat", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		if wiretest.Decode(t, request, new(sessionv1.HeartbeatRequest)).GetCheckAll() && asked.Add(1) == 1 {
			return nil, wiretest.ErrCut
		}
		if lastPage.Load() {
			finished.Store(true)
			return send()
		}
		// An empty reply is one that is not checked.
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": request.Header["Content-Type"]}, Body: http.NoBody}, nil
	})
	worker.CheckAllClaims()
	f.eventually(func() bool { return asked.Load() > 1 })
	require.NoError(t, worker.RenewNow(f.ctx))
	assert.EqualValues(t, 2, asked.Load(), "only the call that failed is repeated")

	lastPage.Store(true)
	require.NoError(t, worker.Close())
	assert.True(t, finished.Load())
}

func TestUnansweredClaimIsReportedAfterAnOutage(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	turn := f.submit("s", "1")
	wire.On("Heartbeat", wiretest.DropRequest)
	wire.On("ClaimNext", wiretest.InTurn(wiretest.DropReply))
	f.work(c, client.WorkerConfig{Lease: 10 * time.Minute}, echo)
	f.eventually(func() bool { return wire.Count("Heartbeat") > 5 })
	wire.On("Heartbeat", nil)
	assert.EqualValues(t, 2, f.await(turn, client.TurnSucceeded).GetAttempt(), "the first start was handed back")
}

func TestShutdownLetsTurnsFinishAndStartsNoMore(t *testing.T) {
	f, g := start(t), newGate()
	stop := f.work(f.Client, client.WorkerConfig{ShutdownGrace: patience, Lease: 10 * time.Minute}, g.handle)
	f.ask("idle", "")
	running, queued := f.submit("s", "block"), f.submit("s", "queued")
	receive(t, g.started)

	stopped := make(chan error)
	go func() { stopped <- stop() }()
	f.awaitRelease("idle")
	close(g.proceed)
	require.NoError(t, receive(t, stopped))
	f.await(running, client.TurnSucceeded)
	assert.Empty(t, f.status("s").GetHolder())
	queued, err := f.GetTurn(f.ctx, "s", queued.GetTurnId())
	require.NoError(t, err)
	assert.Zero(t, queued.GetAttempt())
}

func TestShutdownRequeuesATurnThatHasAnAttemptLeft(t *testing.T) {
	f, g := start(t), newGate()
	stop := f.work(f.Client, client.WorkerConfig{ShutdownGrace: 50 * time.Millisecond, Lease: 10 * time.Minute}, g.handle)
	turn, err := f.Submit(f.ctx, client.Submission{SessionID: "s", Agent: agent, Input: "block", MaxAttempts: 2})
	require.NoError(t, err)
	receive(t, g.started)
	require.NoError(t, stop())
	require.ErrorIs(t, receive(t, g.causes), client.ErrShutdown)

	close(g.proceed)
	f.work(f.Client, client.WorkerConfig{}, g.handle)
	f.await(turn, client.TurnSucceeded)
	assert.Equal(t, messages{`"blocked"`}, f.messages("s"))
}

func TestShutdownLeavesBehindAHandlerThatIgnoresIt(t *testing.T) {
	f, g := start(t), newGate()
	defer close(g.proceed)
	stop := f.work(f.Client, client.WorkerConfig{Lease: 10 * time.Minute}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		return g.handle(context.WithoutCancel(ctx), turn)
	})
	turn := f.submit("s", "block")
	receive(t, g.started)
	require.ErrorContains(t, stop(), "ignored their cancellation")
	assert.Equal(t, "SHUTDOWN", f.await(turn, client.TurnHolderLost).GetError().GetReason())
}

func TestShutdownHandsBackATurnThatNoHandlerHasHad(t *testing.T) {
	f := start(t)
	preparing, stopped := make(chan struct{}), make(chan struct{})
	defer close(stopped)
	stop := f.work(f.Client, client.WorkerConfig{Lease: 10 * time.Minute, NewRuntime: func(context.Context, sessionmodel.AgentRuntimeID) (any, error) {
		close(preparing)
		<-stopped
		return nil, nil
	}}, func(context.Context, *client.RunningTurn) (string, error) {
		t.Error("the handler was called after the hand-back")
		return "", nil
	})
	turn := f.submit("s", "1")
	receive(t, preparing)
	require.Error(t, stop())

	f.work(f.Client, client.WorkerConfig{}, echo)
	f.await(turn, client.TurnSucceeded)
}

func TestEachTurnRunsOnTheRuntimeOfItsOwnLabels(t *testing.T) {
	f := start(t)
	submit := func(region string) *client.Turn {
		labelled := submission("s", "")
		if region != "" {
			labelled.Labels = map[string]string{"region": region}
		}
		turn, err := f.Submit(f.ctx, labelled)
		require.NoError(t, err)
		return turn
	}
	queued := []*client.Turn{submit("eu"), submit(""), submit("us")}
	f.work(f.Client, client.WorkerConfig{
		Discriminator: func(record *client.SessionRecord) string { return record.GetLabels()["region"] },
		NewRuntime:    func(_ context.Context, id sessionmodel.AgentRuntimeID) (any, error) { return id.Discriminator(), nil },
	}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		err := turn.Checkpoint(ctx)
		return turn.Runtime.(string) + " " + turn.Record().GetLabels()["region"], err
	})
	ran := func(turn *client.Turn) string { return f.await(turn, client.TurnSucceeded).GetAnswer() }
	assert.Equal(t, []string{"eu eu", "eu eu", "us us"}, []string{ran(queued[0]), ran(queued[1]), ran(queued[2])})
	assert.Equal(t, "eu eu", ran(submit("eu")), "on a session that the worker holds")
}

func TestShutdownStrandsNothingThatItNeverSaw(t *testing.T) {
	for _, method := range []string{"ClaimNext", "NextTurn", "CompleteTurn"} {
		t.Run(method, func(t *testing.T) {
			f := start(t)
			c, wire := f.wired()
			held := make(chan struct{})
			wire.On(method, wiretest.HoldReply(held, nil))
			first, second := f.submit("s", "1"), f.submit("s", "2")
			stop := f.work(c, client.WorkerConfig{Lease: 10 * time.Minute}, echo)
			receive(t, held)
			require.NoError(t, stop())

			f.work(f.Client, client.WorkerConfig{}, echo)
			f.await(first, client.TurnSucceeded)
			f.await(second, client.TurnSucceeded)
			f.ask("s", "3")
		})
	}
}

func TestShutdownInterruptsATurnInsideARequest(t *testing.T) {
	f, g := start(t), newGate()
	worker := f.newWorker(f.Client, client.WorkerConfig{})
	live, err := worker.Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)
	go func() {
		<-g.started
		assert.NoError(t, worker.Close())
	}()
	turn, err := live.RunTurn(f.ctx, client.TurnInput{Input: "block"}, g.handle)
	require.NoError(t, err)
	assert.Equal(t, client.TurnInterrupted, turn.GetState())
	_, err = worker.Open(f.ctx, "s", client.OpenOptions{})
	require.ErrorIs(t, err, client.ErrShutdown)
}

type fakeRuntime struct {
	id     string
	closed atomic.Int32
}

func (r *fakeRuntime) Close() error {
	r.closed.Add(1)
	return nil
}

func TestRuntimeIsMadeOnceSharedAndClosedByTheWorker(t *testing.T) {
	f := start(t)
	made := make(chan *fakeRuntime, 10)
	var failed atomic.Bool
	stop := f.work(f.Client, client.WorkerConfig{
		Discriminator: func(record *client.SessionRecord) string { return record.GetSessionId()[:1] },
		NewRuntime: func(_ context.Context, id sessionmodel.AgentRuntimeID) (any, error) {
			if !failed.Swap(true) {
				return nil, errors.New("not yet")
			}
			runtime := &fakeRuntime{id: id.String()}
			made <- runtime
			return runtime, nil
		},
	}, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		return turn.Runtime.(*fakeRuntime).id, nil
	})
	assert.Contains(t, f.await(f.submit("a1", ""), client.TurnFailed).GetError().GetMessage(), "not yet")

	for _, turn := range []*client.Turn{f.submit("a1", ""), f.submit("a2", ""), f.submit("b1", "")} {
		assert.Equal(t, "agent:agent:"+turn.GetSessionId()[:1], f.await(turn, client.TurnSucceeded).GetAnswer())
		require.NoError(t, f.RequestYield(f.ctx, turn.GetSessionId(), client.YieldOptions{}))
		f.awaitRelease(turn.GetSessionId())
	}
	require.Len(t, made, 2)
	a, b := <-made, <-made
	assert.Zero(t, a.closed.Load()+b.closed.Load())
	require.NoError(t, stop())
	assert.EqualValues(t, 1, a.closed.Load())
	assert.EqualValues(t, 1, b.closed.Load())
}
