package protocol

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// Interrupt is one write to the ledger, and names its turn, so it can hit no other.
// Without a turn id it takes the running turn, and returns nil if there is none.
func (p *Protocol) Interrupt(ctx context.Context, key, turnID string) (*sessionv1.Turn, error) {
	if turnID == "" {
		head, err := p.ledgerHead(ctx, key)
		if turnID = head.GetRunning().GetTurnId(); turnID == "" {
			return nil, err
		}
	}
	res, err := p.ledger.Interrupt(ctx, &idempotencyv1.InterruptRequest{SessionKey: key, TurnId: turnID})
	view := res.GetView()
	if err == nil && view.GetEntry() == nil {
		view, err = p.FindTurn(ctx, key, turnID)
	}
	if err != nil {
		return nil, err
	}
	if view.GetHead().GetRunning().GetTurnId() == turnID {
		p.notifyHolder(ctx, key, bellkind.Interrupt, "")
	}
	p.logSkipped(ctx, "settle", p.Settle(ctx, key, view))
	return view.GetEntry().GetTurn(), nil
}
