package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

var durable = client.WorkerConfig{Durable: true}

// returning is a step's function that counts its runs.
func returning[T any](runs *atomic.Int32, value T, err error) func(context.Context) (T, error) {
	return func(context.Context) (T, error) {
		runs.Add(1)
		return value, err
	}
}

func (f *fixture) retry(turn *client.Turn) *client.Turn {
	f.t.Helper()
	turn, err := f.Retry(f.ctx, turn.GetSessionId(), turn.GetTurnId())
	require.NoError(f.t, err)
	return turn
}

func (f *fixture) approve(turn *client.Turn) *client.Turn {
	f.t.Helper()
	turn = f.await(turn, client.TurnSuspended)
	require.Len(f.t, turn.GetWaits(), 1)
	turn, err := f.Answer(f.ctx, client.Answer{
		SessionID: turn.GetSessionId(), TurnID: turn.GetTurnId(), Name: turn.GetWaits()[0].GetName(), Text: "yes", OnBehalfOf: "ana",
	})
	require.NoError(f.t, err)
	return turn
}

func TestAStepGivesEveryRunTheDecodedResult(t *testing.T) {
	f := start(t)
	type receipt struct {
		Cents  int64
		Extra  any
		hidden string
	}
	var runs atomic.Int32
	results := make(chan receipt, 2)
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		got, err := client.RunStep(ctx, turn, "pay", returning(&runs, receipt{1<<62 + 1, 7, "lost"}, nil))
		assert.NoError(t, err)
		results <- got
		if _, err := turn.Ask(ctx, client.Question{Name: "ok"}); err != nil {
			return "", err
		}
		return turn.Answered("ok").GetOnBehalfOf(), nil
	})
	require.Equal(t, "ana", f.await(f.approve(f.submit("s", "")), client.TurnSucceeded).GetAnswer())
	for range 2 {
		require.Equal(t, receipt{Cents: 1<<62 + 1, Extra: 7.0}, receive(t, results))
	}
	require.EqualValues(t, 1, runs.Load())
}

func TestAStepThatGoesWrongDoesNotRunAgain(t *testing.T) {
	for name, c := range map[string]struct {
		run            func() (any, error)
		first, retried client.Reason
	}{
		"a panic":               {func() (any, error) { panic("oh") }, "PANIC", client.ErrStepInDoubt},
		"a cancellation":        {func() (any, error) { return nil, context.Canceled }, client.ErrStepInDoubt, client.ErrStepInDoubt},
		"a reason of its own":   {func() (any, error) { return nil, fmt.Errorf("pay: %w", client.Reason("DECLINED")) }, "DECLINED", "DECLINED"},
		"a result without JSON": {func() (any, error) { return make(chan int), nil }, "ERROR", "ERROR"},
		"a result too large":    {func() (any, error) { return make([]byte, 10<<20), nil }, client.ErrTooLarge, client.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			var runs atomic.Int32
			f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
				_, err := client.RunStep(ctx, turn, "pay", func(context.Context) (any, error) {
					runs.Add(1)
					return c.run()
				})
				return "", err
			})
			turn := f.await(f.submit("s", ""), client.TurnFailed)
			require.EqualValues(t, c.first, turn.GetError().GetReason())
			require.EqualValues(t, c.retried, f.await(f.retry(turn), client.TurnFailed).GetError().GetReason())
			require.EqualValues(t, 1, runs.Load())
		})
	}
}

func TestOnlyTheRunThatCalledAStepHasItsOwnError(t *testing.T) {
	f := start(t)
	declined, failures := errors.New("declined"), make(chan error, 2)
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		_, err := client.RunStep(ctx, turn, "pay", func(context.Context) (string, error) { return "", declined })
		failures <- err
		return "", err
	})
	f.await(f.retry(f.await(f.submit("s", ""), client.TurnFailed)), client.TurnFailed)
	first, replayed := receive(t, failures), receive(t, failures)
	require.ErrorIs(t, first, declined)
	require.NotErrorIs(t, replayed, declined)
	require.EqualError(t, replayed, first.Error())
}

func TestAStepKeyNamesOneStepOfOneChain(t *testing.T) {
	f := start(t)
	keys := make(chan string, 3)
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		assert.Empty(t, client.StepKey(ctx))
		return client.RunRepeatableStep(ctx, turn, "pay", func(ctx context.Context) (string, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			keys <- client.StepKey(ctx)
			return "", errors.New("try again")
		})
	})
	f.await(f.retry(f.await(f.submit("s", ""), client.TurnFailed)), client.TurnFailed)
	f.await(f.submit("s", ""), client.TurnFailed)
	first, retried, other := receive(t, keys), receive(t, keys), receive(t, keys)
	require.Equal(t, first, retried)
	require.NotEqual(t, first, other)
}

