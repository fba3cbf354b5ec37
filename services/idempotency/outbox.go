package idempotency

import (
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
)

func (h *handler) MarkSent(ctx context.Context, req *idempotencyv1.MarkSentRequest) (*idempotencyv1.MarkSentResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) {
		l.head.Outbox = slices.DeleteFunc(l.head.Outbox, func(item *idempotencyv1.OutboxItem) bool { return slices.Contains(req.GetNumbers(), item.GetNumber()) })
	})
	return &idempotencyv1.MarkSentResponse{}, err
}

// send saves, with the change that calls for it, work that a gateway must do elsewhere.
func (l *ledger) send(kind idempotencyv1.OutboxKind, entry *idempotencyv1.Entry, wait string) *idempotencyv1.OutboxItem {
	item := &idempotencyv1.OutboxItem{Number: l.nextNumber(), Kind: kind, TurnId: entry.GetTurn().GetTurnId(), Wait: wait}
	l.head.Outbox = append(l.head.Outbox, item)
	return item
}
