package inbox

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/proto"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

type handler struct {
	store     store.Store
	loop      cas.Loop
	keepEmpty time.Duration

	deliveredBytes, collected metric.Float64Histogram
}

// replace atomically gives a mailbox the value that next returns, unless the mailbox is of a later generation.
func (h *handler) replace(ctx context.Context, sessionKey string, generation int64, next func(store.Snapshot) store.Mailbox) error {
	return h.loop.Do(ctx, sessionKey, func() error {
		loaded, err := h.store.Load(ctx, sessionKey)
		if err != nil || generation < loaded.Generation {
			return err
		}
		box := next(loaded)
		box.Revision = cas.NewRevision()
		return h.store.Save(ctx, sessionKey, loaded.Mailbox, box)
	})
}

func (h *handler) Deliver(ctx context.Context, req *inboxv1.DeliverRequest) (*inboxv1.DeliverResponse, error) {
	tenant, _ := keys.Split(req.GetSessionKey())
	agentKey, err := scopeAgent(tenant, req.GetAgent())
	if err = cmp.Or(err, checkGeneration(req.GetGeneration())); err != nil {
		return nil, err
	}
	// It writes even to a mailbox that is ready, since a taker whose hiding has ended may still Ack.
	err = h.replace(ctx, req.GetSessionKey(), req.GetGeneration(), func(loaded store.Snapshot) store.Mailbox {
		box := store.Mailbox{Generation: req.GetGeneration(), AgentKey: agentKey, QueuedAt: loaded.Now}
		if box.Generation == loaded.Generation {
			box.AgentKey, box.QueuedAt = cmp.Or(loaded.AgentKey, agentKey), cmp.Or(loaded.QueuedAt, loaded.Now)
		}
		box.ReadyAt = box.QueuedAt
		return box
	})
	if err == nil {
		h.deliveredBytes.Record(ctx, float64(proto.Size(req)))
	}
	return &inboxv1.DeliverResponse{}, err
}

func (h *handler) Peek(ctx context.Context, req *inboxv1.PeekRequest) (*inboxv1.PeekResponse, error) {
	agentKey, err := scopeAgent(req.GetTenant(), req.GetAgent())
	if err = cmp.Or(err, check.That(req.GetLimit() > 0, "limit is less than 1")); err != nil {
		return nil, err
	}
	ready, err := h.store.CountReady(ctx, agentKey, int(req.GetLimit()))
	if err == nil {
		h.collected.Record(ctx, float64(ready))
	}
	return &inboxv1.PeekResponse{Ready: int32(ready)}, err
}

func (h *handler) TakeReady(ctx context.Context, req *inboxv1.TakeReadyRequest) (*inboxv1.TakeReadyResponse, error) {
	agentKey, err := scopeAgent(req.GetTenant(), req.GetAgent())
	hideFor := req.GetHideFor().AsDuration()
	if err = cmp.Or(err, check.That(hideFor > 0, "hideFor is not positive")); err != nil {
		return nil, err
	}
	// The receipt is the mailbox's new revision, so any later write voids it.
	receipt := cas.NewRevision()
	sessionKey, generation, err := h.store.TakeReady(ctx, agentKey, hideFor, receipt)
	if err != nil || sessionKey == "" {
		return &inboxv1.TakeReadyResponse{}, err
	}
	return &inboxv1.TakeReadyResponse{SessionKey: sessionKey, Generation: generation, Receipt: receipt}, nil
}

func (h *handler) Ack(ctx context.Context, req *inboxv1.AckRequest) (*inboxv1.AckResponse, error) {
	if err := check.That(req.GetReceipt() > 0, "receipt is not positive"); err != nil {
		return nil, err
	}
	return &inboxv1.AckResponse{}, h.store.Dequeue(ctx, req.GetSessionKey(), req.GetReceipt(), cas.NewRevision(), h.keepEmpty)
}

func (h *handler) Purge(ctx context.Context, req *inboxv1.PurgeRequest) (*inboxv1.PurgeResponse, error) {
	if err := checkGeneration(req.GetGeneration()); err != nil {
		return nil, err
	}
	if err := h.store.EraseForeign(ctx, req.GetSessionKey()); err != nil {
		return nil, err
	}
	// The mailbox moves on to the next generation, so a Deliver that was in flight is ignored.
	return &inboxv1.PurgeResponse{}, h.replace(ctx, req.GetSessionKey(), req.GetGeneration(), func(loaded store.Snapshot) store.Mailbox {
		return store.Mailbox{Generation: req.GetGeneration() + 1, ExpiresAt: loaded.Now.Add(h.keepEmpty)}
	})
}
