package client_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

// as returns a fixture whose caller has the token.
func (f *fixture) as(token string) *fixture {
	with := *f
	with.Client, _ = f.wired(client.WithToken(token))
	return &with
}

func TestTheURLAndTheTokenDefaultToTheirVariables(t *testing.T) {
	keys := authtest.NewKeys(t)
	url := apptest.Start(t, "sqlite::memory:", keys.Flag()).URL
	get := func(url string, options ...client.Option) error {
		c, err := client.New(url, options...)
		require.NoError(t, err)
		defer c.Close()
		_, err = c.GetRecord(t.Context(), "s")
		return err
	}
	t.Setenv("SESSIOND_URL", url)
	t.Setenv("SESSIOND_TOKEN", keys.Create("acme", auth.Caller))
	require.ErrorIs(t, get(""), client.ErrSessionNotFound)
	require.ErrorIs(t, get("", client.WithToken("")), client.ErrUnauthenticated)
	t.Setenv("SESSIOND_URL", "ftp://")
	require.ErrorIs(t, get(url), client.ErrSessionNotFound)
}

func TestEachSideNeedsOnlyItsOwnRole(t *testing.T) {
	keys := authtest.NewKeys(t)
	f := start(t, keys.Flag())
	caller, worker := f.as(keys.Create("acme", auth.Caller, agent)), f.as(keys.Create("acme", auth.Worker, agent))
	tasks := make(chan *client.Execution, 1)
	stop := f.work(worker.Client, client.WorkerConfig{TaskHeartbeat: 20 * time.Millisecond}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		task, err := turn.StartTask(ctx, client.TaskSpec{}, func(ctx context.Context, _ *client.Execution) error {
			<-ctx.Done()
			return nil
		})
		tasks <- task
		turn.History.Append(`"noted"`)
		_, countErr := turn.IncrementCompactionFailures(ctx)
		return "done", errors.Join(err, countErr, turn.ResetCompactionFailures(ctx), turn.SetBudgetOverride(ctx, nil), turn.Checkpoint(ctx), turn.Emit(ctx, "event"))
	})

	turn := caller.await(caller.submit("s", "x"), client.TurnSucceeded)
	require.Equal(t, []string{"event"}, caller.emitted(caller.Client, turn))
	require.Len(t, caller.messages("s"), 1)
	require.Len(t, collect(t, caller.ListRecords(f.ctx, client.RecordFilter{})), 1)
	_, err := caller.Interrupt(f.ctx, "s", "")
	require.NoError(t, err)
	task := receive(t, tasks)
	_, err = caller.KillTask(f.ctx, task.TaskID)
	require.NoError(t, err)
	_ = task.Wait(f.ctx)
	require.NoError(t, f.ctx.Err(), "the worker heard of the kill")

	token, expiresAt, err := caller.CreateEventsToken(f.ctx, "s", time.Hour)
	require.NoError(t, err)
	require.WithinDuration(t, time.Now().Add(time.Hour), expiresAt, patience)
	require.Equal(t, []string{"event"}, f.emitted(f.as(token).Client, turn))

	require.NoError(t, worker.RequestYield(f.ctx, "s", client.YieldOptions{}))
	live, err := f.newWorker(worker.Client, client.WorkerConfig{}).Open(f.ctx, "s", client.OpenOptions{Wait: patience})
	require.NoError(t, err)
	turn, err = live.RunTurn(f.ctx, client.TurnInput{Input: "1"}, echo)
	require.NoError(t, errors.Join(err, live.Close(), stop()))
	require.Equal(t, client.TurnSucceeded, turn.GetState())

	require.ErrorIs(t, caller.DeleteRecord(f.ctx, "s"), client.ErrPermissionDenied)
	require.ErrorIs(t, f.newWorker(caller.Client, client.WorkerConfig{}).Run(f.ctx, echo), client.ErrPermissionDenied)
	require.ErrorIs(t, f.newWorker(f.Client, client.WorkerConfig{}).Run(f.ctx, echo), client.ErrUnauthenticated)
	for _, err := range f.Events(f.ctx, "s", client.EventFilter{}) {
		require.ErrorIs(t, err, client.ErrUnauthenticated)
	}
}

