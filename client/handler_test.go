package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type messages = []sessionmodel.Message

func TestFailedTurnKeepsOnlyItsCheckpointsAndUsage(t *testing.T) {
	f := start(t, "--max-transcript-bytes", "1MiB")
	fail := func(err error) client.Handler {
		return func(context.Context, *client.RunningTurn) (string, error) { return "", err }
	}
	commit := func(answer string, added ...sessionmodel.Message) client.Handler {
		return func(_ context.Context, turn *client.RunningTurn) (string, error) {
			turn.History.Append(added...)
			return answer, nil
		}
	}
	tests := map[string]struct {
		handler      client.Handler
		reason, text string
	}{
		"error":         {fail(errors.New("no luck")), "ERROR", "no luck"},
		"own reason":    {fail(fmt.Errorf("model: %w", &client.Error{Reason: "REFUSED", Message: "no"})), "REFUSED", "model: no"},
		"bare reason":   {fail(client.Reason("RATE_LIMITED")), "RATE_LIMITED", "rate limited"},
		"other's cause": {fail(fmt.Errorf("task: %w", client.ErrShutdown)), "ERROR", "task: the worker is shutting down"},
		"odd error":     {fail(&client.Error{Reason: "a\nb", Message: "\xff" + strings.Repeat("세", 1<<20)}), "ERROR", "\uFFFD세"},
		"nil error":     {fail((*client.Error)(nil)), "PANIC", "nil pointer"},
		"panic":         {func(context.Context, *client.RunningTurn) (string, error) { panic("boom") }, "PANIC", "boom"},
		"goexit": {func(context.Context, *client.RunningTurn) (string, error) {
			runtime.Goexit()
			return "", nil
		}, "ERROR", "exited"},
		"budget": {func(_ context.Context, turn *client.RunningTurn) (string, error) {
			return "", turn.Budget.Check()
		}, "TOKEN_BUDGET_EXCEEDED", "7 of 5"},
		"bad message": {commit("", "{"), "INVALID_FIELD", "messages"},
		"bad state": {func(_ context.Context, turn *client.RunningTurn) (string, error) {
			turn.SetState("\xff")
			return "", nil
		}, "INVALID_FIELD", "state"},
		"long answer":     {commit(strings.Repeat("x", 5<<20)), "TOO_LARGE", "answer"},
		"long request":    {commit(strings.Repeat("x", 17<<20)), "TOO_LARGE", "request"},
		"transcript full": {commit("", sessionmodel.Message(strings.Repeat("1", 2<<20))), "TRANSCRIPT_FULL", "transcript"},
	}
	config := client.WorkerConfig{Budget: sessionmodel.ExecutionBudget{MaxTokens: new(int64(5))}}
	f.work(f.Client, config, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == "look" {
			return fmt.Sprintf("%v %s", turn.History.Messages(), turn.State()), nil
		}
		turn.History.Append("1")
		turn.SetState("saved")
		assert.NoError(t, turn.Checkpoint(ctx))
		turn.History.Append("2")
		turn.SetState("dropped")
		turn.Budget.RecordTokens(3, 4)
		return tests[turn.SessionID].handler(ctx, turn)
	})
	for name, test := range tests {
		turn := f.await(f.submit(name, ""), client.TurnFailed)
		assert.Equal(t, test.reason, turn.GetError().GetReason(), name)
		assert.Contains(t, turn.GetError().GetMessage(), test.text, name)
		assert.Equal(t, messages{"1"}, f.messages(name), name)
		assert.EqualValues(t, 7, f.record(name).GetTotals().GetTotalTokens(), name)
		assert.Equal(t, "[1] saved", f.ask(name, "look"), name)
	}
}

func TestInterruptedHandlerChoosesWhatCommits(t *testing.T) {
	f := start(t)
	started := make(chan struct{})
	f.work(f.Client, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		started <- struct{}{}
		<-ctx.Done()
		assert.ErrorIs(t, context.Cause(ctx), client.ErrInterrupted)
		if turn.SessionID == "keep" {
			return "partial", nil
		}
		return "partial", ctx.Err()
	})
	for sessionID, want := range map[string]messages{"keep": {"1"}, "drop": nil} {
		turn := f.submit(sessionID, "")
		receive(t, started)
		_, err := f.Interrupt(f.ctx, sessionID, turn.GetTurnId())
		require.NoError(t, err)
		assert.Equal(t, "partial", f.await(turn, client.TurnInterrupted).GetAnswer())
		assert.Equal(t, want, f.messages(sessionID))
	}
}

