// Package wake tells a gateway's waiting calls and streams of changes. A bell only
// saves time: it may be lost or repeated, and polls that all waiters share make up for that.
package wake

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

const longestDelay = 50 * time.Millisecond

// A Subscriber hears every bell.
type Subscriber interface {
	// Hear must not block.
	Hear([]*signalv1.Bell)
	// Missed says that bells may have been lost. It may take its time.
	Missed(context.Context)
}

// Config is what a Hub needs.
type Config struct {
	Signals      signalv1.SignalServiceClient
	Ledger       idempotencyv1.LedgerServiceClient
	PollInterval time.Duration
	// Draining ends every wait.
	Draining <-chan struct{}
	// Sleep is called before a call waits, and resume after. If resume fails, the caller may be told nothing more.
	Sleep       func(context.Context) (resume func() error)
	Subscribers []Subscriber
	Log         *slog.Logger
}

// A Hub knows who waits for what in this gateway.
type Hub struct {
	config Config
	origin uint64
	outbox outbox
	missed chan struct{}

	mu        sync.Mutex
	listeners map[string]map[*Listener]struct{}
	// delayed has the bells of RingSoon, and delay rings them if no other bell does.
	delayed []*signalv1.Bell
	delay   *time.Timer
}

// NewHub returns a Hub. Until Send, Receive and Poll run, it reaches no other gateway.
func NewHub(config Config) *Hub {
	return &Hub{
		config: config, origin: rand.Uint64(), outbox: outbox{ready: make(chan struct{}, 1), bells: map[bell]struct{}{}},
		missed: make(chan struct{}, 1), listeners: map[string]map[*Listener]struct{}{},
	}
}

// A Listener hears the bells of some kinds for one session.
type Listener struct {
	hub   *Hub
	key   string
	kinds []bellkind.Kind
	rung  chan struct{}
}

// Listen must come before the first read of the state, or a bell could fall between the two.
func (h *Hub) Listen(key string, kinds ...bellkind.Kind) *Listener {
	l := &Listener{hub: h, key: key, kinds: kinds, rung: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	addTo(h.listeners, key, l)
	return l
}

// Rung yields once if any bell has rung since it last did.
func (l *Listener) Rung() <-chan struct{} { return l.rung }

func (l *Listener) hears(kind bellkind.Kind) bool { return slices.Contains(l.kinds, kind) }

// Close stops listening.
func (l *Listener) Close() {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	removeFrom(l.hub.listeners, l.key, l)
}

// Ring wakes this gateway's waiters now, and the other gateways' soon. It never blocks.
func (h *Hub) Ring(bells ...*signalv1.Bell) {
	h.mu.Lock()
	if len(h.delayed) > 0 {
		bells, h.delayed = append(h.delayed, bells...), nil
		h.delay.Stop()
	}
	h.mu.Unlock()
	h.deliver(bells)
	h.outbox.put(bells)
}

// RingSoon rings a bell with the next, or after longestDelay.
func (h *Hub) RingSoon(bell *signalv1.Bell) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.delayed = append(h.delayed, bell); len(h.delayed) == 1 {
		h.delay = time.AfterFunc(longestDelay, func() { h.Ring() })
	}
}

func (h *Hub) deliver(bells []*signalv1.Bell) {
	for _, subscriber := range h.config.Subscribers {
		subscriber.Hear(bells)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, b := range bells {
		for l := range h.listeners[b.GetKey()] {
			if l.hears(b.GetKind()) {
				nudge(l.rung)
			}
		}
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func addTo[T comparable](sets map[string]map[T]struct{}, key string, member T) {
	if sets[key] == nil {
		sets[key] = map[T]struct{}{}
	}
	sets[key][member] = struct{}{}
}

func removeFrom[T comparable](sets map[string]map[T]struct{}, key string, member T) {
	if delete(sets[key], member); len(sets[key]) == 0 {
		delete(sets, key)
	}
}
