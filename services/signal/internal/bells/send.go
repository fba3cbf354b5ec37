package bells

import (
	"context"
	"log/slog"
	"time"

	"github.com/grafana/dskit/backoff"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

var linkBackoff = backoff.Config{MinBackoff: 50 * time.Millisecond, MaxBackoff: 5 * time.Second}

// send passes the outbox to notify, a batch at a time, until ctx ends. Then it sends what is left.
func (h *Hub) send(ctx context.Context, log *slog.Logger, notify func(context.Context, *signalv1.WatchResponse) error) {
	outbox, pause := h.outbox, backoff.New(ctx, linkBackoff)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			continue
		case <-outbox.Ready():
		}
		batch := outbox.Take()
		err := notify(ctx, batch)
		if err == nil {
			pause.Reset()
			continue
		}
		if pause.NumRetries() == 0 {
			log.WarnContext(ctx, "cannot ring other replicas; retrying", "error", err)
		}
		outbox.put(batch.GetBells(), batch.GetMissed())
		pause.Wait()
	}
	if batch := outbox.Take(); batch != nil {
		if err := notify(ctx, batch); err != nil {
			log.WarnContext(ctx, "cannot ring other replicas before stopping", "error", err)
		}
	}
}
