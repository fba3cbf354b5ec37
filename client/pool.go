package client

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// How long a session with input waits for a slot before it is given up. A slot
// that frees this soon is cheaper than another worker loading the transcript.
const slotPatience = 100 * time.Millisecond

// A pool enforces the bounds of Worker.Run: a turn needs a slot, and a session a seat.
type pool struct {
	slots    chan struct{} // its waiters are served in order
	maxSeats int

	mu    sync.Mutex
	seats int
	idle  list.List // of *seat, the longest idle first
}

type seat struct {
	evict   func()
	idle    *list.Element
	vacated bool
}

func newPool(slots, seats int) *pool {
	return &pool{slots: make(chan struct{}, slots), maxSeats: seats}
}

// awaitSlot takes a slot unless ctx ends first, and reports whether it had to wait.
func (p *pool) awaitSlot(ctx context.Context) (taken, waited bool) {
	select {
	case p.slots <- struct{}{}:
		return true, false
	default:
	}
	select {
	case p.slots <- struct{}{}:
		return true, true
	case <-ctx.Done():
		return false, true
	}
}

// trySlot takes a slot if one is free, or about to be.
func (p *pool) trySlot(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, slotPatience)
	defer cancel()
	taken, _ := p.awaitSlot(ctx)
	return taken
}

func (p *pool) freeSlot() { <-p.slots }

// crowded reports whether a session that gets input might find no slot.
func (p *pool) crowded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seats > cap(p.slots)
}

// admit seats a session for which a slot has been taken, evicting the longest
// idle one if there is no room. There is always one: every session that is not
// idle has a slot, and there are no more slots than seats.
func (p *pool) admit(evict func()) *seat {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seats == p.maxSeats {
		oldest := p.idle.Front().Value.(*seat)
		p.vacateLocked(oldest)
		oldest.evict()
	}
	p.seats++
	return &seat{evict: evict}
}

// rest marks a session idle and frees its slot, in the order that admit relies on.
func (p *pool) rest(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.idle = p.idle.PushBack(s)
	p.freeSlot()
}

// wake gets an idle session a slot, unless there is none or it has been evicted.
func (p *pool) wake(ctx context.Context, s *seat) bool {
	if !p.trySlot(ctx) {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.vacated {
		p.freeSlot()
		return false
	}
	p.idle.Remove(s.idle)
	return true
}

// vacate gives up an idle session's seat.
func (p *pool) vacate(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.vacateLocked(s)
}

func (p *pool) vacateLocked(s *seat) {
	if !s.vacated {
		s.vacated = true
		p.seats--
		p.idle.Remove(s.idle)
	}
}
