package idempotency

import (
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A seqSet is one list of a Queue: the bounds of its ranges. Each range has its first bound, and not its second.
type seqSet []int64

func (s seqSet) has(seq int64) bool {
	boundsUpTo, _ := slices.BinarySearch(s, seq+1)
	return boundsUpTo%2 == 1
}

// with returns the set with or without seq. It may change s.
func (s seqSet) with(seq int64, present bool) seqSet {
	if s.has(seq) == present {
		return s
	}
	// The set now changes at each side of seq where it did not, and no longer where it did.
	for _, bound := range [...]int64{seq, seq + 1} {
		if i, found := slices.BinarySearch(s, bound); found {
			s = slices.Delete(s, i, i+1)
		} else {
			s = slices.Insert(s, i, bound)
		}
	}
	return s
}

func (s seqSet) size() (size int64) {
	for i := 1; i < len(s); i += 2 {
		size += s[i] - s[i-1]
	}
	return size
}

// all yields the seqs in order.
func (s seqSet) all(yield func(int64) bool) {
	for i := 1; i < len(s); i += 2 {
		for seq := s[i-1]; seq < s[i]; seq++ {
			if !yield(seq) {
				return
			}
		}
	}
}

// enqueue gives an entry its place by priority and seq, which is the same each time it is queued.
func (l *ledger) enqueue(entry *idempotencyv1.Entry) {
	l.head.Queued++
	l.setQueued(entry.GetSeq(), entry.GetTurn().GetPriority(), true)
}

// dequeue takes a turn whose state is QUEUED out of whatever the head lists it in.
func (l *ledger) dequeue(entry *idempotencyv1.Entry) {
	if l.isScheduled(entry) {
		l.head.Scheduled = slices.DeleteFunc(l.head.Scheduled, func(s *idempotencyv1.Scheduled) bool { return s.GetSeq() == entry.GetSeq() })
		return
	}
	if l.head.GetChain().GetTurnId() == entry.GetTurn().GetTurnId() {
		l.head.Chain = nil
	}
	l.head.Steering = seqSet(l.head.GetSteering()).with(entry.GetSeq(), false)
	if l.head.Queued--; l.head.GetQueued() == 0 {
		l.head.Queue = nil
		return
	}
	l.setQueued(entry.GetSeq(), entry.GetTurn().GetPriority(), false)
}

func (l *ledger) setQueued(seq int64, priority sessionv1.Priority, queued bool) {
	if l.head.GetQueue() == nil {
		l.head.Queue = new(idempotencyv1.Queue)
	}
	list := &l.head.Queue.Next
	switch priority {
	case sessionv1.Priority_PRIORITY_NOW:
		list = &l.head.Queue.Now
	case sessionv1.Priority_PRIORITY_LATER:
		list = &l.head.Queue.Later
	default:
	}
	*list = seqSet(*list).with(seq, queued)
}

// firstQueued returns the seq of the turn that Start would run. It is 0 if none could start, or if the queue is incomplete.
func (l *ledger) firstQueued() (seq int64) {
	queue, size := l.head.GetQueue(), int64(0)
	for _, set := range [...]seqSet{queue.GetNow(), queue.GetNext(), queue.GetLater()} {
		if size += set.size(); seq == 0 && len(set) > 0 {
			seq = set[0]
		}
	}
	if !l.runnable() || size != int64(l.head.GetQueued()) {
		return 0
	}
	if chain := l.head.GetChain(); chain != nil {
		return l.seqOf(chain.GetTurnId())
	}
	return seq
}

// rebuildQueue fills the head's queue from the entries. If one of them changes meanwhile, the save conflicts.
func (h *handler) rebuildQueue(ctx context.Context, sessionKey string) error {
	_, err := h.update(ctx, sessionKey, selection{}, func(l *ledger) error {
		// A closed or importing ledger may have entries that its head has forgotten.
		if l.closed() || l.importing() {
			return nil
		}
		l.head.Queued, l.head.Queue = 0, nil
		for _, entry := range l.findQueued() {
			l.enqueue(entry)
		}
		return nil
	})
	return err
}
