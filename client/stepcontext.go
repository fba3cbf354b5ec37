package client

import (
	"context"
	"errors"
	"sync/atomic"
)

type stepContextKey struct{}

// A stepContext is what a step's function runs under.
type stepContext struct {
	context.Context
	turn  *RunningTurn
	name  string
	close func()

	outer    *stepContext // nil unless the step is nested
	cutShort atomic.Bool  // it has returned with no outcome
}

// newStepContext returns a context that ends with the turn, and with parent. But once the turn is suspending, only
// parent's deadline counts: an errgroup that is cancelled by ErrSuspended must not leave its other steps in doubt.
func (t *RunningTurn) newStepContext(parent context.Context, name string) *stepContext {
	if parent == t.handling {
		return &stepContext{Context: parent, turn: t, name: name, close: func() {}}
	}
	ctx, stopTimer := context.WithoutCancel(parent), func() {}
	if deadline, ok := parent.Deadline(); ok {
		ctx, stopTimer = context.WithDeadline(ctx, deadline)
	}
	running := newScopeUntil(ctx, t.handling)
	stop := context.AfterFunc(parent, func() {
		if !errors.Is(parent.Err(), context.DeadlineExceeded) && !t.journal.isSuspending() {
			running.cancel(context.Cause(parent))
		}
	})
	return &stepContext{Context: running, turn: t, name: name, close: func() {
		stop()
		running.cancel(nil)
		stopTimer()
	}}
}

func (c *stepContext) Value(key any) any {
	if key == (stepContextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// stepOf returns the innermost step that ctx is in, or nil.
func stepOf(ctx context.Context) *stepContext {
	step, _ := ctx.Value(stepContextKey{}).(*stepContext)
	return step
}

// belongsTo is false for the step of another turn, as when a step runs a turn of another session.
func (c *stepContext) belongsTo(t *RunningTurn) bool { return c != nil && c.turn == t }

// wasCutShort reports whether this step, or one around it, has returned with no outcome.
func (c *stepContext) wasCutShort() bool {
	return c != nil && (c.cutShort.Load() || c.outer.wasCutShort())
}
