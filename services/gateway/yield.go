package gateway

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// RequestYield implements RecordService.
func (g *Gateway) RequestYield(ctx context.Context, req *sessionv1.RequestYieldRequest) (*sessionv1.RequestYieldResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Count("ifFence", req.GetIfFence())); err != nil {
		return nil, err
	}
	key, res := keyOf(ctx, req.GetSessionId()), new(sessionv1.RequestYieldResponse)
	record, err := existing(ctx, key, g.recordHead)
	if err != nil || (req.IfFence != nil && req.GetIfFence() != record.GetStamp()) {
		return res, err
	}
	ask := &idempotencyv1.AskYieldRequest{SessionKey: key, Fence: record.GetStamp()}
	if !req.GetForce() {
		_, err := g.ledger.AskYield(ctx, ask)
		g.bells.Ring(bells.Yield, key)
		return res, err
	}

	if err := g.revoke(ctx, key, record); err != nil {
		return nil, err
	}
	if err := g.fenceOff(ctx, key, record.GetStamp()); err != nil {
		return nil, err
	}
	// A change in the ledger is what wakes the holder's parked calls if the bell is lost.
	_, err = g.ledger.AskYield(ctx, ask)
	g.leftToSweeper(ctx, "recover", cmp.Or(g.recoverAbandoned(ctx, key), err))
	return res, nil
}
