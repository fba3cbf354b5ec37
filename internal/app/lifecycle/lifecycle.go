// Package lifecycle ties background loops and the drain signal to an fx application.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/grafana/dskit/services"
	"go.uber.org/fx"
	"golang.org/x/time/rate"
)

// Loops runs a process's servers and sweepers. They start in the order in which
// they were added, and stop in reverse. One that fails stops the process.
type Loops struct {
	lifecycle fx.Lifecycle
	shutdown  fx.Shutdowner
	log       *slog.Logger
	draining  chan struct{}
	drainOnce sync.Once
}

// New is the fx constructor of Loops.
func New(lifecycle fx.Lifecycle, shutdown fx.Shutdowner, log *slog.Logger) *Loops {
	return &Loops{lifecycle: lifecycle, shutdown: shutdown, log: log, draining: make(chan struct{})}
}

// Add registers a service, before the application starts.
func (l *Loops) Add(name string, service services.Service) {
	service.AddListener(services.NewListener(nil, nil, nil, nil, func(from services.State, _ error) {
		if from == services.Running {
			_ = l.shutdown.Shutdown(fx.ExitCode(1)) // It fails only if a shutdown is under way.
		}
	}))
	explain := func(err error) error {
		if cause := service.FailureCase(); cause != nil {
			err = cause
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	l.lifecycle.Append(fx.Hook{
		OnStart: func(ctx context.Context) error {
			// A service lives as long as the context it is started with, and fx ends this one after start-up.
			if err := service.StartAsync(context.WithoutCancel(ctx)); err != nil {
				return explain(err)
			}
			return explain(service.AwaitRunning(ctx))
		},
		OnStop: func(ctx context.Context) error { return explain(services.StopAndAwaitTerminated(ctx, service)) },
	})
}

// Run registers a loop that returns when its context ends.
func (l *Loops) Run(name string, loop func(context.Context)) {
	l.Add(name, services.NewBasicService(nil, func(ctx context.Context) error {
		loop(ctx)
		return nil
	}, nil))
}

// Every registers a periodic job. The next pass makes up for one that fails. Failures are logged, at most every ten seconds.
func (l *Loops) Every(name string, interval time.Duration, pass func(context.Context) error) {
	failures := rate.Sometimes{Interval: 10 * time.Second}
	l.Add(name, services.NewTimerService(interval, nil, func(ctx context.Context) error {
		if err := pass(ctx); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			failures.Do(func() { l.log.WarnContext(ctx, "background job failed", "job", name, "error", err) })
		}
		return nil
	}, nil))
}

// Drain tells parked calls and streams to return, so that clients move on.
func (l *Loops) Drain() { l.drainOnce.Do(func() { close(l.draining) }) }

// Draining is closed by Drain.
func (l *Loops) Draining() <-chan struct{} { return l.draining }
