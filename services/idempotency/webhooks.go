package idempotency

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// webhookLife is how long an ending waits to be posted.
const webhookLife = 24 * time.Hour

type webhookQueue struct{ store store.WebhookQueue }

// NewWebhookQueue serves a store's webhooks.
func NewWebhookQueue(s store.WebhookQueue) idempotencyv1.WebhookQueueServiceHandler {
	return webhookQueue{s}
}

// mountWebhooks drops old webhooks here and not in the gateways, so that they go even if those have stopped posting.
func mountWebhooks(host service.Host, queue store.WebhookQueue, dropInterval time.Duration) {
	idempotencyv1.RegisterWebhookQueueServiceHandler(host.RPC, NewWebhookQueue(queue))

	meter := host.Meter.Under("webhook")
	dropped := meter.Counter("dropped_total", "Endings that were given up, because they could not be posted for 24 hours.")
	host.Loops.Every("old webhooks", dropInterval, service.InBatches(func(ctx context.Context, limit int) (int, error) {
		count, err := queue.DropWebhooks(ctx, webhookLife, limit)
		if count > 0 && err == nil {
			dropped.Add(ctx, int64(count))
			host.Log.WarnContext(ctx, "webhooks dropped", "count", count, "after", webhookLife)
		}
		return count, err
	}))

	backlog := meter.Gauge("backlog", "Endings that have yet to be posted, in the whole deployment.")
	age := meter.Gauge("oldest_age_seconds", "How long the oldest of the endings that have yet to be posted has waited.")
	host.ReadOnScrape("webhook gauges", func(ctx context.Context) (service.Reading, error) {
		count, oldest, err := queue.CountWebhooks(ctx)
		return func(to metric.Observer) {
			to.ObserveFloat64(backlog, float64(count))
			to.ObserveFloat64(age, max(oldest, 0).Seconds())
		}, err
	}, backlog, age)
}

func (q webhookQueue) TakeWebhooks(ctx context.Context, req *idempotencyv1.TakeWebhooksRequest) (*idempotencyv1.TakeWebhooksResponse, error) {
	taken, err := q.store.TakeWebhooks(ctx, req.GetHideFor().AsDuration(), max(int(req.GetLimit()), 1))
	if err != nil {
		return nil, err
	}
	res := new(idempotencyv1.TakeWebhooksResponse)
	for _, w := range taken {
		id, _ := store.SplitWebhookKey(w.Key)
		res.Webhooks = append(res.Webhooks, &idempotencyv1.Webhook{Key: w.Key, Id: id, Body: w.Body, Age: durationpb.New(w.Age)})
	}
	return res, nil
}

func (q webhookQueue) PostponeWebhooks(ctx context.Context, req *idempotencyv1.PostponeWebhooksRequest) (_ *idempotencyv1.PostponeWebhooksResponse, err error) {
	if len(req.GetKeys()) > 0 {
		err = q.store.PostponeWebhooks(ctx, req.GetKeys(), req.GetDelay().AsDuration())
	}
	return &idempotencyv1.PostponeWebhooksResponse{}, err
}

func (q webhookQueue) RemoveWebhooks(ctx context.Context, req *idempotencyv1.RemoveWebhooksRequest) (_ *idempotencyv1.RemoveWebhooksResponse, err error) {
	if len(req.GetKeys()) > 0 {
		err = q.store.RemoveWebhooks(ctx, req.GetKeys())
	}
	return &idempotencyv1.RemoveWebhooksResponse{}, err
}