func TestTranscriptIsKeptBetweenTurnsAndLoadedByTheNextWorker(t *testing.T) {
	f := start(t)
	const odd = `{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}`
	handler := func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		seen := fmt.Sprint(turn.SystemPrompt(), turn.History.Messages())
		turn.SetSystemPrompt("prompt")
		turn.History.Append(sessionmodel.Message(turn.Input))
		return seen, turn.Checkpoint(ctx)
	}
	stop := f.work(f.Client, client.WorkerConfig{}, handler)
	f.ask("s", odd)
	require.NoError(t, stop())

	c, wire := f.wired()
	f.work(c, client.WorkerConfig{}, handler)
	assert.Equal(t, "prompt["+odd+"]", f.ask("s", "2"))
	f.ask("s", "3")
	assert.Equal(t, "prompt["+odd+" 2 3]", f.ask("s", "4"))
	assert.Zero(t, wire.Count("ReadTranscript")+wire.Count("GetRecord")+wire.Count("Rewrite"))
}

func TestTranscriptOfSeveralPagesIsLoadedOnce(t *testing.T) {
	f := start(t)
	var want messages
	for _, number := range numbers(2500) {
		want = append(want, sessionmodel.Message(number))
	}
	stop := f.work(f.Client, client.WorkerConfig{}, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append(want...)
		return "", nil
	})
	f.ask("s", "")
	require.NoError(t, stop())

	c, wire := f.wired()
	f.work(c, client.WorkerConfig{}, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		assert.Equal(t, want, turn.History.Messages())
		return "", nil
	})
	f.ask("s", "")
	reads := wire.Count("ReadTranscript")
	assert.Positive(t, reads)
	f.ask("s", "")
	assert.Equal(t, reads, wire.Count("ReadTranscript"))
}

func TestCommitSaysWhichMessagesItFollows(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("CompleteTurn", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		assert.Equal(t, new(int32(1)), wiretest.Decode(t, request, new(sessionv1.CompleteTurnRequest)).Keep)
		return send()
	})
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		defer turn.History.Append("2")
		return "", turn.Checkpoint(ctx)
	})
	f.ask("s", "")
	assert.Equal(t, messages{"1", "2"}, f.messages("s"))
}

func TestEveryWorkerCallSurvivesALostRequestAndALostReply(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	methods := []string{
		"Register", "Heartbeat", "ClaimNext", "NextTurn", "Append", "Rewrite", "IncrementCompactionFailures",
		"ResetCompactionFailures", "SetTotalsAndBudgetOverride", "CompleteTurn", "Release",
	}
	for _, method := range methods {
		wire.On(method, wiretest.InTurn(wiretest.DropRequest, wiretest.DropReply))
	}
	first, turn := f.submit("s", "first"), f.submit("s", "")
	stop := f.work(c, client.WorkerConfig{Lease: 10 * patience, ShutdownGrace: patience}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Input == "first" {
			return "", nil
		}
		turn.History.Append("1", "2")
		assert.NoError(t, turn.Checkpoint(ctx))
		turn.History.Replace(1, "3")
		assert.NoError(t, turn.Checkpoint(ctx))
		failures, err := turn.IncrementCompactionFailures(ctx)
		assert.NoError(t, errors.Join(err, turn.ResetCompactionFailures(ctx), turn.SetBudgetOverride(ctx, &sessionmodel.ExecutionBudget{})))
		turn.History.Append("4")
		turn.Budget.RecordIteration()
		return strconv.Itoa(failures), nil
	})
	turn = f.await(turn, client.TurnSucceeded)
	require.NoError(t, stop())
	assert.EqualValues(t, 2, f.await(first, client.TurnSucceeded).GetAttempt(), "the start whose reply was lost was handed back")

	assert.Equal(t, "1", turn.GetAnswer())
	assert.EqualValues(t, 1, turn.GetAttempt())
	assert.Equal(t, messages{"1", "3", "4"}, f.messages("s"))
	record := f.record("s")
	assert.EqualValues(t, 1, record.GetTotals().GetIterations())
	assert.Zero(t, record.GetCompactionFailureCount())
	assert.Empty(t, f.status("s").GetHolder())
	for _, method := range methods {
		assert.GreaterOrEqual(t, wire.Count(method), 3, method)
	}
}

// The model is the buffer itself: whatever becomes of the checkpoints, a turn that
// succeeds stores what its buffer held, and the next turn starts from what is stored.
func TestAbandonedCheckpointsNeverCorruptTheTranscript(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	live, err := f.newWorker(c, client.WorkerConfig{}).Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(t, err)

	random, serial := rand.New(rand.NewPCG(1, 2)), 0
	checkpoint := func(ctx context.Context, turn *client.RunningTurn) {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		fate := []wiretest.Hook{wiretest.Pass, wiretest.DropReplyAfter(abandon), func(*http.Request, wiretest.Sender) (*http.Response, error) {
			abandon()
			return nil, wiretest.ErrCut
		}}[random.IntN(3)]
		wire.On("Append", fate)
		wire.On("Rewrite", fate)
		if err := turn.Checkpoint(ctx); err != nil {
			assert.ErrorIs(t, err, context.Canceled)
		}
	}
	for range 25 {
		stored, state := f.messages("s"), f.record("s").GetState()
		turn, err := live.RunTurn(f.ctx, client.TurnInput{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			assert.Equal(t, stored, turn.History.Messages())
			assert.Equal(t, state, turn.State())
			for range 10 {
				switch serial++; random.IntN(6) {
				case 0:
					turn.History.Truncate(max(turn.History.Len()-random.IntN(4), 0))
				case 1:
					turn.SetState(strconv.Itoa(random.IntN(2)))
				case 2, 3:
					turn.History.Append(sessionmodel.Message(strconv.Itoa(serial)))
				default:
					checkpoint(ctx, turn)
				}
			}
			if stored, state = turn.History.Messages(), turn.State(); random.IntN(4) == 0 {
				return "", errors.New("failed")
			}
			return "", nil
		})
		require.NoError(t, err)
		if turn.GetError().GetMessage() != "failed" {
			require.Equal(t, client.TurnSucceeded, turn.GetState(), turn.GetError())
			require.Equal(t, stored, f.messages("s"))
			require.Equal(t, state, f.record("s").GetState())
		}
	}
}

