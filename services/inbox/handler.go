package inbox

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/proto"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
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

// update applies a rule atomically, and returns the mailbox as the rule left it.
func (h *handler) update(ctx context.Context, sessionKey string, turnIDs []string, rule func(*edit) bool) (e *edit, err error) {
	err = h.loop.Do(ctx, sessionKey, func() error {
		loaded, err := h.store.Load(ctx, sessionKey, turnIDs)
		if err != nil {
			return err
		}
		if e = newEdit(sessionKey, loaded); !rule(e) {
			return nil
		}
		return h.store.Save(ctx, e.seal(h.keepEmpty))
	})
	return e, err
}

func (h *handler) Deliver(ctx context.Context, req *inboxv1.DeliverRequest) (*inboxv1.DeliverResponse, error) {
	if err := checkGeneration(req.GetGeneration()); err != nil {
		return nil, err
	}
	tenant, _ := keys.Split(req.GetSessionKey())
	agentKey, err := scopeAgent(tenant, req.GetAgent())
	if err != nil {
		return nil, err
	}
	items, turnIDs, err := itemsFromProto(req.GetItems())
	if err != nil {
		return nil, err
	}
	box, err := h.update(ctx, req.GetSessionKey(), turnIDs, func(e *edit) bool { return e.deliver(req.GetGeneration(), agentKey, items) })
	if err != nil {
		return nil, err
	}
	h.deliveredBytes.Record(ctx, float64(proto.Size(req)))
	return &inboxv1.DeliverResponse{Ready: box.ready()}, nil
}

func (h *handler) Peek(ctx context.Context, req *inboxv1.PeekRequest) (*inboxv1.PeekResponse, error) {
	if req.GetLimit() < 1 {
		return nil, fault.InvalidField.Errorf("limit is less than 1")
	}
	items, err := h.store.Peek(ctx, req.GetSessionKey(), int(req.GetLimit()))
	if err == nil {
		h.collected.Record(ctx, float64(len(items)))
	}
	return &inboxv1.PeekResponse{Items: itemsToProto(items)}, err
}

func (h *handler) Ack(ctx context.Context, req *inboxv1.AckRequest) (*inboxv1.AckResponse, error) {
	if err := checkIDs("turnIds", req.GetTurnIds()...); err != nil {
		return nil, err
	}
	_, err := h.update(ctx, req.GetSessionKey(), req.GetTurnIds(), (*edit).ack)
	return &inboxv1.AckResponse{}, err
}

func (h *handler) Purge(ctx context.Context, req *inboxv1.PurgeRequest) (*inboxv1.PurgeResponse, error) {
	if err := checkGeneration(req.GetGeneration()); err != nil {
		return nil, err
	}
	_, err := h.update(ctx, req.GetSessionKey(), nil, func(e *edit) bool { return e.purge(req.GetGeneration()) })
	return &inboxv1.PurgeResponse{}, err
}

func (h *handler) Hold(ctx context.Context, req *inboxv1.HoldRequest) (*inboxv1.HoldResponse, error) {
	ttl := req.GetTtl().AsDuration()
	if ttl <= 0 {
		return nil, fault.InvalidField.Errorf("ttl is not positive")
	}
	_, err := h.update(ctx, req.GetSessionKey(), nil, func(e *edit) bool { return e.hold(req.GetFence(), ttl) })
	return &inboxv1.HoldResponse{}, err
}

func (h *handler) LetGo(ctx context.Context, req *inboxv1.LetGoRequest) (*inboxv1.LetGoResponse, error) {
	box, err := h.update(ctx, req.GetSessionKey(), nil, func(e *edit) bool { return e.letGo(req.GetFence()) })
	if err != nil || !box.ready() {
		return &inboxv1.LetGoResponse{}, err
	}
	_, agent := keys.Split(box.AgentKey)
	return &inboxv1.LetGoResponse{ReadyAgent: agent}, nil
}

func (h *handler) TakeReady(ctx context.Context, req *inboxv1.TakeReadyRequest) (*inboxv1.TakeReadyResponse, error) {
	agentKey, err := scopeAgent(req.GetTenant(), req.GetAgent())
	if err != nil {
		return nil, err
	}
	hideFor := req.GetHideFor().AsDuration()
	if hideFor <= 0 {
		return nil, fault.InvalidField.Errorf("hideFor is not positive")
	}
	sessionKey, generation, err := h.store.TakeReady(ctx, agentKey, hideFor)
	return &inboxv1.TakeReadyResponse{SessionKey: sessionKey, Generation: generation}, err
}
