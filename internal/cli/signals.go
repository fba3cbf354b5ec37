package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
)

// A stopSignal is the cause of the end of a command's context.
type stopSignal syscall.Signal

const (
	ctrlC     = stopSignal(syscall.SIGINT)
	terminate = stopSignal(syscall.SIGTERM)
)

func (s stopSignal) Error() string { return syscall.Signal(s).String() }
func (s stopSignal) exitCode() int { return 128 + int(s) }

// watchSignals ends ctx at the first SIGINT or SIGTERM, and delivers the second.
func watchSignals() (ctx context.Context, second <-chan stopSignal) {
	received := make(chan os.Signal, 2)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	next := func() stopSignal {
		if <-received == os.Interrupt {
			return ctrlC
		}
		return terminate
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	again := make(chan stopSignal, 1)
	go func() {
		cancel(next())
		again <- next()
	}()
	return ctx, again
}

// stoppedBy returns the signal, if err says no more than that one cut the command short.
func stoppedBy(ctx context.Context, err error) (stopSignal, bool) {
	signal, signalled := errors.AsType[stopSignal](context.Cause(ctx))
	return signal, signalled && (errors.Is(err, context.Canceled) || errors.Is(err, signal))
}

// exitHooks run before the process exits, even if a second signal abandons the command.
type exitHooks struct {
	mu    sync.Mutex
	hooks []func()
}

func (e *exitHooks) add(hook func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hooks = append(e.hooks, hook)
}

func (e *exitHooks) run() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, hook := range slices.Backward(e.hooks) {
		hook()
	}
}
