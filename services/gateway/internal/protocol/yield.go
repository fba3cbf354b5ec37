package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// RequestYield asks the session's newest claim to release, or with force ends that claim. ifFence may be nil.
func (p *Protocol) RequestYield(ctx context.Context, key string, ifFence *int64, force bool) error {
	record, err := Existing(ctx, key, p.BriefRecord)
	if err != nil || (ifFence != nil && *ifFence != record.GetFence()) {
		return err
	}
	ask := &idempotencyv1.AskYieldRequest{SessionKey: key, Fence: record.GetFence(), HolderId: record.GetHolderId()}
	if !force {
		if _, err := p.ledger.AskYield(ctx, ask); err != nil || record.GetHolderId() == "" {
			return err
		}
		p.notifyHolder(ctx, key, bellkind.Yield, record.GetHolderId())
		return nil
	}

	// The lease goes first too, since the new fence erases the holder id that a retry would need for that.
	if err := p.revoke(ctx, key, record.GetHolderId()); err != nil {
		return err
	}
	if err := p.fenceOff(ctx, key, record, 0); err != nil {
		return err
	}
	// A change in the ledger is what wakes the holder's waiting calls if the bell is lost.
	_, err = p.ledger.AskYield(ctx, ask)
	p.logSkipped(ctx, "ask to yield", err)
	head, err := p.recoverAbandoned(ctx, key)
	p.logSkipped(ctx, "recover", cmp.Or(err, p.dispatch(ctx, key, head)))
	return nil
}
