package wake

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grafana/dskit/backoff"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

const (
	// A busy gateway pauses between batches, so that they grow instead of costing the database a statement each.
	pausePerBell = 500 * time.Microsecond
	longestPause = 5 * time.Millisecond
	// While the signal service is slow or down, bells past this many are dropped.
	maxUnsent = 10_000
)

var relayBackoff = backoff.Config{MinBackoff: 25 * time.Millisecond, MaxBackoff: time.Second}

type bell struct {
	kind           bellkind.Kind
	key, workerKey string
	claimID        int64
}

// An outbox keeps one of each bell for the other gateways.
type outbox struct {
	ready chan struct{}

	mu    sync.Mutex
	bells map[bell]struct{}
	// dropped counts those that found it full.
	dropped atomic.Int64
}

func (o *outbox) put(bells []*signalv1.Bell) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fit := min(len(bells), maxUnsent-len(o.bells))
	o.dropped.Add(int64(len(bells) - fit))
	for _, b := range bells[:fit] {
		o.bells[bell{b.GetKind(), b.GetKey(), b.GetWorkerKey(), b.GetClaimId()}] = struct{}{}
	}
	nudge(o.ready)
}

func (o *outbox) take(origin uint64) []*signalv1.Bell {
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := make([]*signalv1.Bell, 0, len(o.bells))
	for b := range o.bells {
		batch = append(batch, &signalv1.Bell{Kind: b.kind, Key: b.key, WorkerKey: b.workerKey, ClaimId: b.claimID, Origin: origin})
	}
	clear(o.bells)
	return batch
}

// Send passes the bells rung here to the signal service, in batches, until ctx ends.
func (h *Hub) Send(ctx context.Context) {
	for pause := backoff.New(ctx, relayBackoff); ; {
		select {
		case <-h.outbox.ready:
		case <-ctx.Done():
		}
		stopping := ctx.Err() != nil
		if batch := h.outbox.take(h.origin); len(batch) > 0 {
			if _, err := h.config.Signals.Ring(context.WithoutCancel(ctx), &signalv1.RingRequest{Bells: batch}); err == nil {
				if dropped := h.outbox.dropped.Swap(0); dropped > 0 {
					h.config.Log.WarnContext(ctx, "dropped bells for other gateways; their waiting calls rely on polls", "bells", dropped)
				}
				pause.Reset()
				time.Sleep(min(time.Duration(len(batch))*pausePerBell, longestPause))
			} else {
				if pause.NumRetries() == 0 {
					h.config.Log.WarnContext(ctx, "cannot ring other gateways; their waiting calls rely on polls", "error", err)
				}
				h.outbox.put(batch)
				pause.Wait()
			}
		}
		if stopping {
			return
		}
	}
}

// Receive delivers the other gateways' bells, and reconnects until ctx ends.
func (h *Hub) Receive(ctx context.Context) {
	for pause := backoff.New(ctx, relayBackoff); pause.Ongoing(); pause.Wait() {
		err := h.watch(ctx, pause.Reset)
		// A first failure is usually a replica that drains.
		if pause.NumRetries() == 1 && ctx.Err() == nil {
			h.config.Log.WarnContext(ctx, "cannot hear other gateways; waiting calls rely on polls", "error", err)
		}
	}
}

func (h *Hub) watch(ctx context.Context, working func()) error {
	stream, err := h.config.Signals.Watch(ctx, &signalv1.WatchRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		heard, err := stream.Receive()
		if err != nil {
			return err
		}
		working()
		if heard.GetMissed() {
			nudge(h.missed)
		}
		h.deliver(slices.DeleteFunc(heard.GetBells(), func(b *signalv1.Bell) bool { return b.GetOrigin() == h.origin }))
	}
}
