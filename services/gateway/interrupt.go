package gateway

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// Interrupt implements TurnService. It is one write to the ledger, and names its turn, so it can hit no other.
func (g *Gateway) Interrupt(ctx context.Context, req *sessionv1.InterruptRequest) (*sessionv1.InterruptResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.OptionalID("turnId", req.GetTurnId())); err != nil {
		return nil, err
	}
	key, turnID := keyOf(ctx, req.GetSessionId()), req.GetTurnId()
	if turnID == "" {
		head, err := g.ledgerHead(ctx, key)
		if turnID = head.GetRunning().GetTurnId(); turnID == "" {
			return &sessionv1.InterruptResponse{}, err
		}
	}

	res, err := g.ledger.Interrupt(ctx, &idempotencyv1.InterruptRequest{SessionKey: key, TurnId: turnID})
	view := res.GetView()
	if err == nil && view.GetEntry() == nil {
		view, err = g.findTurn(ctx, key, turnID)
	}
	if err != nil {
		return nil, err
	}
	g.bells.Ring(bells.Interrupt, key)
	g.leftToSweeper(ctx, "settle", g.settle(ctx, key, view))
	return &sessionv1.InterruptResponse{Turn: view.GetEntry().GetTurn()}, nil
}
