// Package bells passes wake-up calls to the watchers of every replica. A bell
// may be lost, but then its watchers are told to look again.
package bells

import (
	"sync"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

// A Hub serves the watchers of one process. The zero value is ready to use.
type Hub struct {
	// outbox holds bells for other replicas. It is set before the first Ring.
	outbox *Queue

	mu       sync.RWMutex
	watchers map[*Queue]struct{}
}

// Ring passes bells on without waiting for anyone.
func (h *Hub) Ring(bells []*signalv1.Bell) {
	if len(bells) == 0 {
		return
	}
	h.deliver(bells, false)
	if h.outbox != nil {
		h.outbox.put(bells, false)
	}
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
	if h.watchers == nil {
		h.watchers = map[*Queue]struct{}{}
	}
	h.watchers[queue] = struct{}{}
	return queue, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.watchers, queue)
	}
}