func TestAHandlerCannotOverlookASuspension(t *testing.T) {
	f := start(t)
	var runs atomic.Int32
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		_, _ = turn.Ask(ctx, client.Question{Name: "ok"})
		receipt, _ := client.RunStep(ctx, turn, "pay", returning(&runs, "paid", nil))
		return "done: " + receipt, nil
	})
	turn := f.await(f.submit("s", ""), client.TurnSuspended)
	require.Empty(t, turn.GetAnswer())
	require.Zero(t, runs.Load())
	require.Equal(t, "done: paid", f.await(f.approve(turn), client.TurnSucceeded).GetAnswer())
}

// As in an errgroup, whose first error cancels the other goroutines.
func TestASuspensionCancelsNoRunningStep(t *testing.T) {
	f := start(t)
	var runs atomic.Int32
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		group, cancel := context.WithCancel(ctx)
		defer cancel()
		began := make(chan struct{})
		begin := sync.OnceFunc(func() { close(began) })
		paid := make(chan error, 1)
		go func() {
			defer begin()
			_, err := client.RunStep(group, turn, "pay", func(ctx context.Context) (string, error) {
				begin()
				<-group.Done()
				return client.RunStep(ctx, turn, "nested", returning(&runs, "paid", ctx.Err()))
			})
			paid <- err
		}()
		<-began
		if _, err := turn.Ask(group, client.Question{Name: "ok"}); err != nil {
			return "", err
		}
		return "", <-paid
	})
	f.await(f.approve(f.submit("s", "")), client.TurnSucceeded)
	require.EqualValues(t, 1, runs.Load())
}

func TestAStepPastItsOwnDeadlineIsInDoubt(t *testing.T) {
	f := start(t)
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		hurried, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		hang := func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}
		_, err := client.RunRepeatableStep(hurried, turn, "pay", hang)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		return client.RunStep(ctx, turn, "pay", hang)
	})
	require.EqualValues(t, client.ErrStepInDoubt, f.await(f.submit("s", ""), client.TurnFailed).GetError().GetReason())
}

func TestAMisplacedWaitFailsClearly(t *testing.T) {
	ask := func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		return turn.Ask(ctx, client.Question{Name: turn.Input})
	}
	for name, c := range map[string]struct {
		config      client.WorkerConfig
		handler     client.Handler
		input, want string
	}{
		"in a plain handler": {client.WorkerConfig{}, ask, "ok", "WorkerConfig.Durable"},
		"without a name":     {durable, ask, "", "the name of a step or wait"},
		"in a step": {durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			return client.RunStep(ctx, turn, "tool", func(ctx context.Context) (string, error) { return ask(ctx, turn) })
		}, "ok", "do that in the handler"},
		"with Suspend": {durable, func(_ context.Context, turn *client.RunningTurn) (string, error) {
			turn.Suspend()
			return "", nil
		}, "", "wait with Ask"},
		"for no agent": {durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			return turn.Call(ctx, client.Call{Name: "write"})
		}, "", "agent"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.work(f.Client, c.config, c.handler)
			require.Contains(t, f.await(f.submit("s", c.input), client.TurnFailed).GetError().GetMessage(), c.want)
		})
	}
}

func TestAGoroutineLeftBehindStartsNoStep(t *testing.T) {
	f := start(t)
	turns := make(chan *client.RunningTurn, 1)
	f.work(f.Client, durable, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		turns <- turn
		return "", nil
	})
	f.ask("s", "")
	var runs atomic.Int32
	_, err := client.RunRepeatableStep(f.ctx, receive(t, turns), "late", returning(&runs, "", nil))
	require.ErrorIs(t, err, client.ErrTurnNotRunning)
	require.Zero(t, runs.Load())
}

func TestSubmitAndWaitFollowsASleepToAQuestion(t *testing.T) {
	f := start(t)
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if err := turn.Sleep(ctx, "nap", -time.Hour); err != nil {
			return "", err
		}
		return turn.Ask(ctx, client.Question{Name: "ok", Text: "Sure?"})
	})
	turn, err := f.SubmitAndWait(f.ctx, client.Submission{SessionID: "s", Agent: agent, Follow: client.FollowToQuestion})
	require.NoError(t, err)
	require.Len(t, turn.GetWaits(), 1)
	require.Equal(t, "Sure?", turn.GetWaits()[0].GetQuestion())
}

func TestAStepThatItsHandlerCancelsFailsAlikeInEveryRun(t *testing.T) {
	f := start(t)
	failures := make(chan error, 2)
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		hurried, cancel := context.WithCancel(ctx)
		defer cancel()
		_, err := client.RunStep(hurried, turn, "pay", func(ctx context.Context) (string, error) {
			cancel()
			<-ctx.Done()
			return "", ctx.Err()
		})
		failures <- err
		return turn.Ask(ctx, client.Question{Name: "ok"})
	})
	f.await(f.approve(f.submit("s", "")), client.TurnSucceeded)
	first, replayed := receive(t, failures), receive(t, failures)
	require.ErrorIs(t, first, client.ErrStepInDoubt)
	require.ErrorIs(t, first, context.Canceled)
	require.EqualError(t, replayed, first.Error())
}

