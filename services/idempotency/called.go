package idempotency

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// These are the rules of a sub-agent's session.

func (h *handler) CancelCall(ctx context.Context, req *idempotencyv1.CancelCallRequest) (*idempotencyv1.CancelCallResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.cancelCall(req.GetParent()) })
	return &idempotencyv1.CancelCallResponse{Head: view.GetHead()}, err
}

func (l *ledger) cancelCall(parent *sessionv1.Parent) {
	call := l.head.GetCalledBy()
	switch {
	case l.closed() || l.importing() || call.GetOver():
	case call == nil:
		if l.head.GetGeneration() == 0 {
			l.head.CalledBy = &idempotencyv1.CalledBy{Parent: parent, Over: true} // A gateway that has stalled may still put the turn.
		}
	default:
		call.Over = true
		if entry := l.lastOfChain(call.GetChainId()); entry != nil {
			l.interrupt(entry)
		}
	}
}

// lastOfChain walks the chain only if another turn has overtaken one that resumes it.
func (l *ledger) lastOfChain(chainID string) *idempotencyv1.Entry {
	entry := l.find(cmp.Or(l.head.GetLatestTurnId(), chainID))
	if chainOf(entry) != chainID {
		entry = l.find(chainID)
	}
	for entry.GetTurn().GetContinuedBy() != "" {
		entry = l.find(entry.GetTurn().GetContinuedBy())
	}
	return entry
}

func (l *ledger) isCalled() bool {
	return l.head.GetCalledBy() != nil && !l.head.GetCalledBy().GetOver()
}

// answerParent follows the end of a chain.
func (l *ledger) answerParent(entry *idempotencyv1.Entry) {
	if l.isCalled() && chainOf(entry) == l.head.GetCalledBy().GetChainId() {
		l.head.CalledBy.Over, l.head.CalledBy.LastTurnId = true, entry.GetTurn().GetTurnId()
		l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_ANSWER_PARENT, entry, "")
	}
}

// passSuspended comes before a turn starts. A suspension without waits cannot be resumed after that, so its chain is over.
func (l *ledger) passSuspended(starting *idempotencyv1.Entry) {
	if !l.isCalled() || chainOf(starting) == l.head.GetCalledBy().GetChainId() || l.head.GetCommittedTurnId() == "" {
		return
	}
	if last := l.find(l.head.GetCommittedTurnId()); last.GetTurn().GetState() == sessionv1.TurnState_TURN_STATE_SUSPENDED && last.GetTurn().GetContinuedBy() == "" {
		l.answerParent(last)
	}
}
