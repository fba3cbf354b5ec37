package stream

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/services/signal/internal/store"
)

// trimWorkers lets trims share a disk flush, and leaves most of the pool to requests.
const trimWorkers = 4

// walk visits h's events from a seq on, until visit returns false. Stored events come without bodies.
func (s *Streams) walk(ctx context.Context, h *head, from int64, visit func(store.Event) bool) error {
	storedEnd := h.End.Seq - int64(len(h.added))
	// Most walks end within a few events, so the batches start small.
	for batch := int64(16); from < storedEnd; batch = min(4*batch, pageEvents) {
		events, err := s.readRange(ctx, h, store.Range{From: from, Through: min(from+batch, storedEnd) - 1, MaxBytes: math.MaxInt64})
		if err != nil {
			return err
		}
		for _, event := range events {
			if !visit(event) {
				return nil
			}
		}
		from += int64(len(events))
	}
	for _, event := range h.added {
		if !visit(event) {
			break
		}
	}
	return nil
}

// fit drops the oldest events of a stream that is over its size limit, but never the newest.
// It frees an eighth of the limit, so that a full stream is not trimmed on every publish.
func (s *Streams) fit(ctx context.Context, h *head) error {
	if h.End.Offset-h.First.Offset <= s.limits.MaxBytes {
		return nil
	}
	target := s.limits.MaxBytes - s.limits.MaxBytes/8
	return s.walk(ctx, h, h.First.Seq, func(event store.Event) bool {
		h.First = startOf(event)
		return h.End.Offset-h.First.Offset > target
	})
}

// TrimDue drops the expired events of up to limit sessions, and returns how many sessions were due.
func (s *Streams) TrimDue(ctx context.Context, limit int) (int, error) {
	due, err := s.store.ListDue(ctx, s.limits.Retention, limit)
	if err != nil {
		return 0, err
	}
	// Replicas that sweep at the same time get the same list. In different orders, they share the work.
	rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	var workers errgroup.Group
	workers.SetLimit(trimWorkers)
	for _, key := range due {
		workers.Go(func() error { return s.trim(ctx, key) })
	}
	return len(due), workers.Wait()
}

// trim drops what was released a retention ago, and notes when the next events were.
func (s *Streams) trim(ctx context.Context, key string) error {
	// Events never change, so a retry goes on from where the walk had got to.
	// Otherwise a busy publisher on another replica would win every time.
	var (
		epoch    uint64
		keepFrom place
		walked   int64
	)
	return s.update(ctx, key, func(h *head) error {
		cutoff := h.now.Add(-s.limits.Retention)
		if h.releasedAt.IsZero() || h.releasedAt.After(cutoff) {
			return nil
		}
		if h.Epoch != epoch {
			epoch, keepFrom, walked = h.Epoch, place{}, 0
		}
		h.releasedAt = time.Time{}
		err := s.walk(ctx, h, max(walked, h.First.Seq), func(event store.Event) bool {
			walked = event.Seq
			switch {
			case !event.Releases:
			case event.CreatedAt.After(cutoff):
				h.releasedAt = event.CreatedAt
				return false
			case event.Kind == store.KindTurnStarted:
				keepFrom = startOf(event) // It closed the run before it, and belongs to its own.
			default:
				keepFrom = endOf(event)
			}
			return true
		})
		if keepFrom.Seq > h.First.Seq {
			h.First = keepFrom
		}
		return err
	})
}
