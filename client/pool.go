package client

import (
	"container/list"
	"context"
	"sync/atomic"
	"time"
)

const (
	// How long a session with input waits for a slot before it is given up. A slot
	// that frees this soon is cheaper than another worker loading the transcript.
	slotTimeout = 100 * time.Millisecond
	maxOffers   = 64
)

// A pool holds the sessions of Worker.Run. Each is idle or has a slot, so a pool with more sessions than slots has an idle one.
type pool struct {
	slots        chan struct{} // Those who wait get one in order, so neither new sessions nor held ones starve.
	offers       chan struct{} // Each is a ClaimNext that is worth making.
	reportedFull atomic.Bool   // by the last heartbeat

	// Worker.mu guards these.
	poolSize int
	idle     list.List // of *LiveSession, the longest idle first
}

func (p *pool) offer(sessions int) {
	for range min(sessions, maxOffers) {
		trySend(p.offers)
	}
}

func (p *pool) offerOnce() { p.offer(1 - len(p.offers)) }

// unusedSlots includes those of the claims that are under way, such as the one that waits for a lease. Worker.mu is held.
func (p *pool) unusedSlots() int { return cap(p.slots) - (p.poolSize - p.idle.Len()) }

// awaitOffer takes an offer and a slot, unless ctx ends first.
func (w *Worker) awaitOffer(ctx context.Context) bool {
	select {
	case <-w.offers:
	case <-ctx.Done():
		return false
	}
	if len(w.slots) == cap(w.slots) && !w.reportedFull.Load() {
		w.renewSoon() // so that the gateway asks another worker
	}
	select {
	case w.slots <- struct{}{}:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// clearIdle takes a session off the idle list, if it is on it. Worker.mu is held.
func (p *pool) clearIdle(s *LiveSession) {
	if s.idle != nil {
		p.idle.Remove(s.idle)
		s.idle = nil
	}
}

// takeSlot gets an idle session a slot, or else gives it up.
func (w *Worker) takeSlot(s *LiveSession) bool {
	select {
	case w.slots <- struct{}{}:
	case <-time.After(slotTimeout):
		s.giveUp()
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clearIdle(s)
	s.inputWaiting = false
	return true
}

// returnSlot makes a session idle, and reports whether it has input waiting.
func (w *Worker) returnSlot(s *LiveSession) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if <-w.slots; s.retired != nil {
		return false
	}
	s.idle = w.idle.PushBack(s)
	return s.inputWaiting
}

func trySend(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
