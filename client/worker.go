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
)

// How long cancelled turns and tasks have to return before the worker leaves them behind.
const stopTimeout = 5 * time.Second

// A Worker runs one agent's turns: those that callers submit, in [Worker.Run],
// and those that its own process begins, through [Worker.Open]. It owns the
// agent's runtimes and background tasks. It is safe for concurrent use.
type Worker struct {
	client   *Client
	config   WorkerConfig
	log      *slog.Logger
	pool     *pool
	runtimes runtimes

	// The stages of a shutdown. Each context ends before the next, with ErrShutdown.
	accepting stage // sessions are claimed and turns started
	working   stage // turns and tasks may run
	alive     stage // they are waited for, and commits are retried

	mu      sync.Mutex
	active  int           // sessions, tasks and claims under way, plus one until Close
	drained chan struct{} // closed when active reaches 0, where it then stays

	abandoned atomic.Int64
	close     func() error
}

// NewWorker returns a worker that has claimed nothing yet. End it with
// [Worker.Close], or by cancelling the context of [Worker.Run].
func (c *Client) NewWorker(config WorkerConfig) (*Worker, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	w := &Worker{
		client:  c,
		config:  config,
		log:     config.Logger.With("agent", config.Agent),
		pool:    newPool(config.Concurrency, config.MaxLiveSessions),
		active:  1,
		drained: make(chan struct{}),
	}
	w.alive = newStage(withLogger(context.Background(), w.log))
	w.working = newStage(w.alive.ctx)
	w.accepting = newStage(w.working.ctx)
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
	err := w.claimSessions(context.WithoutCancel(ctx), handler)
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

func (w *Worker) shutDown() error {
	w.accepting.end(ErrShutdown)
	w.leave()
	w.awaitDrained(w.config.ShutdownGrace)
	w.working.end(ErrShutdown)
	w.awaitDrained(stopTimeout)
	w.alive.end(ErrShutdown)
	<-w.drained

	err := w.runtimes.close()
	if n := w.abandoned.Load(); n > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the handlers and tasks ignored their cancellation and still run", n))
	}
	return err
}

func (w *Worker) awaitDrained(limit time.Duration) {
	select {
	case <-w.drained:
	case <-time.After(limit):
	}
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
		close(w.drained)
	}
}

// guard runs the user's code so that neither its panic nor its refusal to return
// can take the worker with it.
func (w *Worker) guard(log *slog.Logger, run func() (string, error)) (string, error) {
	var answer string
	err := errors.New("the goroutine exited without returning")
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer func() {
			if value := recover(); value != nil {
				log.Error("recovered from a panic", "panic", value, "stack", string(debug.Stack()))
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
	case <-w.alive.ctx.Done():
		w.abandoned.Add(1)
		return "", ErrShutdown
	}
}