func TestAStreamOutlivesItsTokens(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	f := start(t, append(issuer.Flags(), "--poll-interval", "50ms")...)
	admin := f.as(issuer.Token(jwt.MapClaims{"role": "admin"}))
	var calls atomic.Int32
	reader, wire := f.wired(client.WithRetryTimeout(patience), client.WithTokenSource(func(context.Context) (string, error) {
		switch calls.Add(1) {
		case 1:
			return "", errors.New("the issuer is busy")
		case 2:
			return issuer.Token(jwt.MapClaims{"exp": time.Now().Add(2 * time.Second).Unix()}), nil
		default:
			return issuer.Token(nil), nil
		}
	}))
	turn, data := admin.submit("s", "1"), make(chan []string, 1)
	go func() { data <- f.emitted(reader, turn) }()

	f.eventually(func() bool { return wire.Count("Events") >= 2 })
	f.work(admin.Client, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) { return "", turn.Emit(ctx, "late") })
	require.Equal(t, []string{"late"}, receive(t, data))
}

// countingRefusals checks that no method is called again before the delay that its refusal asked for.
func countingRefusals(t *testing.T, w *wiretest.Wire, delay time.Duration, methods ...string) *atomic.Int32 {
	refusals := new(atomic.Int32)
	for _, method := range methods {
		var refusedAt atomic.Pointer[time.Time]
		w.On(method, func(_ *http.Request, send wiretest.Sender) (*http.Response, error) {
			if at := refusedAt.Swap(nil); at != nil && time.Since(*at) < delay {
				t.Errorf("%s came back after %s", method, time.Since(*at))
			}
			response, err := send()
			if err == nil && response.StatusCode == http.StatusTooManyRequests {
				refusals.Add(1)
				refusedAt.Store(new(time.Now()))
			}
			return response, err
		})
	}
	return refusals
}

func TestTheRateLimitFailsNoTurn(t *testing.T) {
	f := start(t, "--tenant-rate", "5")
	c, wire := f.wired(client.WithRetryTimeout(patience))
	emits, checkpoints := countingRefusals(t, wire, time.Second/5, "Emit"), countingRefusals(t, wire, time.Second/5, "Append")
	turn := f.submit("s", "x")
	f.work(c, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		n := 0
		for ; emits.Load() == 0 || checkpoints.Load() == 0; n++ {
			turn.History.Append(`"again"`)
			if err := errors.Join(turn.Emit(ctx, "event"), turn.Checkpoint(ctx)); err != nil {
				return "", err
			}
		}
		return strconv.Itoa(n), nil
	})
	f.eventually(func() bool { return wire.Count("CompleteTurn") > 0 })
	turn = f.await(turn, client.TurnSucceeded)
	require.Equal(t, turn.GetAnswer(), strconv.Itoa(len(f.messages("s"))))
	require.Equal(t, turn.GetAnswer(), strconv.Itoa(len(f.emitted(f.Client, turn))))

	impatient, _ := f.wired(client.WithRetryTimeout(0))
	var err error
	for err == nil {
		_, err = impatient.GetRecord(f.ctx, "s")
	}
	require.ErrorIs(t, err, client.ErrRateLimited)
}

func TestCallsPollWhileTheyMayNotPark(t *testing.T) {
	f := start(t, "--tenant-max-parked", "1")
	request, err := http.NewRequestWithContext(f.ctx, http.MethodGet, f.url+"/v1/sessions/other/events", nil)
	require.NoError(t, err)
	onlyPlace, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer onlyPlace.Body.Close()

	c, wire := f.wired()
	started := time.Now()
	f.work(c, client.WorkerConfig{}, echo)
	require.Equal(t, "1", f.ask("s", "1"))
	fence := f.status("s").GetFence()
	f.eventually(func() bool { return wire.Count("Attach") > 1 })
	require.Equal(t, "2", f.ask("s", "2"))
	require.Equal(t, fence, f.status("s").GetFence(), "the session was kept")
	heartbeats, streams, seconds := wire.Count("Heartbeat"), wire.Count("Attach"), int(time.Since(started)/time.Second)
	require.LessOrEqual(t, heartbeats, 2*(1+seconds), "the gateway asks for two a second")
	require.LessOrEqual(t, streams, 1+seconds, "a refused stream waits as long as it is told to")
}

func TestRunEndsOnceItsTokenIsRefused(t *testing.T) {
	keys := authtest.NewKeys(t)
	f := start(t, keys.Flag())
	var token atomic.Value
	token.Store(keys.Create("acme", auth.Worker, agent))
	c, wire := f.wired(client.WithTokenSource(func(context.Context) (string, error) { return token.Load().(string), nil }))
	worker, ended := f.newWorker(c, client.WorkerConfig{Lease: 6 * time.Second}), make(chan error)
	go func() { ended <- worker.Run(f.ctx, echo) }()
	f.eventually(func() bool { return wire.Count("Heartbeat") > 0 })
	token.Store("unknown")
	require.ErrorIs(t, receive(t, ended), client.ErrUnauthenticated)
}
