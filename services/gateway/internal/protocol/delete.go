package protocol

import (
	"cmp"
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// Delete erases a session from every service. ifGeneration may be nil.
//
// Its first write closes the generation in the ledger. From then on, whoever
// comes across the session finishes the delete, so it cannot stop halfway.
func (p *Protocol) Delete(ctx context.Context, key string, ifGeneration *int64) error {
	// The record may be gone and the rest still to do. The ledger shows that, if it is read second.
	record, err := p.recordToDelete(ctx, key)
	if err == nil {
		err = p.finishAnyDelete(ctx, key)
	}
	generation := record.GetGeneration()
	switch {
	case err != nil || (ifGeneration != nil && *ifGeneration != generation):
		return err
	case record.GetRecord() == nil:
		return p.eraseTasks(ctx, key, generation) // Only a task can name a session that has no record.
	}
	return p.DeleteFound(ctx, Deletion{key, generation})
}

// DeleteFound is Delete for a generation that has been seen to have a record. A list shows that even of a record that cannot be read.
func (p *Protocol) DeleteFound(ctx context.Context, d Deletion) error {
	for key, generation := d.SessionKey, d.Generation; ctx.Err() == nil; {
		closed, err := p.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: key, Generation: generation})
		head := closed.GetHead()
		if head.GetClosedAt() != nil {
			err = p.finishDelete(ctx, key, head.GetGeneration())
		}
		if err != nil {
			return err
		}
		record, err := p.recordToDelete(ctx, key)
		if err != nil || record.GetGeneration() > generation {
			return err
		}
		// The record is still there, so it is older than the ledger, as after a restore.
		generation = max(generation, head.GetGeneration())
	}
	return ctx.Err()
}

// recordToDelete takes a record that cannot be read for one of the first generation: it has never been written here.
func (p *Protocol) recordToDelete(ctx context.Context, key string) (*recordsv1.Head, error) {
	record, err := p.BriefRecord(ctx, key)
	if fault.UnknownFormat.Is(err) {
		return &recordsv1.Head{Record: new(sessionv1.SessionRecord)}, nil
	}
	return record, err
}

func (p *Protocol) finishAnyDelete(ctx context.Context, key string) error {
	head, err := p.ledgerHead(ctx, key)
	if head.GetClosedAt() == nil {
		return err
	}
	return p.finishDelete(ctx, key, head.GetGeneration())
}

// finishDelete gives the holder of a closed generation its grace period, and then erases.
func (p *Protocol) finishDelete(ctx context.Context, key string, generation int64) error {
	var asked string
	err := p.bells.Wait(ctx, key, []bellkind.Kind{bellkind.Released, bellkind.Evict}, p.deleteGrace, func() (bool, time.Duration, error) {
		// The lease is read first, so the holder of a later generation is never asked to yield.
		lease, err := p.liveLease(ctx, key)
		if lease == nil {
			return true, 0, err
		}
		record, err := p.recordToDelete(ctx, key)
		if err != nil || record.GetGeneration() > generation {
			return true, 0, err
		}
		if asked != lease.GetHolderId() {
			asked = lease.GetHolderId()
			p.ringHolder(lease, bellkind.Interrupt, bellkind.Yield)
		}
		return false, lease.GetRemaining().AsDuration(), nil
	})
	if err != nil {
		return err
	}
	return p.erase(ctx, key, generation)
}

// erase removes a closed generation from all six services, and opens the next. Each step names
// the generation, so a caller that stalls and goes on later cannot harm the session's successor.
func (p *Protocol) erase(ctx context.Context, key string, generation int64) error {
	return p.eraseHolding(ctx, key, generation, "")
}

// eraseHolding is erase for a caller that holds the session itself, and keeps its lease.
func (p *Protocol) eraseHolding(ctx context.Context, key string, generation int64, holderID string) error {
	head, err := p.ledgerHead(ctx, key)
	if isClosing(head, generation) {
		err = p.endCalls(ctx, key, head)
	}
	if err != nil {
		return err
	}
	if _, err := p.inbox.Purge(ctx, &inboxv1.PurgeRequest{SessionKey: key, Generation: generation}); err != nil {
		return err
	}
	record, err := p.recordToDelete(ctx, key)
	if err == nil && record.GetGeneration() <= generation && record.GetHolderId() != holderID {
		err = p.revoke(ctx, key, record.GetHolderId())
	}
	if err != nil {
		return err
	}
	for more := true; more; {
		erased, err := p.records.Erase(ctx, &recordsv1.EraseRequest{SessionKey: key, Generation: generation})
		if more = erased.GetMore(); err != nil || more && ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	if err := p.eraseTasks(ctx, key, generation); err != nil {
		return err
	}
	if head, err = p.ledgerHead(ctx, key); err != nil {
		return err
	}
	if _, err := p.signals.Evict(ctx, &signalv1.EvictRequest{SessionKey: key, Generation: generation, NextRunNumber: head.GetLastNumber() + 1}); err != nil {
		return err
	}
	defer p.ring(bellkind.Evict, key)
	// One call usually does it all, so a caller that has gone still makes the first.
	for {
		res, err := p.ledger.Reopen(ctx, &idempotencyv1.ReopenRequest{SessionKey: key, Generation: generation})
		if err != nil || res.GetDone() {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// dropDeleted takes a generation whose record is gone out of the inbox. If the ledger has
// lost the delete's first write, it still has that generation's turns, which nobody can run.
func (p *Protocol) dropDeleted(ctx context.Context, key string, generation int64) error {
	closed, err := p.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: key, Generation: generation})
	if isClosing(closed.GetHead(), generation) {
		return p.erase(ctx, key, generation)
	}
	if err == nil {
		_, err = p.inbox.Purge(ctx, &inboxv1.PurgeRequest{SessionKey: key, Generation: generation})
	}
	return err
}

// refuseIfDeleted ends a claim on a generation that is gone. Such a claim
// can have a live lease, if it was made just before the record was erased.
func (p *Protocol) refuseIfDeleted(ctx context.Context, c Claim, head *idempotencyv1.Head) error {
	if head.GetGeneration() <= c.Generation {
		return nil
	}
	record, err := p.BriefRecord(ctx, c.SessionKey)
	if record.GetRecord() != nil && record.GetGeneration() < head.GetGeneration() {
		// The record is older than the ledger, as after a restore. Catching up lets the next claim work.
		_, err = p.records.Provision(ctx, &recordsv1.ProvisionRequest{
			SessionKey: c.SessionKey, Agent: record.GetRecord().GetAgent(), MustExist: true, MinGeneration: head.GetGeneration(),
		})
	}
	return cmp.Or(err, p.lose(ctx, c))
}

func isClosing(head *idempotencyv1.Head, generation int64) bool {
	return head.GetClosedAt() != nil && head.GetGeneration() == generation
}
