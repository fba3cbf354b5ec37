package idempotency

import (
	"cmp"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

func chainOf(entry *idempotencyv1.Entry) string { return modelproto.ChainID(entry.GetTurn()) }

func firstTurnOf(entry *idempotencyv1.Entry) string {
	return cmp.Or(entry.GetFirstTurnId(), entry.GetTurn().GetTurnId())
}

// openFirstTurn names the chain that is running or is between two attempts, if any.
func (l *ledger) openFirstTurn() string {
	run := l.head.GetRunning()
	return cmp.Or(run.GetFirstTurnId(), run.GetTurnId(), l.head.GetChain().GetFirstTurnId())
}

// goFirst makes a queued turn the only one that may start, so that none changes the history under its replay.
func (l *ledger) goFirst(entry *idempotencyv1.Entry) {
	l.head.Chain = &idempotencyv1.OpenChain{FirstTurnId: firstTurnOf(entry), TurnId: entry.GetTurn().GetTurnId()}
}

// link puts a new turn in the chain of an ended one.
func (l *ledger) link(ended, next *idempotencyv1.Entry) {
	ended.Turn.ContinuedBy, l.head.LatestTurnId = next.GetTurn().GetTurnId(), next.GetTurn().GetTurnId()
	next.Turn.ChainId, next.Retry = chainOf(ended), ended.GetRetry()
	l.head.Unfinished = slices.DeleteFunc(l.head.Unfinished, func(u *idempotencyv1.Unfinished) bool { return u.GetTurnId() == ended.GetTurn().GetTurnId() })
	l.touch(ended)
}

// carryOn links a new turn that has no input of its own, and gives it the terms of the ended one.
func (l *ledger) carryOn(ended, next *idempotencyv1.Entry) {
	l.link(ended, next)
	from, to := ended.GetTurn(), next.GetTurn()
	next.FirstTurnId, to.Priority, to.Timeout = firstTurnOf(ended), from.GetPriority(), cmp.Or(to.GetTimeout(), from.GetTimeout())
	if next.GetDefaultAttempts() {
		next.DefaultAttempts, to.MaxAttempts = ended.GetDefaultAttempts(), from.GetMaxAttempts()
	}
	l.goFirst(next)
}

func didFail(state sessionv1.TurnState) bool {
	return state == sessionv1.TurnState_TURN_STATE_FAILED || state == sessionv1.TurnState_TURN_STATE_INTERRUPTED || state == sessionv1.TurnState_TURN_STATE_HOLDER_LOST
}

func (l *ledger) admitRetry(req *idempotencyv1.PutRequest) error {
	id := req.GetRetries()
	switch turn := l.find(id).GetTurn(); {
	case turn == nil:
		return fault.TurnNotFound.Errorf("the session has no turn %q", id)
	case turn.GetContinuedBy() != "":
		return fault.NotRetryable.Errorf("turn %s has been continued already, by turn %s", id, turn.GetContinuedBy())
	case !didFail(turn.GetState()):
		return fault.NotRetryable.Errorf("turn %s is %s, and only one that is FAILED, INTERRUPTED or HOLDER_LOST can be retried", id, modelproto.StateName(turn.GetState()))
	case id != cmp.Or(l.head.GetLatestTurnId(), req.GetLastTurnId()) || l.openFirstTurn() != "":
		return fault.NotRetryable.Errorf("turn %s is not the last that started", id)
	case firstTurnOf(l.find(id)) == req.GetOverwrittenTurnId():
		return fault.NotRetryable.Errorf("the session has been written since turn %s, so a replay would store its changes twice", id)
	case req.GetInput() != "" && req.GetInput() != turn.GetInput():
		return fault.InvalidField.Errorf("input must be left out with retries, since the turn keeps its own")
	}
	return nil
}

// retry expects the new entry, and an admitted request.
func (l *ledger) retry(req *idempotencyv1.PutRequest) {
	failed, turn := l.find(req.GetRetries()), l.entry.GetTurn()
	l.carryOn(failed, l.entry)
	l.entry.Retry++
	turn.Retries, turn.Input, turn.Resumes = req.GetRetries(), failed.GetTurn().GetInput(), failed.GetTurn().GetResumes()
	if failed.GetKnowsLabels() && !req.GetChangesLabels() {
		turn.Labels = failed.GetTurn().GetLabels()
	}
}

// resumeWithInput expects the new entry. That continues a cancelled answer, if there is one, so that the chain does not fork.
func (l *ledger) resumeWithInput(suspendedTurnID string) {
	ended := l.find(suspendedTurnID)
	if l.head.GetResumedTurnId() == suspendedTurnID {
		ended = l.cancelledResumer(suspendedTurnID)
	}
	// Stored format 1 may have removed the suspended turn.
	if l.head.ResumedTurnId, l.entry.Turn.ChainId = suspendedTurnID, suspendedTurnID; ended != nil {
		l.link(ended, l.entry)
	}
}

// endChain follows the end of a turn that no wait will resume.
func (l *ledger) endChain(entry *idempotencyv1.Entry) {
	turn := entry.GetTurn()
	plainSuspension := turn.GetState() == sessionv1.TurnState_TURN_STATE_SUSPENDED && len(turn.GetWaits()) == 0
	switch {
	case plainSuspension || turn.GetState() == sessionv1.TurnState_TURN_STATE_SUCCEEDED:
		l.head.Unfinished = nil
	case turn.GetAttempt() > 0 || turn.GetChainId() != "":
		l.noteUnfinished(turn.GetTurnId(), chainOf(entry))
	}
	if !plainSuspension {
		l.answerParent(entry)
	}
}

func (l *ledger) noteUnfinished(turnID, chainID string) {
	all := append(l.head.GetUnfinished(), &idempotencyv1.Unfinished{TurnId: turnID, ChainId: chainID})
	l.head.Unfinished = all[max(len(all)-limits.UnfinishedTurns, 0):]
}
