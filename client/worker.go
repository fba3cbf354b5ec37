package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// How long cancelled turns and tasks have to return before the worker leaves them behind.
const stopTimeout = 5 * time.Second

var errAbandoned = errors.New("the handler ignored its cancellation, and was abandoned")

// A Worker runs one agent's turns: those that callers submit, in [Worker.Run],
// and those that its own process begins, through [Worker.Open]. It owns the
// agent's runtimes and background tasks. It is safe for concurrent use.
type Worker struct {
	client   *Client
	config   WorkerConfig
	log      *slog.Logger
	calls    chan *batchedCall // that wait for a batch
	emitter  emitter
	runtimes runtimes
	pool

	// A shutdown cancels these in order, with ErrShutdown.
	accepting *scope // sessions are claimed and turns started
	working   *scope // turns and tasks may run
	alive     *scope // they are waited for, and commits are retried
	connected *scope // heartbeats and releases are sent, until nothing is active

	keeping       sync.WaitGroup // keepLease
	renewalWanted chan struct{}
	streams       atomic.Int32 // that bring hints

	abandoned atomic.Int64
	close     func() error

	// mu guards the rest, and parts of the pool, the leases and the live sessions.
	mu     sync.Mutex
	active int // sessions, tasks and claims under way, plus one until Close. Once it is 0, it stays so.
	claimTable

	lease         *lease // the latest
	nextRenewal   *renewal
	takesSessions bool
	detach        context.CancelFunc
}

// NewWorker returns a worker that has claimed nothing yet. End it with
// [Worker.Close], or by cancelling the context of [Worker.Run].
func (c *Client) NewWorker(config WorkerConfig) (*Worker, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	w := &Worker{
		client: c,
		config: config,
		log:    config.Logger.With("agent", config.Agent),
		calls:  make(chan *batchedCall, maxBatchCalls),
		pool:   pool{slots: make(chan struct{}, config.Concurrency), offers: make(chan struct{}, maxOffers)},

		renewalWanted: make(chan struct{}, 1),
		active:        1,
		nextRenewal:   &renewal{done: make(chan struct{})},
		detach:        func() {},
		claimTable:    claimTable{sessions: map[string]*LiveSession{}, claims: map[int64]*LiveSession{}, claimCalls: map[int64][]*sessionv1.Hint{}},
	}
	w.connected = newScope(withLogger(context.Background(), func() *slog.Logger { return w.log }))
	w.alive = newScope(w.connected)
	w.working = newScope(w.alive)
	w.accepting = newScope(w.working)
	w.emitter = emitter{ctx: w.alive, client: c, epoch: time.Now()}
	w.keeping.Go(w.keepLease)
	go w.sendBatches()
	w.close = sync.OnceValue(w.shutDown)
	return w, nil
}

// Run claims the agent's sessions that have input and runs their turns with
// handler, until ctx ends or the worker is closed. Then it returns what
// [Worker.Close] does, so nil after an orderly shutdown. Handlers get the values
// of ctx, but not its cancellation.
//
// Run outlasts any outage once a gateway has answered. It closes the worker and
// fails if none ever does, or if claiming is refused.
func (w *Worker) Run(ctx context.Context, handler Handler) error {
	if !w.enter() {
		return ErrShutdown
	}
	stop := context.AfterFunc(ctx, func() { _ = w.Close() })
	defer stop()
	w.takeSessions()
	err := w.claimSessions(&runner{context.WithoutCancel(ctx), handler})
	w.leave()
	return errors.Join(err, w.Close())
}

// Close stops claiming, releases the idle sessions, and lets running turns and
// tasks finish for [WorkerConfig.ShutdownGrace]. It cancels the rest with
// [ErrShutdown]. Their turns run again on another worker if they have an attempt
// left, and otherwise end as [TurnHolderLost]. Last it closes the runtimes. A handler or
// task that ignores the cancellation for 5 seconds is left behind, and reported in the error.
//
// Close may be called again, but not from a handler or a task, which it waits for.
func (w *Worker) Close() error { return w.close() }

// takeSessions tells the gateway whether to offer sessions, which it does from Run until the shutdown.
func (w *Worker) takeSessions() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if takes := w.accepting.Err() == nil; takes != w.takesSessions {
		w.takesSessions = takes
		w.reattach()
		if takes && w.lease != nil {
			w.renewSoon() // so that its slots are listed
		}
	}
}

func (w *Worker) shutDown() error {
	w.accepting.cancel(ErrShutdown)
	w.takeSessions()
	w.mu.Lock()
	for _, s := range w.claims {
		s.retire(ErrShutdown)
	}
	w.mu.Unlock()
	w.leave()
	sleep(w.connected, w.config.ShutdownGrace)
	w.working.cancel(ErrShutdown)
	sleep(w.connected, stopTimeout)
	w.alive.cancel(ErrShutdown)
	<-w.connected.Done()
	w.keeping.Wait()
	w.sendLastHeartbeat()

	err := w.runtimes.close()
	if n := w.abandoned.Load(); n > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the handlers and tasks ignored their cancellation and still run", n))
	}
	return err
}

// enter registers work that Close has to wait for, unless it is too late.
func (w *Worker) enter() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.active == 0 {
		return false
	}
	w.active++
	return true
}

func (w *Worker) leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.active--; w.active == 0 {
		w.connected.cancel(ErrShutdown)
	}
}

// guard runs the user's code so that neither its panic nor its refusal to return
// can take the worker with it. It stops waiting once abandoned is closed.
func (w *Worker) guard(log func() *slog.Logger, abandoned <-chan struct{}, run func() (string, error)) (string, error) {
	var answer string
	err := errors.New("the goroutine exited without returning")
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer func() {
			if value := recover(); value != nil {
				log().Error("recovered from a panic", "panic", value, "stack", string(debug.Stack()))
				err = &Error{Reason: "PANIC", Message: fmt.Sprint("panic: ", value)}
			}
		}()
		if answer, err = run(); err != nil {
			_ = err.Error() // A nil pointer in an error panics here, where it is recovered.
		}
	}()
	select {
	case <-returned:
		return answer, err
	case <-abandoned:
		return "", errAbandoned
	case <-w.alive.Done():
		w.abandoned.Add(1)
		return "", ErrShutdown
	}
}
