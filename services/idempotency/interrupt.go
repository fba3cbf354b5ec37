package idempotency

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

func (h *handler) Interrupt(ctx context.Context, req *idempotencyv1.InterruptRequest) (res *idempotencyv1.InterruptResponse, err error) {
	_, err = h.update(ctx, req.GetSessionKey(), selection{turnID: req.GetTurnId(), evenIfImporting: true}, func(l *ledger) error {
		if err := l.admitOwner(req.GetSessionKey(), req.GetIfOwner()); err != nil {
			return err
		}
		if l.importing() {
			return l.refuseWhileImporting()
		}
		if req.GetReopen() {
			res = &idempotencyv1.InterruptResponse{View: l.view()}
			return l.askAgain(req)
		}
		outcome := l.head.GetCleared()
		if req.GetRequestId() == "" || req.GetRequestId() != outcome.GetRequestId() {
			outcome = l.interruptAsAsked(req)
		}
		res = &idempotencyv1.InterruptResponse{View: l.view(), EndedSeqs: slices.Collect(seqSet(outcome.GetSeqs()).all)}
		if id := outcome.GetStoppedTurnId(); id != "" {
			res.View.Entry = l.find(id)
		}
		return nil
	})
	return res, err
}

func (l *ledger) interruptAsAsked(req *idempotencyv1.InterruptRequest) *idempotencyv1.ClearedQueue {
	outcome := &idempotencyv1.ClearedQueue{RequestId: req.GetRequestId()}
	switch {
	case req.GetTurnId() == "":
		outcome.StoppedTurnId = l.stopChain()
	case l.entry == nil:
		return outcome // A mistaken id must not cost the session its queue.
	default:
		outcome.StoppedTurnId = l.interrupt(l.entry)
	}
	if !req.GetQueued() || l.closed() || l.head.GetLastSeq() == 0 {
		return outcome
	}
	for _, entry := range l.findQueued() {
		if l.interrupt(entry); hasEnded(entry) {
			outcome.Seqs = seqSet(outcome.GetSeqs()).with(entry.GetSeq(), true)
		}
	}
	l.head.Cleared = outcome
	return outcome
}

// interrupt stops a turn, or the chain that continues it, whose latest turn it then returns.
func (l *ledger) interrupt(entry *idempotencyv1.Entry) (stoppedTurnID string) {
	if joined := entry.GetTurn().GetJoined(); joined != "" {
		entry = cmp.Or(l.find(joined), entry)
	}
	if entry.GetTurn().GetContinuedBy() != "" && firstTurnOf(entry) != l.openFirstTurn() && l.busy() {
		entry = cmp.Or(l.lastOfChain(chainOf(entry)), entry) // A turn that resumes with input of its own has itself for its first turn.
	}
	switch {
	case firstTurnOf(entry) == l.openFirstTurn():
		return l.stopChain()
	case !isQueued(entry) || l.closed() || l.withdraw(entry.GetSeq()):
	default:
		l.end(entry, sessionv1.TurnState_TURN_STATE_INTERRUPTED, nil)
		l.endChain(entry)
	}
	return ""
}

// stopChain stops the chain that is running or is between two attempts, and returns its latest turn.
func (l *ledger) stopChain() (turnID string) {
	if run := l.head.GetRunning(); run != nil {
		l.askToStop(run)
		run.TimedOut = false
		return run.GetTurnId()
	}
	if l.head.GetChain() == nil || l.closed() {
		return ""
	}
	switch entry := l.find(l.head.GetChain().GetTurnId()); {
	case entry == nil:
		return ""
	case l.waiting():
		l.cancelWaits(entry)
		return entry.GetTurn().GetTurnId()
	default:
		withdrawn := l.head.GetChain().GetWithdrawnSeqs()
		l.end(entry, sessionv1.TurnState_TURN_STATE_INTERRUPTED, nil)
		l.endWithdrawn(withdrawn)
		l.endChain(entry)
		return entry.GetTurn().GetTurnId()
	}
}

func (l *ledger) askToStop(run *idempotencyv1.Run) {
	if !run.GetInterrupted() {
		run.Interrupted, run.AbandonAt = true, timestamppb.New(l.now.Add(l.config.InterruptGrace))
	}
}
