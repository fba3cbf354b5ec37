package protocol

import (
	"cmp"
	"context"
	"encoding/hex"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// childID names a sub-agent's session. Any gateway derives the same one, so a call that is repeated starts no second sub-agent.
func childID(parentKey, turnID, wait string) string {
	return "sub-" + hex.EncodeToString(digest(sessionID(parentKey), turnID, wait)[:16])
}

// startCall submits a sub-agent's turn. If that is refused for good, it answers the wait with the refusal.
func (p *Protocol) startCall(ctx context.Context, key string, view *idempotencyv1.View, wait *sessionv1.Wait) error {
	if wait.GetState() != sessionv1.WaitState_WAIT_STATE_OPEN || view.GetHead().GetClosedAt() != nil {
		return nil
	}
	record, err := p.BriefRecord(ctx, key)
	if err != nil {
		return err
	}
	turn, above := view.GetEntry().GetTurn(), record.GetRecord().GetParent()
	parent := &sessionv1.Parent{
		SessionId: sessionID(key), TurnId: turn.GetTurnId(), Wait: wait.GetName(),
		RootSessionId: cmp.Or(above.GetRootSessionId(), sessionID(key)), Depth: above.GetDepth() + 1,
	}
	err = p.putChild(ctx, inTenantOf(key, wait.GetCall().GetSessionId()), view.GetHead().GetOwner(), parent, turn, wait.GetCall())
	if fault.SessionExists.Is(err) || fault.UnknownFormat.Is(err) || fault.QueueFull.Is(err) {
		return p.answerCall(ctx, key, parent, failedCall(fault.ReasonOf(err), fault.MessageOf(err)))
	}
	return err
}

func (p *Protocol) putChild(ctx context.Context, key, owner string, parent *sessionv1.Parent, from *sessionv1.Turn, call *sessionv1.Call) error {
	provisioned, err := p.records.Provision(ctx, &recordsv1.ProvisionRequest{SessionKey: key, Agent: call.GetAgent(), Owner: owner, Labels: from.GetLabels(), Parent: parent})
	if err != nil {
		return err
	}
	put, err := p.ledger.Put(ctx, &idempotencyv1.PutRequest{
		SessionKey: key, Generation: provisioned.GetHead().GetGeneration(), Agent: call.GetAgent(), Owner: owner, Parent: parent,
		Input: call.GetInput(), MaxAttempts: call.GetMaxAttempts(), Labels: from.GetLabels(), KnowsLabels: true, Traceparent: from.GetTraceparent(),
	})
	head := put.GetView().GetHead()
	if err == nil && head.GetCalledBy() == nil {
		err = fault.SessionExists.Errorf("the sub-agent's session %q has been deleted", sessionID(key))
	}
	if err == nil && head.GetCalledBy().GetOver() {
		err = p.answerParent(ctx, key, head.GetCalledBy()) // It may have ended before its parent was imported.
	}
	return cmp.Or(err, p.dispatch(ctx, key, head))
}

// answerParent takes a sub-agent's call that is over.
func (p *Protocol) answerParent(ctx context.Context, key string, call *idempotencyv1.CalledBy) error {
	answer := failedCall("INTERRUPTED", "the sub-agent's call was cancelled")
	if call.GetLastTurnId() != "" {
		view, err := p.readWithAnswer(ctx, key, call.GetLastTurnId())
		if err != nil {
			return err
		}
		answer = outcomeOf(view)
	}
	return p.answerCall(ctx, key, call.GetParent(), answer)
}

func (p *Protocol) cancelCall(ctx context.Context, key, turnID string, wait *sessionv1.Wait) error {
	childKey := inTenantOf(key, wait.GetCall().GetSessionId())
	res, err := p.ledger.CancelCall(ctx, &idempotencyv1.CancelCallRequest{
		SessionKey: childKey, Parent: &sessionv1.Parent{SessionId: sessionID(key), TurnId: turnID, Wait: wait.GetName()},
	})
	if err == nil {
		p.logSkipped(ctx, "dispatch", p.announce(ctx, childKey, &idempotencyv1.View{Head: res.GetHead()}))
	}
	return err
}

// answerCall answers the wait of a sub-agent's parent, unless that no longer waits. key gives the tenant.
// It leaves the parent's outbox alone, since that may lead back here.
func (p *Protocol) answerCall(ctx context.Context, key string, parent *sessionv1.Parent, answer *sessionv1.Wait) error {
	key, answer.Name = inTenantOf(key, parent.GetSessionId()), parent.GetWait()
	res, err := p.ledger.Answer(ctx, &idempotencyv1.AnswerRequest{SessionKey: key, TurnId: parent.GetTurnId(), Wait: answer, FromCall: true})
	for _, over := range []fault.Reason{fault.AlreadyAnswered, fault.WaitCancelled, fault.WaitNotFound, fault.TurnNotFound, fault.Deleting, fault.InvalidField} {
		if over.Is(err) {
			return nil
		}
	}
	if err == nil {
		p.ring(bellkind.Result, key)
		p.logSkipped(ctx, "dispatch", p.dispatch(ctx, key, res.GetView().GetHead()))
	}
	return err
}

// outcomeOf takes the last turn of a sub-agent's chain.
func outcomeOf(view *idempotencyv1.View) *sessionv1.Wait {
	turn := view.GetEntry().GetTurn()
	state, succeeded := modelproto.StateName(turn.GetState()), turn.GetState() == sessionv1.TurnState_TURN_STATE_SUCCEEDED
	switch {
	case succeeded && turn.GetExpired() && turn.GetAnswer() == "" && view.GetHead().GetCommittedTurnId() != turn.GetTurnId():
		return failedCall("ANSWER_EXPIRED", "the sub-agent succeeded, but its answer passed the turn retention before it could be delivered")
	case succeeded:
		return &sessionv1.Wait{Answer: turn.GetAnswer()}
	case len(turn.GetWaits()) > 0:
		return failedCall("INTERRUPTED", "the sub-agent's waits were cancelled")
	}
	return failedCall(cmp.Or(turn.GetError().GetReason(), state), cmp.Or(turn.GetError().GetMessage(), "the sub-agent's turn ended as "+state))
}

func failedCall(reason, message string) *sessionv1.Wait {
	return &sessionv1.Wait{Error: &sessionv1.TurnError{Reason: reason, Message: message}}
}
