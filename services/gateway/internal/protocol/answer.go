package protocol

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// Answer ends one wait, and returns the turn that resumes the suspended one, if there is one yet. ifOwner is empty but for a user.
func (p *Protocol) Answer(ctx context.Context, key, turnID, ifOwner string, answer *sessionv1.Wait) (*sessionv1.Turn, error) {
	res, err := p.ledger.Answer(ctx, &idempotencyv1.AnswerRequest{SessionKey: key, TurnId: turnID, Wait: answer, IfOwner: ifOwner})
	if err != nil {
		return nil, err
	}
	p.logSkipped(ctx, "dispatch", p.announce(ctx, key, res.GetView()))
	return res.GetView().GetEntry().GetTurn(), nil
}

// waitsAsAsked keeps only the fields that a worker sets, and names each sub-agent's session.
func waitsAsAsked(key, turnID string, asked []*sessionv1.Wait) (waits []*sessionv1.Wait) {
	for _, from := range asked {
		wait := &sessionv1.Wait{Name: from.GetName(), Question: from.GetQuestion(), Timeout: from.GetTimeout(), ForOwner: from.GetForOwner(), Grant: from.GetGrant()}
		if call := from.GetCall(); call != nil {
			wait.Call = &sessionv1.Call{
				Agent: call.GetAgent(), Input: call.GetInput(), MaxAttempts: call.GetMaxAttempts(), SessionId: childID(key, turnID, from.GetName()),
			}
		}
		waits = append(waits, wait)
	}
	return waits
}
