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
	slotPatience = 100 * time.Millisecond
	maxOffers    = 64
)

// A pool holds the bounds of Worker.Run: a turn needs a slot, and a session a seat.
type pool struct {
	// Those who wait for a slot get one in order, so neither new sessions nor held ones starve.
	slots chan struct{}
	// Each offer is a ClaimNext that is worth making.
	offers       chan struct{}
	reportedFull atomic.Bool // by the last heartbeat

	// Worker.mu guards these.
	seats int
	idle  list.List // of the *LiveSession that have a seat and no slot, the longest idle first
}

func (p *pool) offer(sessions int) {
	for range min(sessions, maxOffers) {
		select {
		case p.offers <- struct{}{}:
		default:
		}
	}
}

func (p *pool) offerOnce() { p.offer(1 - len(p.offers)) }

// awaitOffer takes an offer and a slot, unless ctx ends first.
func (w *Worker) awaitOffer(ctx context.Context) bool {
	select {
	case <-w.offers:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return false
	}
	if len(w.slots) == cap(w.slots) && !w.reportedFull.Load() {
		w.renewSoon() // so that the gateway asks another worker
	}
	select {
	case w.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *pool) freeSlot() { <-p.slots }

// seat counts a session for which a slot has been taken, and evicts the longest idle one if there is no room.
// There is always one: every session that is not idle has a slot, and there are no more slots than seats. w.mu is held.
func (w *Worker) seat() {
	if w.seats++; w.seats > w.config.MaxLiveSessions {
		w.idle.Front().Value.(*LiveSession).retire(errReleased)
	}
}

// needsSeat reports whether the next session to fall idle would be evicted. w.mu is held.
func (w *Worker) needsSeat() bool {
	return len(w.offers) > 0 && w.seats == w.config.MaxLiveSessions && w.idle.Len() == 0
}

// unseat is for a session that takes no more turns. w.mu is held.
func (p *pool) unseat(s *LiveSession) {
	if p.seats--; s.idle != nil {
		p.idle.Remove(s.idle)
	}
}

// rest marks a session idle and frees its slot, in the order that seat relies on. It reports whether input is waiting.
func (w *Worker) rest(s *LiveSession) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.retired == nil {
		s.idle = w.idle.PushBack(s)
	}
	w.freeSlot()
	s.serving = s.inputWaiting && s.retired == nil
	return s.serving
}

// wake gets an idle session a slot. If there is none, the session is given up.
func (w *Worker) wake(s *LiveSession) bool {
	select {
	case w.slots <- struct{}{}:
	case <-time.After(slotPatience):
		s.giveUp()
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.retired != nil {
		w.freeSlot()
		return false
	}
	w.idle.Remove(s.idle)
	s.inputWaiting = false
	return true
}
