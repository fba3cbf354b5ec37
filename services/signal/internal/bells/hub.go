// Package bells passes wake-up calls to the watchers of every replica. A bell
// may be lost, but then its watchers are told to look again.
package bells

import (
	"sync"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

// A Hub serves the watchers of one process.
type Hub struct {
	// outbox holds bells for other replicas.
	outbox *Queue

	mu       sync.RWMutex
	watchers map[*Queue]struct{}
}

// NewHub returns a Hub. Until a link sends its outbox, it reaches no other replica.
func NewHub() *Hub { return &Hub{outbox: newQueue(), watchers: map[*Queue]struct{}{}} }

// Ring passes bells on without waiting for anyone.
func (h *Hub) Ring(bells []*signalv1.Bell) {
	if len(bells) == 0 {
		return
	}
	h.deliver(bells, false)
	h.outbox.put(bells, false)
}

func (h *Hub) deliver(bells []*signalv1.Bell, missed bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for watcher := range h.watchers {
		watcher.put(bells, missed)
	}
}

// Watch returns a queue that gets every bell until stop is called. It has missed the earlier ones.
func (h *Hub) Watch() (queue *Queue, stop func()) {
	queue = newQueue()
	queue.put(nil, true)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers[queue] = struct{}{}
	return queue, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.watchers, queue)
	}
}
