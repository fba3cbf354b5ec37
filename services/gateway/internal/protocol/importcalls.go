package protocol

import (
	"context"
	"errors"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// A session and its sub-agents are exported at different moments, and imported in any order. So each looks for the other.

// errNotYet keeps an item in the outbox, and is no failure.
var errNotYet = errors.New("the other session has not been imported yet")

// checkChildIDs keeps a session from answering or cancelling the calls of others, and lets a delete find its sub-agents.
func checkChildIDs(key string, req *sessionv1.ImportRecordRequest) error {
	if parent := req.GetRecord().GetParent(); parent != nil && sessionID(key) != childID(inTenantOf(key, parent.GetSessionId()), parent.GetTurnId(), parent.GetWait()) {
		return fault.InvalidField.Errorf("sessionId is not the one that record.parent gave its sub-agent: neither session can be renamed")
	}
	for _, exported := range req.GetTurns() {
		turn := exported.GetTurn()
		for _, wait := range turn.GetWaits() {
			if modelproto.MakesCall(turn, wait) && wait.GetCall().GetSessionId() != childID(key, turn.GetTurnId(), wait.GetName()) {
				return fault.InvalidField.Errorf("wait %q of turn %s names another session's sub-agent: neither session can be renamed", wait.GetName(), turn.GetTurnId())
			}
		}
	}
	return nil
}

// findChild leaves a session that has come to startCall, which puts no second turn in it.
func (p *Protocol) findChild(ctx context.Context, key string, view *idempotencyv1.View, wait *sessionv1.Wait, giveUpAt time.Time) error {
	if wait.GetState() != sessionv1.WaitState_WAIT_STATE_OPEN {
		return nil
	}
	child, err := p.BriefRecord(ctx, inTenantOf(key, wait.GetCall().GetSessionId()))
	switch {
	case err != nil:
		return err
	case child.GetRecord() != nil && !child.GetImporting():
		return p.startCall(ctx, key, view, wait)
	case p.uptime.now().Before(giveUpAt):
		return errNotYet
	}
	parent := &sessionv1.Parent{SessionId: sessionID(key), TurnId: view.GetEntry().GetTurn().GetTurnId(), Wait: wait.GetName()}
	return p.answerCall(ctx, key, parent, failedCall(fault.SessionNotFound.Name, "the sub-agent's session was not imported with its parent"))
}

// findParent does not wait for one that has not come, since that will look for its children.
func (p *Protocol) findParent(ctx context.Context, key string, call *idempotencyv1.CalledBy) error {
	parent := call.GetParent()
	if call.GetOver() {
		return p.answerParent(ctx, key, call)
	}
	view, err := p.ledgerView(ctx, inTenantOf(key, parent.GetSessionId()), parent.GetTurnId())
	wait := modelproto.FindWait(view.GetEntry().GetTurn(), parent.GetWait())
	if wait == nil || wait.GetState() == sessionv1.WaitState_WAIT_STATE_OPEN {
		return err
	}
	return p.cancelCall(ctx, inTenantOf(key, parent.GetSessionId()), parent.GetTurnId(), wait)
}
