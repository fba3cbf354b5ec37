package bells

import (
	"context"
	"log/slog"
	"time"

	"github.com/grafana/dskit/backoff"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

// A busy gateway pauses between batches, so that they grow instead of costing the database a statement each.
const (
	pausePerBell = 500 * time.Microsecond
	longestPause = 5 * time.Millisecond
)

// Send passes the bells rung here to the signal service, in batches, until ctx ends.
func (h *Hub) Send(ctx context.Context, signals signalv1.SignalServiceClient) {
	for ctx.Err() == nil {
		select {
		case <-h.hasUnsent:
		case <-ctx.Done():
		}
		if batch := h.takeUnsent(); len(batch) > 0 {
			// The polls make up for a batch that is lost.
			_, _ = signals.Ring(context.WithoutCancel(ctx), &signalv1.RingRequest{Bells: batch})
			time.Sleep(min(time.Duration(len(batch))*pausePerBell, longestPause))
		}
	}
}

func (h *Hub) takeUnsent() []*signalv1.Bell {
	h.mu.Lock()
	defer h.mu.Unlock()
	batch := make([]*signalv1.Bell, 0, len(h.unsent))
	for b := range h.unsent {
		batch = append(batch, &signalv1.Bell{Kind: b.kind, Key: b.key, Origin: h.origin})
	}
	clear(h.unsent)
	return batch
}

// Receive wakes listeners for the other gateways' bells, and reconnects until ctx ends.
func (h *Hub) Receive(ctx context.Context, signals signalv1.SignalServiceClient, log *slog.Logger) {
	pause := backoff.New(ctx, backoff.Config{MinBackoff: 25 * time.Millisecond, MaxBackoff: time.Second})
	for ; pause.Ongoing(); pause.Wait() {
		err := h.watch(ctx, signals, pause.Reset)
		// A first failure is usually a replica that drains.
		if pause.NumRetries() == 1 && ctx.Err() == nil {
			log.WarnContext(ctx, "cannot hear other gateways; waiting calls rely on polls", "error", err)
		}
	}
}

func (h *Hub) watch(ctx context.Context, signals signalv1.SignalServiceClient, working func()) error {
	stream, err := signals.Watch(ctx, &signalv1.WatchRequest{})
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
		h.hear(heard)
	}
}

func (h *Hub) hear(heard *signalv1.WatchResponse) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if heard.GetMissed() {
		for _, listeners := range h.listeners {
			for l := range listeners {
				nudge(l.rung)
			}
		}
	}
	for _, b := range heard.GetBells() {
		if b.GetOrigin() != h.origin {
			h.wake(b.GetKind(), b.GetKey())
		}
	}
}