func TestACheckpointWhoseRetryIsRefusedIsStoredOnce(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("Append", wiretest.InTurn(wiretest.DropReply, wiretest.Fail(fault.Unauthenticated.Errorf("the token has expired"))))
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		assert.ErrorIs(t, turn.Checkpoint(ctx), client.ErrUnauthenticated)
		return "", nil
	})
	f.ask("s", "")
	assert.Equal(t, messages{"1"}, f.messages("s"))
}

func TestMessageAppendedDuringACheckpointIsCommitted(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		wire.On("Append", func(_ *http.Request, send wiretest.Sender) (*http.Response, error) {
			turn.History.Append("2")
			return send()
		})
		turn.History.Append("1")
		return "", turn.Checkpoint(ctx)
	})
	f.ask("s", "")
	assert.Equal(t, messages{"1", "2"}, f.messages("s"))
}

func TestCheckpointThatTheHandlerLeftBehindIsStoredOnce(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	held := make(chan struct{})
	wire.On("Append", wiretest.HoldReply(held, nil))
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("1")
		go func() { _ = turn.Checkpoint(ctx) }()
		<-held
		return "", nil
	})
	f.ask("s", "")
	assert.Equal(t, messages{"1"}, f.messages("s"))
}

func TestTotalsAndBudgetOverrideOutliveTheWorker(t *testing.T) {
	f := start(t)
	config := client.WorkerConfig{Budget: sessionmodel.ExecutionBudget{MaxIterations: new(int64(5))}}
	handler := func(ctx context.Context, turn *client.RunningTurn) (answer string, err error) {
		totals := turn.Record().GetTotals()
		answer = fmt.Sprint(*turn.Budget.Budget().MaxIterations, turn.Budget.Usage().TotalTokens, totals.GetTurnCount(), totals.GetTotalTokens())
		turn.Budget.RecordTokens(4, 6)
		switch turn.Input {
		case "override":
			err = turn.SetBudgetOverride(ctx, &sessionmodel.ExecutionBudget{MaxIterations: new(int64(9))})
		case "clear":
			err = turn.SetBudgetOverride(ctx, nil)
		}
		return answer, err
	}
	stop := f.work(f.Client, config, handler)
	assert.Equal(t, "5 0 0 0", f.ask("s", "override"))
	assert.Equal(t, "9 0 1 10", f.ask("s", ""))
	require.NoError(t, stop())

	f.work(f.Client, config, handler)
	assert.Equal(t, "9 0 2 20", f.ask("s", "clear"))
	assert.Equal(t, "5 0 3 30", f.ask("s", ""))
}

func TestSuspendedTurnResumesOnAnotherWorker(t *testing.T) {
	f := start(t)
	handler := func(_ context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Resumes == "" {
			turn.SetState(turn.Input)
			turn.Suspend()
			return "sure?", nil
		}
		return turn.Resumes + " " + turn.State() + " " + turn.Input, nil
	}
	stop := f.work(f.Client, client.WorkerConfig{}, handler)
	asked := f.await(f.submit("s", "deploy"), client.TurnSuspended)
	require.NoError(t, stop())

	f.work(f.Client, client.WorkerConfig{}, handler)
	approval := client.Submission{SessionID: "s", Agent: agent, Input: "yes", Resumes: asked.GetTurnId()}
	turn, err := f.SubmitAndWait(f.ctx, approval)
	require.NoError(t, err)
	assert.Equal(t, asked.GetTurnId()+" deploy yes", turn.GetAnswer())
	_, err = f.Submit(f.ctx, approval)
	require.ErrorIs(t, err, client.ErrNotResumable)
}

func TestTurnIsUselessOnceItsHandlerHasReturned(t *testing.T) {
	f, g := start(t), newGate()
	close(g.proceed)
	f.work(f.Client, client.WorkerConfig{}, g.handle)
	f.ask("s", "block")
	turn := receive(t, g.started)

	turn.History.Append("1")
	require.ErrorIs(t, turn.Checkpoint(f.ctx), client.ErrTurnNotRunning)
	require.ErrorIs(t, turn.Emit(f.ctx, "late"), client.ErrTurnNotRunning)
	assert.Equal(t, messages{`"blocked"`}, f.messages("s"))
}
