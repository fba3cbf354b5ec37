package gateway

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// Release implements HolderService.
func (g *Gateway) Release(ctx context.Context, req *sessionv1.ReleaseRequest) (*sessionv1.ReleaseResponse, error) {
	c, err := g.openClaim(ctx, req.GetClaim(), check.OptionalID("begunTurnId", req.GetBegunTurnId()))
	if fault.LeaseLost.Is(err) {
		return &sessionv1.ReleaseResponse{}, nil
	}
	if err == nil && (req.GetRequeue() || req.GetBegunTurnId() != "") {
		// This only sets a flag: the turn may still commit until the record is stamped again.
		_, err = g.ledger.HandBack(ctx, &idempotencyv1.HandBackRequest{SessionKey: c.key, Fence: c.Fence, BegunTurnId: req.GetBegunTurnId()})
	}
	if err != nil {
		return nil, err
	}
	if err := g.letGo(ctx, c); err != nil {
		return nil, err
	}
	head, err := g.ledgerHead(ctx, c.key)
	if head.GetRunning() != nil {
		err = g.recoverAbandoned(ctx, c.key)
	}
	g.leftToSweeper(ctx, "recover", err)
	return &sessionv1.ReleaseResponse{}, nil
}

// letGo ends a claim's lease, if it still has it, and wakes whoever wants the session.
func (g *Gateway) letGo(ctx context.Context, c claim) error {
	if _, err := g.leases.Release(ctx, &leasev1.ReleaseRequest{SessionKey: c.key, HolderId: c.HolderID}); err != nil {
		return err
	}
	g.bells.Ring(bells.Released, c.key)
	if c.Fence == 0 {
		return nil // It never stamped the record, so it has no hold.
	}
	res, err := g.inbox.LetGo(ctx, &inboxv1.LetGoRequest{SessionKey: c.key, Fence: c.Fence})
	g.leftToSweeper(ctx, "end hold", err)
	if agent := res.GetReadyAgent(); agent != "" {
		g.ringWorkers(c.key, agent)
	}
	return nil
}

func (g *Gateway) ringWorkers(sessionKey, agent string) {
	tenant, _ := keys.Split(sessionKey)
	g.bells.Ring(bells.WorkReady, keys.Scope(tenant, agent))
}

// revoke ends the lease of the claim that stamped the record. Naming it spares any later claim.
func (g *Gateway) revoke(ctx context.Context, key string, record *recordsv1.Head) error {
	if record.GetHolderId() == "" {
		return nil
	}
	return g.letGo(ctx, claim{key: key, HolderID: record.GetHolderId(), Fence: record.GetStamp()})
}
