package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// HandBack says what becomes of a turn that is running when its claim is released. See ReleaseRequest.
type HandBack struct {
	Requeue     bool
	BegunTurnID string
}

// Release gives a session up, and recovers the turn that is running under the claim, if any. A stale claim is no error.
func (p *Protocol) Release(ctx context.Context, c Claim, back HandBack) error {
	if back != (HandBack{}) {
		_, err := p.checkFence(ctx, c)
		if fault.LeaseLost.Is(err) {
			return nil
		}
		if err == nil {
			// This only sets a flag: the turn may still commit until the fence is raised.
			_, err = p.ledger.HandBack(ctx, &idempotencyv1.HandBackRequest{SessionKey: c.SessionKey, Fence: c.Fence, BegunTurnId: back.BegunTurnID})
		}
		if err != nil {
			return err
		}
	}
	if err := p.endLease(ctx, c.SessionKey, c.HolderID); err != nil {
		return err
	}
	head, err := p.ledgerHead(ctx, c.SessionKey)
	if runsUnder(head.GetRunning(), c) {
		recovered, err := p.recoverAbandoned(ctx, c.SessionKey)
		p.logSkipped(ctx, "recover", err)
		head = cmp.Or(recovered, head)
	}
	p.logSkipped(ctx, "dispatch", cmp.Or(err, p.dispatch(ctx, c.SessionKey, head)))
	return nil
}

// endLease ends a holder's lease, if it still has it, and wakes whoever wants the session. The caller dispatches the session's work.
func (p *Protocol) endLease(ctx context.Context, key, holderID string) error {
	if _, err := p.leases.Release(ctx, &leasev1.ReleaseRequest{SessionKey: key, HolderId: holderID}); err != nil {
		return err
	}
	p.ring(bellkind.Released, key)
	return nil
}

// releaseLease is endLease, and then dispatches the session's work.
func (p *Protocol) releaseLease(ctx context.Context, key, holderID string) error {
	if err := p.endLease(ctx, key, holderID); err != nil {
		return err
	}
	head, err := p.ledgerHead(ctx, key)
	p.logSkipped(ctx, "dispatch", cmp.Or(err, p.dispatch(ctx, key, head)))
	return nil
}

// revoke releases a lease whose worker has not asked for that, and tells the worker. Naming the holder spares any later claim.
func (p *Protocol) revoke(ctx context.Context, key, holderID string) error {
	lease, err := p.liveLease(ctx, key)
	if lease == nil || lease.GetHolderId() != holderID {
		return err
	}
	if err := p.releaseLease(ctx, key, holderID); err != nil {
		return err
	}
	p.ringHolder(lease, bellkind.Released)
	return nil
}
