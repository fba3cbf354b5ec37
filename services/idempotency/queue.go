package idempotency

import (
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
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

// enqueue gives the entry its place by priority and seq, which is the same each time it is queued.
func (l *ledger) enqueue() {
	l.head.Queued++
	l.setQueued(l.entry, true)
}

func (l *ledger) dequeue() {
	if l.head.Queued--; l.head.GetQueued() == 0 {
		l.head.Queue = nil
		return
	}
	l.setQueued(l.entry, false)
}

func (l *ledger) setQueued(entry *idempotencyv1.Entry, queued bool) {
	if l.head.GetQueue() == nil {
		l.head.Queue = new(idempotencyv1.Queue)
	}
	list := &l.head.Queue.Next
	if priority := entry.GetTurn().GetPriority(); priority == sessionv1.Priority_PRIORITY_NOW {
		list = &l.head.Queue.Now
	} else if priority == sessionv1.Priority_PRIORITY_LATER {
		list = &l.head.Queue.Later
	}
	*list = seqSet(*list).with(entry.GetSeq(), queued)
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
		query := store.Query{State: int32(sessionv1.TurnState_TURN_STATE_QUEUED), Limit: 1000}
		for {
			page, more, err := h.page(ctx, sessionKey, query, l.head.GetLastSeq())
			if err != nil {
				return err
			}
			for _, stored := range page {
				if l.entry, err = decodeEntry(sessionKey, stored); err != nil {
					return err
				}
				l.enqueue()
				query.AfterSeq = stored.Seq
			}
			if !more {
				return nil
			}
		}
	})
	return err
}
