package idempotency

import (
	"context"
	"errors"
	"math"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func (h *handler) Find(ctx context.Context, req *idempotencyv1.FindRequest) (*idempotencyv1.FindResponse, error) {
	l, err := h.read(ctx, req.GetSessionKey(), selection{turnID: req.GetTurnId()})
	if err != nil {
		return nil, err
	}
	return &idempotencyv1.FindResponse{View: l.view()}, h.addTakersAnswer(ctx, req.GetSessionKey(), l.entry)
}

func (h *handler) List(ctx context.Context, req *idempotencyv1.ListRequest) (*idempotencyv1.ListResponse, error) {
	throughSeq := int64(math.MaxInt64)
	if !req.GetBrief() {
		l, err := h.read(ctx, req.GetSessionKey(), selection{})
		if err != nil {
			return nil, err
		}
		if l.importing() {
			return nil, l.refuseWhileImporting()
		}
		throughSeq = l.head.GetLastSeq() // Later entries may be those of an import that has just begun.
	}
	query := store.Query{State: int32(req.GetState()), AfterSeq: req.GetAfterSeq(), Limit: int(req.GetLimit()), Texts: !req.GetBrief()}
	if query.Reverse = req.GetReverse(); query.Reverse && query.AfterSeq == 0 {
		query.AfterSeq = min(throughSeq, math.MaxInt64-1) + 1
	}
	stored, more, err := h.page(ctx, req.GetSessionKey(), query, throughSeq)
	if err != nil {
		return nil, err
	}
	res := &idempotencyv1.ListResponse{More: more}
	for _, each := range stored {
		entry, err := decodeEntry(req.GetSessionKey(), each)
		if err != nil {
			return nil, err
		}
		res.Entries = append(res.Entries, entry)
	}
	return res, nil
}

func (h *handler) Revisions(ctx context.Context, req *idempotencyv1.RevisionsRequest) (*idempotencyv1.RevisionsResponse, error) {
	if len(req.GetSessionKeys()) == 0 {
		return &idempotencyv1.RevisionsResponse{}, nil
	}
	revisions, err := h.store.Revisions(ctx, req.GetSessionKeys())
	return &idempotencyv1.RevisionsResponse{Revisions: revisions}, err
}

func (h *handler) FindHeads(ctx context.Context, req *idempotencyv1.FindHeadsRequest) (*idempotencyv1.FindHeadsResponse, error) {
	res := &idempotencyv1.FindHeadsResponse{Heads: map[string]*idempotencyv1.Head{}}
	if len(req.GetSessionKeys()) == 0 {
		return res, nil
	}
	states, err := h.store.ActiveHeads(ctx, req.GetSessionKeys())
	if res.Partial = errors.Is(err, store.ErrPartial); err != nil && !res.GetPartial() {
		return nil, err
	}
	for sessionKey, state := range states {
		head, err := decodeHead(state)
		if err != nil {
			// Failing would stop the heartbeats and takeovers of all the other sessions.
			h.log.ErrorContext(ctx, "cannot decode a ledger's head", "sessionKey", sessionKey, "error", err)
			continue
		}
		res.Heads[sessionKey] = &idempotencyv1.Head{
			Generation: head.GetGeneration(), ClosedAt: head.GetClosedAt(), Agent: head.GetAgent(), Queued: head.GetQueued(),
			Running: head.GetRunning(), Chain: head.GetChain(), Importing: head.GetImporting(), YieldHolderId: head.GetYieldHolderId(),
		}
	}
	return res, nil
}

func (h *handler) FindActivity(ctx context.Context, req *idempotencyv1.FindActivityRequest) (*idempotencyv1.FindActivityResponse, error) {
	res := &idempotencyv1.FindActivityResponse{Activities: map[string]sessionv1.Activity{}}
	ledgers, err := h.readHeads(ctx, req.GetSessionKeys())
	for sessionKey, l := range ledgers {
		if activity := l.activity(); activity != sessionv1.Activity_ACTIVITY_IDLE {
			res.Activities[sessionKey] = activity
		}
	}
	return res, err
}

// readHeads leaves out the sessions that have no ledger, or are being imported or deleted.
func (h *handler) readHeads(ctx context.Context, sessionKeys []string) (map[string]*ledger, error) {
	if len(sessionKeys) == 0 {
		return map[string]*ledger{}, nil
	}
	states, err := h.store.Heads(ctx, sessionKeys)
	if err != nil {
		return nil, err
	}
	ledgers := make(map[string]*ledger, len(states))
	for sessionKey, state := range states {
		l := new(ledger)
		if l.head, err = decodeHead(state); err != nil {
			return nil, err
		}
		if !l.closed() && !l.importing() {
			ledgers[sessionKey] = l
		}
	}
	return ledgers, nil
}

func (h *handler) TakeUnchecked(ctx context.Context, req *idempotencyv1.TakeUncheckedRequest) (*idempotencyv1.TakeUncheckedResponse, error) {
	sessionKeys, err := h.store.TakeUnchecked(ctx, req.GetUncheckedFor().AsDuration(), max(int(req.GetLimit()), 1))
	return &idempotencyv1.TakeUncheckedResponse{SessionKeys: sessionKeys}, err
}
