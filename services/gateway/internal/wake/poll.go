package wake

import (
	"cmp"
	"context"
	"slices"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

const (
	pollPage = 1000
	// Waiters that are woken together each read the database, so they are woken a few at a time.
	wakeTogether = 50
	wakePause    = 10 * time.Millisecond
)

// Poll makes up for lost bells until ctx ends: at each interval, and whenever the signal service says that some were missed.
func (h *Hub) Poll(ctx context.Context) {
	ticks := time.NewTicker(h.config.PollInterval)
	defer ticks.Stop()
	var revisions map[string]int64
	for {
		missed := false
		select {
		case <-ticks.C:
		case <-h.missed:
			missed = true
		case <-ctx.Done():
			return
		}
		revisions = h.pollLedger(ctx, revisions)
		if missed {
			// A released lease and a change to the record leave no trace in the ledger.
			wakeInGroups(ctx, append(h.listening(bellkind.Released), h.listening(bellkind.Changed)...))
			for _, subscriber := range h.config.Subscribers {
				subscriber.Missed(ctx)
			}
		}
	}
}

// pollLedger wakes the listeners of each session whose revision is not known to be that of the pass before.
// A failure wakes nobody, since they would all read a database that is in trouble. The next pass sees the change.
func (h *Hub) pollLedger(ctx context.Context, before map[string]int64) map[string]int64 {
	now := make(map[string]int64, len(before))
	for page := range slices.Chunk(h.listening(bellkind.LedgerChanged), pollPage) {
		sessionKeys := make([]string, len(page))
		for i, l := range page {
			sessionKeys[i] = l.key
		}
		res, err := h.config.Ledger.Revisions(ctx, &idempotencyv1.RevisionsRequest{SessionKeys: slices.Compact(sessionKeys)})
		if err != nil {
			h.config.Log.WarnContext(ctx, "cannot poll the ledger", "error", err)
			for key, revision := range before {
				now[key] = cmp.Or(now[key], revision)
			}
			return now
		}
		wakeInGroups(ctx, slices.DeleteFunc(page, func(l *Listener) bool {
			revision, known := before[l.key]
			now[l.key] = res.GetRevisions()[l.key]
			return known && revision == now[l.key]
		}))
	}
	return now
}

// listening returns the listeners for a kind, with those of each session together.
func (h *Hub) listening(kind bellkind.Kind) (found []*Listener) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, listeners := range h.listeners {
		for l := range listeners {
			if l.hears(kind) {
				found = append(found, l)
			}
		}
	}
	return found
}

func wakeInGroups(ctx context.Context, listeners []*Listener) {
	for i, l := range listeners {
		if i > 0 && i%wakeTogether == 0 && ctx.Err() == nil {
			time.Sleep(wakePause)
		}
		nudge(l.rung)
	}
}
