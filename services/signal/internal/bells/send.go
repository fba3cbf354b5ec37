package bells

import (
	"context"
	"log/slog"

	"github.com/grafana/dskit/backoff"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

// sendAll gives the outbox's batches to send until ctx ends, and then what is left. A batch may be nil.
func (h *Hub) sendAll(ctx context.Context, log *slog.Logger, retries backoff.Config, send func(context.Context, *signalv1.WatchResponse) error) {
	pause := backoff.New(ctx, retries)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			continue
		case <-h.outbox.Ready():
		}
		batch := h.outbox.Take()
		err := send(ctx, batch)
		if err == nil {
			pause.Reset()
			continue
		}
		if pause.NumRetries() == 0 {
			log.WarnContext(ctx, "cannot ring other replicas; retrying", "error", err)
		}
		h.outbox.put(batch.GetBells(), batch.GetMissed())
		pause.Wait()
	}
	if batch := h.outbox.Take(); batch != nil {
		if err := send(ctx, batch); err != nil {
			log.WarnContext(ctx, "cannot ring other replicas before stopping", "error", err)
		}
	}
}
