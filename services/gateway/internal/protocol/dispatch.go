package protocol

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// A session with work must be known to its holder, or else be in the inbox. Whoever adds work reads the lease
// afterwards, and whoever ends a lease reads the ledger afterwards, so at least one of the two sees the other.

// hasWork reports whether a worker would have a turn to start or to recover.
func hasWork(head *idempotencyv1.Head) bool {
	return (HasStartable(head) || head.GetRunning() != nil) && head.GetClosedAt() == nil && head.GetImporting() == nil
}

// HasStartable reports whether a turn is queued, and no open wait holds it back.
func HasStartable(head *idempotencyv1.Head) bool { return head.GetQueued() > 0 && !isWaiting(head) }

func isWaiting(head *idempotencyv1.Head) bool { return head.GetChain().GetWaitingSince() != nil }

// announce follows a write to the ledger that may have stopped a turn, ended waits or let a turn start.
func (p *Protocol) announce(ctx context.Context, key string, view *idempotencyv1.View) error {
	head := view.GetHead()
	if head.GetRunning().GetInterrupted() {
		p.notifyHolder(ctx, key, bellkind.Interrupt, "")
	}
	p.ring(bellkind.Result, key) // A change to a wait has no ending, whose bell would wake those who follow the chain.
	var err error
	if HasStartable(head) {
		err = p.dispatch(ctx, key, head)
	}
	p.logSkipped(ctx, "settle", p.Settle(ctx, key, view))
	return err
}

// dispatch tells the holder of a session's work, or finds the session a worker.
func (p *Protocol) dispatch(ctx context.Context, key string, head *idempotencyv1.Head) error {
	if !hasWork(head) {
		return nil
	}
	lease, err := p.liveLease(ctx, key)
	if lease != nil {
		p.ringHolder(lease, bellkind.Input)
		return nil
	}
	// If there is a holder after all, the worker that takes the session from the inbox finds that out, and rings it.
	p.logSkipped(ctx, "find the holder", err)
	return p.deliver(ctx, key, head)
}

func (p *Protocol) deliver(ctx context.Context, key string, head *idempotencyv1.Head) error {
	if _, err := p.inbox.Deliver(ctx, &inboxv1.DeliverRequest{SessionKey: key, Generation: head.GetGeneration(), Agent: head.GetAgent()}); err != nil {
		return err
	}
	p.ring(bellkind.WorkReady, inTenantOf(key, head.GetAgent()))
	return nil
}

// ringHolder reaches the calls that wait on the session, and the stream of the lease's worker if it has one.
func (p *Protocol) ringHolder(lease *leasev1.Lease, kinds ...bellkind.Kind) {
	for _, kind := range kinds {
		bell := &signalv1.Bell{Kind: kind, Key: lease.GetSessionKey(), WorkerKey: lease.GetWorkerKey()}
		if bell.GetWorkerKey() != "" && (kind == bellkind.Yield || kind == bellkind.Released) {
			bell.ClaimId = ClaimID(lease.GetSessionKey(), lease.GetHolderId())
		}
		p.bells.Ring(bell)
	}
}

// notifyHolder follows a change in the ledger, where a holder that misses the bell finds it.
func (p *Protocol) notifyHolder(ctx context.Context, key string, kind bellkind.Kind, ifHolderID string) {
	lease, err := p.liveLease(ctx, key)
	p.logSkipped(ctx, "find the holder", err)
	if lease == nil || ifHolderID != "" && ifHolderID != lease.GetHolderId() {
		lease = &leasev1.Lease{SessionKey: key}
	}
	p.ringHolder(lease, kind)
}
