package bells

import (
	"sync"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

// QueueLimit also keeps one Watch message below 4 MiB, with the longest keys.
const QueueLimit = 3900

type bellID struct {
	kind      signalv1.BellKind
	key       string
	origin    uint64
	workerKey string
	claimID   int64
}

// A Queue holds bells for one consumer, and never makes a producer wait. It keeps
// one of each bell. When it is full it drops the rest, and reports them as missed.
type Queue struct {
	ready chan struct{}

	mu     sync.Mutex
	order  []bellID
	queued map[bellID]bool
	missed bool
}

func newQueue() *Queue { return &Queue{ready: make(chan struct{}, 1), queued: map[bellID]bool{}} }

func (q *Queue) put(bells []*signalv1.Bell, missed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.missed = q.missed || missed
	for _, bell := range bells {
		id := bellID{bell.GetKind(), bell.GetKey(), bell.GetOrigin(), bell.GetWorkerKey(), bell.GetClaimId()}
		switch {
		case q.queued[id]:
		case len(q.order) == QueueLimit:
			q.missed = true
		default:
			q.queued[id], q.order = true, append(q.order, id)
		}
	}
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Ready receives when there may be something to take.
func (q *Queue) Ready() <-chan struct{} { return q.ready }

// Take empties the queue. It returns nil if it was empty.
func (q *Queue) Take() *signalv1.WatchResponse {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.order) == 0 && !q.missed {
		return nil
	}
	batch := &signalv1.WatchResponse{Missed: q.missed, Bells: make([]*signalv1.Bell, len(q.order))}
	for i, id := range q.order {
		batch.Bells[i] = &signalv1.Bell{Kind: id.kind, Key: id.key, Origin: id.origin, WorkerKey: id.workerKey, ClaimId: id.claimID}
		delete(q.queued, id)
	}
	q.order, q.missed = q.order[:0], false
	return batch
}
