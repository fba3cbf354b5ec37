package idempotency

import (
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// These rules let a suspension be answered again, if no turn has started with the answer that it has.

// askAgain expects the request's turn to be loaded, if there is one. A wait takes one answer, so that turn gets waits of its own.
func (l *ledger) askAgain(req *idempotencyv1.InterruptRequest) error {
	turn := l.entry.GetTurn()
	switch {
	case l.closed():
		return errDeleting()
	case turn == nil:
		return fault.TurnNotFound.Errorf("the session has no turn %q", req.GetTurnId())
	case modelproto.IsReopened(turn):
		return nil
	case turn.GetAttempt() > 0 || turn.GetRetries() != "": // The journal may have the answers.
		return fault.NotReopenable.Errorf("turn %s has started, or retries another", turn.GetTurnId())
	case !l.entryIsQueued():
		return fault.NotReopenable.Errorf("turn %s has ended as %s", turn.GetTurnId(), modelproto.StateName(turn.GetState()))
	}
	suspended := l.find(turn.GetResumes())
	if err := l.admitTakingBack(suspended.GetTurn().GetWaits(), req.GetIfOwner() != ""); err != nil {
		return err
	}
	l.end(l.entry, sessionv1.TurnState_TURN_STATE_SUSPENDED, nil)
	for _, wait := range suspended.GetTurn().GetWaits() {
		if modelproto.HasPersonsAnswer(wait) {
			l.forgetGrant(suspended, wait)
			wait = unanswered(wait)
		}
		turn.Waits = append(turn.Waits, proto.CloneOf(wait))
	}
	l.beginWaiting(l.entry, l.now)
	return nil
}

// admitTakingBack gives the owner one refusal for both causes, which thus tells nothing of hidden waits.
func (l *ledger) admitTakingBack(waits []*sessionv1.Wait, byOwner bool) error {
	id, answered := l.entry.GetTurn().GetTurnId(), slices.ContainsFunc(waits, modelproto.HasPersonsAnswer)
	isAnothers := func(wait *sessionv1.Wait) bool { return modelproto.HasPersonsAnswer(wait) && !wait.GetByOwner() }
	switch {
	case byOwner && (!answered || slices.ContainsFunc(waits, isAnothers)):
		return fault.NotReopenable.Errorf("a user token can reopen turn %s only if all its answers are the user's own", id)
	case !answered:
		return fault.NotReopenable.Errorf("turn %s resumes no wait that a person has answered", id)
	}
	return l.admitEnding()
}

func unanswered(wait *sessionv1.Wait) *sessionv1.Wait {
	return &sessionv1.Wait{
		Name: wait.GetName(), Question: wait.GetQuestion(), Timeout: wait.GetTimeout(), ForOwner: wait.GetForOwner(),
		Call: wait.GetCall(), Grant: wait.GetGrant(), State: waitOpen,
	}
}

// forgetGrant is needed even if the grant is still in the outbox, since a gateway may be storing it.
func (l *ledger) forgetGrant(entry *idempotencyv1.Entry, wait *sessionv1.Wait) {
	if wait.GetRemember() == sessionv1.Scope_SCOPE_UNSPECIFIED {
		return
	}
	l.head.Outbox = slices.DeleteFunc(l.head.Outbox, func(item *idempotencyv1.OutboxItem) bool {
		return item.GetTurnId() == entry.GetTurn().GetTurnId() && item.GetWait() == wait.GetName()
	})
	l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_REMEMBER, entry, wait.GetName()).TakenBack = true
}

// cancelledResumer returns the session's latest turn if it was to resume a suspension, and neither it nor a turn that it retries has started.
func (l *ledger) cancelledResumer(suspendedTurnID string) *idempotencyv1.Entry {
	latest := l.find(l.head.GetLatestTurnId())
	for turn := latest.GetTurn(); turn.GetResumes() == suspendedTurnID && turn.GetAttempt() == 0 && didFail(turn.GetState()); {
		if turn.GetRetries() == "" {
			return latest
		}
		earlier := l.find(turn.GetRetries()).GetTurn()
		if l.seqOf(earlier.GetTurnId()) >= l.seqOf(turn.GetTurnId()) {
			break // An import may have brought a cycle.
		}
		turn = earlier
	}
	return nil
}
