// Package batch lets concurrent callers share one trip to a database. An item
// that finds the way clear goes at once and alone, so batching adds no wait
// when idle. Those that arrive during a trip make up the next.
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
		defer g.passOn()
		g.run(ctx, []T{item})
		return nil
	}
	w := &waiter[T]{item: item, done: make(chan struct{})}
	var bounded bool
	if w.deadline, bounded = ctx.Deadline(); !bounded {
		w.deadline = time.Now().Add(defaultTimeout)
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
		go g.drain(g.take())
	}
}

// passOn frees a caller that has run its own item from running those that came meanwhile.
func (g *Group[T]) passOn() {
	if next := g.nextOrClose(); next != nil {
		go g.drain(next)
	}
}

// nextOrClose gives a lane its next batch. So while anything is queued, some lane is running.
func (g *Group[T]) nextOrClose() []*waiter[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queue) == 0 {
		g.running--
		return nil
	}
	return g.take()
}

func (g *Group[T]) take() []*waiter[T] {
	n := min(len(g.queue), g.limits.Items)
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
		// The latest deadline, so that one hasty caller cannot fail the others.
		items, deadline := make([]T, len(batch)), time.Time{}
		for i, w := range batch {
			if items[i] = w.item; w.deadline.After(deadline) {
				deadline = w.deadline
			}
		}
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		g.run(ctx, items)
		cancel()
		for _, w := range batch {
			close(w.done)
		}
	}
}
