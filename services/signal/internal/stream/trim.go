package stream

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

const (
	// trimWorkers lets trims share a disk flush, and leaves most of the pool to requests.
	trimWorkers = 4
	// anySize is no limit, and can be added to an offset.
	anySize = math.MaxInt64 / 2
)

// walk visits h's chunks from the one that starts at a seq, until visit returns false. Saved chunks come without bodies.
func (s *Streams) walk(ctx context.Context, h *head, from int64, visit func(store.Chunk) bool) error {
	for from < h.savedEnd {
		pages, err := s.store.Read(ctx, []store.Query{{SessionKey: h.key, From: from}}, store.ReadLimits{Events: pageEvents, Size: anySize})
		if err != nil {
			return err
		}
		start := from
		for _, chunk := range pages[0].Chunks {
			if chunk.First != from || from == h.savedEnd {
				break
			}
			if !visit(chunk) {
				return nil
			}
			from = chunk.Last + 1
		}
		if from == start && pages[0].Head.Revision != h.revision {
			return cas.ErrConflict // Another trim has come first.
		}
		if from == start {
			return fmt.Errorf("the store has lost event %d of %q", from, h.key)
		}
	}
	for _, chunk := range h.unsaved {
		if chunk.First >= from && !visit(chunk) {
			break
		}
	}
	return nil
}

// fit drops the oldest chunks of a stream that is over its size limit, but never the newest.
// It frees an eighth of the limit, so that a full stream is not trimmed on every publish.
func (s *Streams) fit(ctx context.Context, h *head) error {
	if h.End.Offset-h.First.Offset <= s.limits.MaxBytes {
		return nil
	}
	target := s.limits.MaxBytes - s.limits.MaxBytes/8
	return s.walk(ctx, h, h.First.Seq, func(chunk store.Chunk) bool {
		h.First = startOf(chunk)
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
	// A chunk never moves, so a retry goes on from where the walk had got to.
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
		err := s.walk(ctx, h, max(walked, h.First.Seq), func(chunk store.Chunk) bool {
			walked = chunk.First
			switch {
			case !chunk.Releases:
			case chunk.CreatedAt.After(cutoff):
				h.releasedAt = chunk.CreatedAt
				return false
			case chunk.Kind == store.KindTurnStarted:
				keepFrom = startOf(chunk) // It closed the run before it, and belongs to its own.
			default:
				keepFrom = endOf(chunk)
			}
			return true
		})
		if keepFrom.Seq > h.First.Seq {
			h.First = keepFrom
		}
		return err
	})
}
