package bells

import (
	"context"
	"log/slog"
	"time"

	"github.com/grafana/dskit/backoff"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

const sendTimeout = 5 * time.Second

var linkBackoff = backoff.Config{MinBackoff: 50 * time.Millisecond, MaxBackoff: 5 * time.Second}

// send passes the outbox to link, a batch at a time, until ctx ends. Then it sends what is left.
func (h *Hub) send(ctx context.Context, log *slog.Logger, link func(context.Context, *signalv1.WatchResponse) error) {
	notify := func(batch *signalv1.WatchResponse) error {
		// A shutdown lets it finish: if it were cancelled, the flush might send its bells again.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
		defer cancel()
		return link(ctx, batch)
	}
	outbox, pause := h.outbox, backoff.New(ctx, linkBackoff)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			continue
		case <-outbox.Ready():
		}
		batch := outbox.Take()
		err := notify(batch)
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
		if err := notify(batch); err != nil {
			log.WarnContext(ctx, "cannot ring other replicas before stopping", "error", err)
		}
	}
}
