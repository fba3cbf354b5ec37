package protocol

import (
	"cmp"
	"context"
	"errors"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// sendOutbox does the items of a ledger's outbox, or only those of some kinds. Anyone may repeat it. One that fails holds up no other.
func (p *Protocol) sendOutbox(ctx context.Context, key string, head *idempotencyv1.Head, only ...idempotencyv1.OutboxKind) (failure error) {
	sent := &idempotencyv1.MarkSentRequest{SessionKey: key}
	var view *idempotencyv1.View
	for _, item := range head.GetOutbox() {
		if len(only) > 0 && !slices.Contains(only, item.GetKind()) {
			continue
		}
		err := ctx.Err()
		if err == nil && (view == nil || view.GetEntry().GetTurn().GetTurnId() != item.GetTurnId()) {
			view, err = p.readWithAnswer(ctx, key, item.GetTurnId())
		}
		isListed := func(listed *idempotencyv1.OutboxItem) bool { return listed.GetNumber() == item.GetNumber() }
		if err == nil && !slices.ContainsFunc(view.GetHead().GetOutbox(), isListed) {
			continue
		}
		if err == nil {
			err = p.sendItem(ctx, key, view, item)
		}
		if err == nil {
			sent.Numbers = append(sent.Numbers, item.GetNumber())
		} else if !errors.Is(err, errNotYet) {
			failure = cmp.Or(failure, err)
		}
	}
	if len(sent.GetNumbers()) == 0 {
		return failure
	}
	_, err := p.ledger.MarkSent(ctx, sent)
	return cmp.Or(failure, err)
}

func (p *Protocol) sendItem(ctx context.Context, key string, view *idempotencyv1.View, item *idempotencyv1.OutboxItem) error {
	turn := view.GetEntry().GetTurn()
	if item.GetKind() == idempotencyv1.OutboxKind_OUTBOX_KIND_ANSWER_PARENT {
		return p.answerCall(ctx, key, view.GetHead().GetCalledBy().GetParent(), outcomeOf(view))
	}
	if item.GetKind() == idempotencyv1.OutboxKind_OUTBOX_KIND_FIND_PARENT {
		return p.findParent(ctx, key, view.GetHead().GetCalledBy())
	}
	wait := modelproto.FindWait(turn, item.GetWait())
	if wait == nil {
		return nil
	}
	switch item.GetKind() {
	case idempotencyv1.OutboxKind_OUTBOX_KIND_START_CALL:
		return p.startCall(ctx, key, view, wait)
	case idempotencyv1.OutboxKind_OUTBOX_KIND_CANCEL_CALL:
		return p.cancelCall(ctx, key, turn.GetTurnId(), wait)
	case idempotencyv1.OutboxKind_OUTBOX_KIND_FIND_CHILD:
		return p.findChild(ctx, key, view, wait, item.GetGiveUpAt().AsTime())
	default:
		return p.remember(ctx, key, view.GetHead().GetGeneration(), wait, item.GetTakenBack())
	}
}
