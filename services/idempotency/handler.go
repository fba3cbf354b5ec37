package idempotency

import (
	"context"
	"crypto/rand"
	"math"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

type handler struct {
	config  Config
	store   store.Store
	ledgers *cas.Memory[store.Snapshot]
	meters  *turnMeters
	scrub   func(context.Context) error
}

func (h *handler) Put(ctx context.Context, req *idempotencyv1.PutRequest) (*idempotencyv1.PutResponse, error) {
	key := req.GetIdempotencyKey()
	if key == "" {
		key = rand.Text()
	}
	l, err := h.update(ctx, req.GetSessionKey(), selection{idempotencyKey: key}, func(l *ledger) error {
		return l.put(req, h.config.MaxQueuedTurns)
	})
	if err != nil {
		return nil, err
	}
	if l.inserted {
		_, l.entry.Turn.SessionId = keys.Split(req.GetSessionKey())
	}
	return &idempotencyv1.PutResponse{View: l.view(), Inserted: l.inserted}, nil
}

func (h *handler) Find(ctx context.Context, req *idempotencyv1.FindRequest) (*idempotencyv1.FindResponse, error) {
	l, err := h.read(ctx, req.GetSessionKey(), selection{turnID: req.GetTurnId()})
	if err != nil {
		return nil, err
	}
	return &idempotencyv1.FindResponse{View: l.view()}, nil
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

func (h *handler) Start(ctx context.Context, req *idempotencyv1.StartRequest) (*idempotencyv1.StartResponse, error) {
	l, err := h.update(ctx, req.GetSessionKey(), selection{turnID: req.GetTurnId()}, func(l *ledger) error { return l.start(req.GetFence()) })
	if err != nil {
		return nil, err
	}
	return &idempotencyv1.StartResponse{View: l.view()}, nil
}

func (h *handler) End(ctx context.Context, req *idempotencyv1.EndRequest) (*idempotencyv1.EndResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), func(l *ledger) { l.commit(req) })
	return &idempotencyv1.EndResponse{View: view}, err
}

func (h *handler) Recover(ctx context.Context, req *idempotencyv1.RecoverRequest) (*idempotencyv1.RecoverResponse, error) {
	var ended *idempotencyv1.Run
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), func(l *ledger) { ended = l.recoverRun(req.GetRunNumber(), req.GetFence()) })
	return &idempotencyv1.RecoverResponse{View: view, Recovered: ended != nil, HandedBack: ended.GetHandedBack()}, err
}

func (h *handler) Interrupt(ctx context.Context, req *idempotencyv1.InterruptRequest) (*idempotencyv1.InterruptResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), (*ledger).interrupt)
	return &idempotencyv1.InterruptResponse{View: view}, err
}

func (h *handler) HandBack(ctx context.Context, req *idempotencyv1.HandBackRequest) (*idempotencyv1.HandBackResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.handBack(req.GetFence(), req.GetBegunTurnId()) })
	return &idempotencyv1.HandBackResponse{Head: view.GetHead()}, err
}

func (h *handler) AskYield(ctx context.Context, req *idempotencyv1.AskYieldRequest) (*idempotencyv1.AskYieldResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.head.YieldFence = max(l.head.GetYieldFence(), req.GetFence()) })
	return &idempotencyv1.AskYieldResponse{}, err
}

func (h *handler) MarkSettled(ctx context.Context, req *idempotencyv1.MarkSettledRequest) (*idempotencyv1.MarkSettledResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.markSettled(req.GetThroughNumber()) })
	return &idempotencyv1.MarkSettledResponse{}, err
}

func (h *handler) MarkLabelled(ctx context.Context, req *idempotencyv1.MarkLabelledRequest) (*idempotencyv1.MarkLabelledResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.markLabelled(req.GetSeq()) })
	return &idempotencyv1.MarkLabelledResponse{}, err
}

func (h *handler) Close(ctx context.Context, req *idempotencyv1.CloseRequest) (*idempotencyv1.CloseResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) {
		if !req.GetUnlessBusy() || !l.busy() {
			l.close(req.GetGeneration())
		}
	})
	return &idempotencyv1.CloseResponse{Head: view.GetHead()}, err
}

func (h *handler) Reopen(ctx context.Context, req *idempotencyv1.ReopenRequest) (*idempotencyv1.ReopenResponse, error) {
	whileClosing := func(rule func(*ledger)) (*ledger, error) {
		return h.update(ctx, req.GetSessionKey(), selection{}, func(l *ledger) error {
			if l.isClosing(req.GetGeneration()) {
				rule(l)
			}
			return nil
		})
	}
	l, err := whileClosing((*ledger).forgetTurns)
	if err != nil || !l.isClosing(req.GetGeneration()) {
		return &idempotencyv1.ReopenResponse{Done: true}, err
	}
	// The next generation's turns have higher seqs, so this is safe however late it runs.
	if done, err := h.eraseSome(ctx, req.GetSessionKey(), l.head.GetLastSeq()); !done {
		return &idempotencyv1.ReopenResponse{}, err
	}
	if err := h.scrub(ctx); err != nil {
		return nil, err
	}
	_, err = whileClosing((*ledger).reopen)
	return &idempotencyv1.ReopenResponse{Done: true}, err
}

func (h *handler) TakeUnchecked(ctx context.Context, req *idempotencyv1.TakeUncheckedRequest) (*idempotencyv1.TakeUncheckedResponse, error) {
	sessionKeys, err := h.store.TakeUnchecked(ctx, req.GetUncheckedFor().AsDuration(), max(int(req.GetLimit()), 1))
	return &idempotencyv1.TakeUncheckedResponse{SessionKeys: sessionKeys}, err
}
