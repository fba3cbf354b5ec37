// Package batch lets concurrent callers share one trip to a database. An item
// that finds the way clear waits only for its caller's cohort, so batching adds
// no delay when idle. Those that arrive during a trip make up the next.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"
)

// The time that a batch is given for an item that has no deadline.
const defaultTimeout = time.Minute

// Limits say when a Group runs batches side by side.
type Limits struct {
	// Items is the most in one batch. A full batch does not wait for the running ones.
	Items int
	// Patience is how long the others wait for them, so that one slow batch stalls nobody else.
	Patience time.Duration
	// Lanes is the most batches that run at once.
	Lanes int
}

// ForPool returns the limits for a database server that is reached through that many connections.
func ForPool(connections int) Limits {
	return Limits{Items: 64, Patience: 10 * time.Millisecond, Lanes: max(connections/2, 1)}
}

// A Group gathers items into batches.
type Group[T any] struct {
	limits Limits
	run    func(context.Context, []T)

	mu        sync.Mutex
	queue     []*waiter[T]
	running   int
	impatient *time.Timer
}

type waiter[T any] struct {
	item     T
	deadline time.Time
	caller   *caller
	// cohort is the one that the caller has come back from.
	cohort *Cohort
	done   chan struct{}
}

func newWaiter[T any](ctx context.Context, item T) *waiter[T] {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(defaultTimeout)
	}
	c := callerOf(ctx)
	return &waiter[T]{item: item, deadline: deadline, caller: c, cohort: c.takeCohort(), done: make(chan struct{})}
}

// NewGroup returns a Group that passes each batch to run, which notes each item's outcome in the item.
func NewGroup[T any](limits Limits, run func(context.Context, []T)) *Group[T] {
	g := &Group[T]{limits: limits, run: run}
	g.impatient = time.AfterFunc(limits.Patience, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.openLane()
	})
	return g
}

// Do returns once the item has been run. It fails only if ctx ends first, and then the item is never run.
func (g *Group[T]) Do(ctx context.Context, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := newWaiter(ctx, item)
	g.mu.Lock()
	w.cohort.arrive() // Under the lock, so whoever waits for the cohort finds this item queued.
	if g.running == 0 {
		g.running++
		g.mu.Unlock()
		g.lead(ctx, w)
		return nil
	}
	switch g.queue = append(g.queue, w); {
	case len(g.queue) >= g.limits.Items:
		g.openLane()
	case len(g.queue) == 1:
		g.impatient.Reset(g.limits.Patience)
	}
	g.mu.Unlock()

	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
	}
	if g.withdraw(w) {
		return ctx.Err()
	}
	<-w.done // The batch may still write to the item.
	return nil
}

// lead runs the item that found the way clear, with any that are just behind it.
func (g *Group[T]) lead(ctx context.Context, first *waiter[T]) {
	defer g.passOn()
	first.cohort.await()
	if followers := g.gather(g.limits.Items - 1); len(followers) > 0 {
		// Not on this goroutine, whose caller might recover from a panic and leave the others waiting.
		go g.runTogether(append([]*waiter[T]{first}, followers...))
		<-first.done
	} else {
		g.run(ctx, []T{first.item})
	}
}

// gather waits for the cohorts of the items that are queued, and then takes a batch.
func (g *Group[T]) gather(most int) []*waiter[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queue) > 0 && len(g.queue) < most {
		queued := slices.Clone(g.queue)
		g.mu.Unlock()
		for _, w := range queued {
			w.cohort.await()
		}
		g.mu.Lock()
	}
	return g.take(most)
}

func (g *Group[T]) withdraw(w *waiter[T]) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.queue, w)
	if i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
	}
	return i >= 0
}

// openLane starts a batch beside the running ones, if it may. g.mu is held.
func (g *Group[T]) openLane() {
	if len(g.queue) > 0 && g.running < g.limits.Lanes {
		g.running++
		go g.drain(g.take(g.limits.Items))
	}
}

// passOn frees a caller that has run its own item from running those that came meanwhile.
func (g *Group[T]) passOn() {
	if !g.closeLane() {
		go g.drain(nil)
	}
}

// closeLane fails if anything is queued. So while anything is, some lane is running.
func (g *Group[T]) closeLane() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queue) > 0 {
		return false
	}
	g.running--
	return true
}

func (g *Group[T]) take(most int) []*waiter[T] {
	n := min(len(g.queue), most)
	batch := g.queue[:n:n]
	if g.queue = g.queue[n:]; len(g.queue) > 0 {
		g.impatient.Reset(g.limits.Patience)
	} else {
		g.queue = nil
		g.impatient.Stop()
	}
	return batch
}

func (g *Group[T]) drain(batch []*waiter[T]) {
	for g.runTogether(batch); !g.closeLane(); {
		g.runTogether(g.gather(g.limits.Items))
	}
}

func (g *Group[T]) runTogether(batch []*waiter[T]) {
	if len(batch) == 0 {
		return
	}
	// The latest deadline, so that one hasty caller cannot fail the others.
	items, callers, deadline := make([]T, len(batch)), make([]*caller, 0, len(batch)), time.Time{}
	for i, w := range batch {
		if items[i] = w.item; w.deadline.After(deadline) {
			deadline = w.deadline
		}
		if w.caller != nil {
			callers = append(callers, w.caller)
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	g.run(ctx, items)
	formCohort(callers)
	for _, w := range batch {
		close(w.done)
	}
}