func TestAStepThatOutlivesItsHandlerHasTheGraceToEnd(t *testing.T) {
	f := start(t)
	f.work(f.Client, client.WorkerConfig{InterruptGrace: time.Second}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		var began sync.WaitGroup
		for name, takes := range map[string]time.Duration{"short": 50 * time.Millisecond, "endless": time.Hour} {
			began.Add(1)
			go func() {
				_, _ = client.RunStep(ctx, turn, name, func(ctx context.Context) (string, error) {
					began.Done()
					select {
					case <-time.After(takes):
					case <-ctx.Done():
					}
					return "", ctx.Err()
				})
			}()
		}
		began.Wait()
		return "", nil
	})
	turn, states := f.await(f.submit("s", ""), client.TurnSucceeded), map[string]string{}
	for _, step := range collect(t, f.ListSteps(f.ctx, "s", turn.GetTurnId())) {
		states[step.GetName()] = step.GetState().String()
	}
	require.Equal(t, map[string]string{"short": client.StepEnded.String(), "endless": client.StepInDoubt.String()}, states)
}

func TestAStepIsStoredWithItsDuration(t *testing.T) {
	f := start(t)
	const takes = 5 * time.Millisecond
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		for name, failure := range map[string]error{"works": nil, "fails": errors.New("down")} {
			_, _ = client.RunStep(ctx, turn, name, func(context.Context) (string, error) {
				time.Sleep(takes)
				return "", failure
			})
		}
		return "", nil
	})
	steps := collect(t, f.ListSteps(f.ctx, "s", f.await(f.submit("s", ""), client.TurnSucceeded).GetTurnId()))
	require.Len(t, steps, 2)
	for _, step := range steps {
		require.GreaterOrEqual(t, step.GetDuration().AsDuration(), takes)
	}
}

func TestAStepThatRunsAgainReplaysItsNestedSteps(t *testing.T) {
	f := start(t)
	var runs atomic.Int32
	f.work(f.Client, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		outer := func(failure error) (string, error) {
			return client.RunRepeatableStep(ctx, turn, "outer", func(ctx context.Context) (string, error) {
				receipt, err := client.RunStep(ctx, turn, "pay", returning(&runs, "paid", nil))
				return receipt, errors.Join(err, failure)
			})
		}
		_, err := outer(context.Canceled)
		assert.ErrorIs(t, err, context.Canceled)
		return outer(nil)
	})
	require.Equal(t, "paid", f.ask("s", ""))
	require.EqualValues(t, 1, runs.Load())
}

func TestALargeResultGoesInABatch(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	var largest atomic.Int64
	wire.On("Batch", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		if size := request.ContentLength; size > 1<<20 {
			largest.Store(size)
		}
		return send()
	})
	f.work(c, durable, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		_, err := client.RunStep(ctx, turn, "read", returning(new(atomic.Int32), strings.Repeat("x", 1<<20), nil))
		return "", err
	})
	f.ask("s", "")
	require.NotZero(t, largest.Load())
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestAStepThatHoldsUpASuspensionIsLogged(t *testing.T) {
	f := start(t)
	lines, began, release := make(logLines, 10), make(chan struct{}), make(chan struct{})
	logger := slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelWarn}))
	f.work(f.Client, client.WorkerConfig{Durable: true, InterruptGrace: time.Millisecond, Logger: logger},
		func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			go func() {
				_, _ = client.RunStep(ctx, turn, "stuck", func(ctx context.Context) (string, error) {
					close(began)
					<-release
					return "", ctx.Err()
				})
			}()
			<-began
			return turn.Ask(ctx, client.Question{Name: "ok"})
		})
	turn := f.submit("s", "")
	require.Contains(t, receive(t, (chan string)(lines)), "steps=[stuck]")
	close(release)
	require.Zero(t, f.await(turn, client.TurnSuspended).GetStepsInDoubt())
}

func TestARetryWithTheSameKeyIsTheSameTurn(t *testing.T) {
	f := start(t)
	f.work(f.Client, durable, func(context.Context, *client.RunningTurn) (string, error) { return "", errors.New("no") })
	failed := f.await(f.submit("s", ""), client.TurnFailed)
	first, err := f.Retry(f.ctx, "s", failed.GetTurnId(), client.WithIdempotencyKey("again"))
	require.NoError(t, err)
	second, err := f.Retry(f.ctx, "s", failed.GetTurnId(), client.WithIdempotencyKey("again"))
	require.NoError(t, err)
	require.Equal(t, first.GetTurnId(), second.GetTurnId())
}
