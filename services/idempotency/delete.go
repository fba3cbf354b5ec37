package idempotency

import (
	"context"

	"aimon.example/sessiond.git/internal/contract/keys"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
)

func (h *handler) Close(ctx context.Context, req *idempotencyv1.CloseRequest) (*idempotencyv1.CloseResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) {
		if !req.GetUnlessBusy() || !l.busy() && len(l.head.GetScheduled()) == 0 && len(l.head.GetOutbox()) == 0 {
			l.close(req.GetGeneration())
		}
		if l.isClosing(req.GetGeneration()) && l.head.GetHasCalls() {
			l.head.CallsDeletedThrough = max(l.head.GetCallsDeletedThrough(), req.GetCallsDeletedThrough())
		}
	})
	return &idempotencyv1.CloseResponse{Head: view.GetHead()}, err
}

func (h *handler) ListClosed(ctx context.Context, req *idempotencyv1.ListClosedRequest) (*idempotencyv1.ListClosedResponse, error) {
	res := new(idempotencyv1.ListClosedResponse)
	_, err := h.store.EachUnfinished(ctx, func(sessionKey string, state []byte) error {
		if tenant, _ := keys.Split(sessionKey); tenant != req.GetTenant() {
			return nil
		}
		head, err := decodeHead(state)
		if head.GetClosedAt() != nil {
			res.Sessions = append(res.Sessions, &idempotencyv1.ClosedSession{SessionKey: sessionKey, Generation: head.GetGeneration()})
		}
		return err
	})
	return res, err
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
	l, err := whileClosing(func(l *ledger) {
		l.noteCutShort(ctx)
		l.forgetTurns()
	})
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

func (l *ledger) close(generation int64) {
	if l.closed() || l.head.GetGeneration() > generation {
		return
	}
	l.head.Generation, l.head.ClosedAt = generation, timestamppb.New(l.now)
	if run := l.head.GetRunning(); run != nil {
		run.Interrupted, run.TimedOut = true, false
	}
}

func (l *ledger) isClosing(generation int64) bool {
	return l.closed() && l.head.GetGeneration() == generation
}

// forgetTurns leaves only counters. With no running turn, nothing can write an entry of a
// closed generation any more, so none can reappear after it is erased.
func (l *ledger) forgetTurns() {
	l.head = &idempotencyv1.Head{
		Generation: l.head.GetGeneration(), ClosedAt: l.head.GetClosedAt(),
		LastSeq: l.head.GetLastSeq(), LastNumber: l.head.GetLastNumber(),
	}
}

func (l *ledger) reopen() {
	l.head.Generation++
	l.head.ClosedAt = nil
}
