// Package batch lets concurrent callers share one trip to a database. An item
// that finds the way clear waits only for the goroutines that are ready to run, so
// batching adds no delay when idle. Those that arrive during a trip make up the next.
package batch

import (
	"context"
	"runtime"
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
	done     chan struct{}
}

func newWaiter[T any](ctx context.Context, item T) *waiter[T] {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(defaultTimeout)
	}
	return &waiter[T]{item: item, deadline: deadline, done: make(chan struct{})}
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
	g.mu.Lock()
	if g.running == 0 {
		g.running++
		g.mu.Unlock()
		g.lead(ctx, item)
		return nil
	}
	w := newWaiter(ctx, item)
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
func (g *Group[T]) lead(ctx context.Context, item T) {
	g.mu.Lock()
	g.gather()
	followers := g.take(g.limits.Items - 1)
	g.mu.Unlock()
	if len(followers) == 0 {
		defer g.passOn()
		g.run(ctx, []T{item})
		return
	}
	w := newWaiter(ctx, item)
	go g.drain(append([]*waiter[T]{w}, followers...))
	<-w.done
}

// gather yields to other goroutines for as long as that makes the queue grow. g.mu is held, but not meanwhile.
func (g *Group[T]) gather() {
	for before := -1; before < len(g.queue) && len(g.queue) < g.limits.Items; {
		before = len(g.queue)
		g.mu.Unlock()
		runtime.Gosched()
		g.mu.Lock()
	}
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
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queue) == 0 {
		g.running--
	} else {
		go func() { g.drain(g.nextOrClose()) }()
	}
}

// nextOrClose gives a lane its next batch. So while anything is queued, some lane is running.
func (g *Group[T]) nextOrClose() []*waiter[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queue) > 0 {
		g.gather() // The callers that the last batch has woken may be about to come back.
	}
	if len(g.queue) == 0 {
		g.running--
		return nil
	}
	return g.take(g.limits.Items)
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
	for ; batch != nil; batch = g.nextOrClose() {
		g.runTogether(batch)
	}
}

func (g *Group[T]) runTogether(batch []*waiter[T]) {
	// The latest deadline, so that one hasty caller cannot fail the others.
	items, deadline := make([]T, len(batch)), time.Time{}
	for i, w := range batch {
		if items[i] = w.item; w.deadline.After(deadline) {
			deadline = w.deadline
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	g.run(ctx, items)
	for _, w := range batch {
		close(w.done)
	}
}
