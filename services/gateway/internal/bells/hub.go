// Package bells wakes a gateway's parked calls. A bell only saves time: it
// carries no data, may be lost or repeated, and every waiter also polls.
package bells

import (
	"math/rand/v2"
	"slices"
	"sync"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// Kind says what a bell is about.
type Kind = signalv1.BellKind

// The kinds of bell.
const (
	Enqueued  = signalv1.BellKind_BELL_KIND_MESSAGE_ENQUEUED
	Event     = signalv1.BellKind_BELL_KIND_EVENT
	Result    = signalv1.BellKind_BELL_KIND_TURN_RESULT
	Interrupt = signalv1.BellKind_BELL_KIND_INTERRUPT
	Yield     = signalv1.BellKind_BELL_KIND_YIELD
	Evict     = signalv1.BellKind_BELL_KIND_EVICT
	Released  = signalv1.BellKind_BELL_KIND_RELEASED
	WorkReady = signalv1.BellKind_BELL_KIND_WORK_READY
	// LedgerChanged is what the shared poll tells this gateway's listeners. It is never sent.
	LedgerChanged Kind = -1
)

// While the signal service is slow or down, bells past this many are dropped.
const maxUnsent = 10_000

type bell struct {
	kind Kind
	key  string
}

// A Hub knows who waits for what in this gateway.
type Hub struct {
	origin    uint64
	hasUnsent chan struct{}

	mu        sync.Mutex
	listeners map[string]map[*Listener]struct{}
	unsent    map[bell]struct{}
}

// NewHub returns a Hub. Until Send and Receive run, it reaches no other gateway.
func NewHub() *Hub {
	return &Hub{
		origin:    rand.Uint64(),
		hasUnsent: make(chan struct{}, 1),
		listeners: map[string]map[*Listener]struct{}{},
		unsent:    map[bell]struct{}{},
	}
}

// A Listener hears the bells of some kinds for one key.
type Listener struct {
	hub   *Hub
	key   string
	kinds []Kind
	rung  chan struct{}
	ended *sessionv1.Turn
}

// Listen must come before the first look at the state, or a bell could fall between the two.
func (h *Hub) Listen(key string, kinds ...Kind) *Listener {
	l := &Listener{hub: h, key: key, kinds: kinds, rung: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[key] == nil {
		h.listeners[key] = map[*Listener]struct{}{}
	}
	h.listeners[key][l] = struct{}{}
	return l
}

// Rung yields once if any bell has rung since it last did.
func (l *Listener) Rung() <-chan struct{} { return l.rung }

// Close stops listening.
func (l *Listener) Close() {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	delete(l.hub.listeners[l.key], l)
	if len(l.hub.listeners[l.key]) == 0 {
		delete(l.hub.listeners, l.key)
	}
}

// Ring wakes this gateway's listeners now, and the other gateways' soon. It never blocks.
func (h *Hub) Ring(kind Kind, key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wake(kind, key)
	if len(h.unsent) < maxUnsent {
		h.unsent[bell{kind, key}] = struct{}{}
		nudge(h.hasUnsent)
	}
}

// RingResult rings Result. If the turn that has ended is at hand, this gateway's listeners are spared a read.
func (h *Hub) RingResult(key string, ended *sessionv1.Turn) {
	h.mu.Lock()
	for l := range h.listeners[key] {
		if slices.Contains(l.kinds, Result) {
			l.ended = ended
		}
	}
	h.mu.Unlock()
	h.Ring(Result, key)
}

// Ended returns the turn of the latest RingResult, if any, and only once, since it may be large. It is shared, and must not be changed.
func (l *Listener) Ended() (ended *sessionv1.Turn) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	ended, l.ended = l.ended, nil
	return ended
}

// KeysAwaiting returns the keys that have a listener for the kind.
func (h *Hub) KeysAwaiting(kind Kind) (keys []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, listeners := range h.listeners {
		for l := range listeners {
			if slices.Contains(l.kinds, kind) {
				keys = append(keys, key)
				break
			}
		}
	}
	return keys
}

// Wake is Ring for this gateway alone.
func (h *Hub) Wake(kind Kind, key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wake(kind, key)
}

func (h *Hub) wake(kind Kind, key string) {
	for l := range h.listeners[key] {
		if slices.Contains(l.kinds, kind) {
			nudge(l.rung)
		}
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
