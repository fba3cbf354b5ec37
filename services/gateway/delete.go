package gateway

import (
	"cmp"
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// DeleteRecord implements RecordService.
//
// Its first write closes the generation in the ledger. From then on, whoever
// comes across the session finishes the delete, so it cannot stop halfway.
func (g *Gateway) DeleteRecord(ctx context.Context, req *sessionv1.DeleteRecordRequest) (*sessionv1.DeleteRecordResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Count("ifGeneration", req.GetIfGeneration())); err != nil {
		return nil, err
	}
	key, res := keyOf(ctx, req.GetSessionId()), new(sessionv1.DeleteRecordResponse)
	// A retry may find the record gone and the rest still to do.
	if err := g.finishAnyDelete(ctx, key); err != nil {
		return nil, err
	}
	record, err := g.recordToDelete(ctx, key)
	generation := record.GetGeneration()
	switch {
	case err != nil || (req.IfGeneration != nil && req.GetIfGeneration() != generation):
		return res, err
	case record.GetRecord() == nil:
		return res, g.eraseTasks(ctx, key, generation) // Only a task can name a session that has no record.
	}

	for {
		closed, err := g.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: key, Generation: generation})
		head := closed.GetHead()
		if head.GetClosedAt() != nil {
			err = g.finishDelete(ctx, key, head.GetGeneration())
		}
		if err == nil {
			record, err = g.recordToDelete(ctx, key)
		}
		if err != nil || record.GetGeneration() > generation {
			return res, err
		}
		// The record is still there, so it is older than the ledger, as after a restore.
		generation = max(generation, head.GetGeneration())
	}
}

// recordToDelete takes a record that cannot be read for one of the first generation: it has never been written here.
func (g *Gateway) recordToDelete(ctx context.Context, key string) (*recordsv1.Head, error) {
	record, err := g.recordHead(ctx, key)
	if fault.UnknownFormat.Is(err) {
		return &recordsv1.Head{Record: new(sessionv1.SessionRecord)}, nil
	}
	return record, err
}

func (g *Gateway) finishAnyDelete(ctx context.Context, key string) error {
	head, err := g.ledgerHead(ctx, key)
	if head.GetClosedAt() == nil {
		return err
	}
	return g.finishDelete(ctx, key, head.GetGeneration())
}

// finishDelete gives the holder of a closed generation its grace period, and then erases.
func (g *Gateway) finishDelete(ctx context.Context, key string, generation int64) error {
	g.bells.Ring(bells.Yield, key)
	p := parking{key: key, kinds: []bells.Kind{bells.Released, bells.Evict}, until: time.Now().Add(g.config.DeleteGrace)}
	err := g.park(ctx, &p, func() (bool, error) {
		record, err := g.recordToDelete(ctx, key)
		if err != nil || record.GetGeneration() > generation {
			return true, err
		}
		lease, err := g.liveLease(ctx, key)
		p.lookWithin = lease.GetRemaining().AsDuration()
		return lease == nil, err
	})
	if err != nil {
		return err
	}
	return g.erase(ctx, key, generation)
}

// erase removes a closed generation from all six services, and opens the next. Each step names
// the generation, so a caller that stalls and goes on later cannot harm the session's successor.
func (g *Gateway) erase(ctx context.Context, key string, generation int64) error {
	if _, err := g.inbox.Purge(ctx, &inboxv1.PurgeRequest{SessionKey: key, Generation: generation}); err != nil {
		return err
	}
	record, err := g.recordToDelete(ctx, key)
	if err == nil && record.GetGeneration() <= generation {
		err = g.revoke(ctx, key, record)
	}
	if err != nil {
		return err
	}
	if _, err := g.records.Erase(ctx, &recordsv1.EraseRequest{SessionKey: key, Generation: generation}); err != nil {
		return err
	}
	if err := g.eraseTasks(ctx, key, generation); err != nil {
		return err
	}
	if _, err := g.signals.Evict(ctx, &signalv1.EvictRequest{SessionKey: key, Generation: generation}); err != nil {
		return err
	}
	defer g.bells.Ring(bells.Evict, key)
	for {
		res, err := g.ledger.Reopen(ctx, &idempotencyv1.ReopenRequest{SessionKey: key, Generation: generation})
		if err != nil || res.GetDone() {
			return err
		}
	}
}

// refuseIfDeleted ends a claim on a generation that is gone. Such a claim
// can have a live lease, if it was made just before the record was erased.
func (g *Gateway) refuseIfDeleted(ctx context.Context, c claim, head *idempotencyv1.Head) error {
	if head.GetGeneration() <= c.Generation {
		return nil
	}
	record, err := g.recordHead(ctx, c.key)
	if record.GetRecord() != nil && record.GetGeneration() < head.GetGeneration() {
		// The record is older than the ledger, as after a restore. Catching up lets the next claim work.
		_, err = g.records.Provision(ctx, &recordsv1.ProvisionRequest{
			SessionKey: c.key, Agent: record.GetRecord().GetAgent(), MustExist: true, MinGeneration: head.GetGeneration(),
		})
	}
	return cmp.Or(err, g.letGo(ctx, c), errLeaseLost())
}
