package batch

import (
	"context"
	"sync/atomic"
	"time"
)

// A caller usually makes several trips in a row. Those that one trip releases come back within microseconds
// of each other, and if the first did not wait for the rest, every trip would split them further.

// How long a cohort is waited for, in case one of its callers is held up by something else.
const cohortPatience = 5 * time.Millisecond

// A Cohort is callers that were released together, and have not all come back or left.
type Cohort struct {
	away     atomic.Int32
	complete chan struct{}
	deadline time.Time
}

// NewCohort returns a Cohort that expects so many callers.
func NewCohort(callers int) *Cohort {
	c := &Cohort{complete: make(chan struct{}), deadline: time.Now().Add(cohortPatience)}
	c.away.Store(int32(callers))
	return c
}

// Join returns the context for one of the cohort's callers, which must call Leave in the end.
func (c *Cohort) Join(ctx context.Context) context.Context {
	joined := new(caller)
	joined.cohort.Store(c)
	return context.WithValue(ctx, callerKey{}, joined)
}

func (c *Cohort) arrive() {
	if c != nil && c.away.Add(-1) == 0 {
		close(c.complete)
	}
}

func (c *Cohort) await() {
	if c != nil && c.away.Load() > 0 {
		select {
		case <-c.complete:
		case <-time.After(time.Until(c.deadline)):
		}
	}
}

type caller struct{ cohort atomic.Pointer[Cohort] }

type callerKey struct{}

func callerOf(ctx context.Context) *caller {
	c, _ := ctx.Value(callerKey{}).(*caller)
	return c
}

// takeCohort returns the cohort that still expects the caller, or nil.
func (c *caller) takeCohort() *Cohort {
	if c == nil {
		return nil
	}
	return c.cohort.Swap(nil)
}

// WithCaller makes the trips under ctx one caller's until leave is called, unless they are already.
func WithCaller(ctx context.Context) (_ context.Context, leave func()) {
	if callerOf(ctx) != nil {
		return ctx, func() {}
	}
	ctx = (*Cohort)(nil).Join(ctx)
	return ctx, func() { Leave(ctx) }
}

// Leave says that the caller has no trip to make for now, so that no other waits for it.
func Leave(ctx context.Context) { callerOf(ctx).takeCohort().arrive() }

// formCohort comes before the callers of a batch are released.
func formCohort(callers []*caller) {
	if len(callers) < 2 {
		return
	}
	next := NewCohort(len(callers))
	for _, c := range callers {
		c.cohort.Swap(next).arrive() // A caller has an earlier cohort only if it makes trips side by side.
	}
}
