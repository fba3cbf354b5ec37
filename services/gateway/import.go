package gateway

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const importHolder = "import"

// ImportRecord implements RecordService. Each call takes a claim of its own, so an importer that dies leaves none.
func (g *Gateway) ImportRecord(ctx context.Context, req *sessionv1.ImportRecordRequest) (*sessionv1.ImportRecordResponse, error) {
	if err := check.Import(req); err != nil {
		return nil, err
	}
	c := claim{
		key: keyOf(ctx, req.GetSessionId()), SessionID: req.GetSessionId(), Lease: limits.DefaultLease,
		HolderID: newHolderID(importHolder, req.GetImportId(), tenantOf(ctx), req.GetSessionId()),
	}
	res := &sessionv1.ImportRecordResponse{StoredTurns: int32(len(req.GetTurns()))}
	// This comes before the claim, so that a session that exists is left alone, and so is its holder.
	record, err := g.provisionImport(ctx, c.key, req)
	switch {
	case record.GetImporting():
		return res, g.importUnderClaim(ctx, c, req, res)
	case err == nil || fault.SessionExists.Is(err):
		res.Complete = true
		// An earlier call may have been cut off after it had completed the record.
		return res, cmp.Or(g.finishAnyImport(ctx, c.key), err)
	}
	return nil, err
}

func (g *Gateway) provisionImport(ctx context.Context, key string, req *sessionv1.ImportRecordRequest) (*recordsv1.Head, error) {
	terms := &recordsv1.ImportTerms{ImportId: req.GetImportId(), Begin: req.GetRecord() != nil, TranscriptBytes: req.GetTranscriptBytes()}
	if terms.GetBegin() {
		head, err := g.ledgerHead(ctx, key)
		if head.GetClosedAt() != nil {
			err = g.finishDelete(ctx, key, head.GetGeneration())
		}
		if err != nil {
			return nil, err
		}
		terms.MinGeneration, terms.MinStamp = head.GetGeneration(), head.GetImportFence()
	}
	provisioned, err := g.records.Provision(ctx, &recordsv1.ProvisionRequest{SessionKey: key, Import: terms})
	return provisioned.GetHead(), err
}

// importUnderClaim stores the turns first, since the record's write may complete the import.
func (g *Gateway) importUnderClaim(ctx context.Context, c claim, req *sessionv1.ImportRecordRequest, res *sessionv1.ImportRecordResponse) error {
	// It is let go without its fence as long as the inbox has none of its turns, and so no hold to end.
	held := claim{key: c.key, HolderID: c.HolderID}
	defer func() { g.leftToSweeper(ctx, "release", g.letGo(ctx, held)) }()
	lease, retry, err := g.elect(ctx, c)
	if err != nil {
		return err
	}
	if lease.GetHolderId() != c.HolderID {
		return fault.Held.Errorf("the session is held by %q", cmp.Or(holderName(lease.GetHolderId()), "another importer"))
	}
	record, err := g.stamp(ctx, c, terms{}, func() bool { return retry })
	if fault.SessionNotFound.Is(err) || err == nil && record.GetImportId() != req.GetImportId() {
		return fault.ImportLost.Errorf("session %q has been deleted, or taken over by another import, since this import began", c.SessionID)
	} else if err != nil {
		return err
	}
	c.Fence, c.Generation = record.GetStamp(), record.GetGeneration()

	if record.GetImporting() {
		turns, err := g.importTurns(ctx, c, req)
		if err != nil {
			return err
		}
		if turns == nil {
			res.StoredTurns, res.SkippedTurns = 0, res.GetStoredTurns()
		}
		req.Turns = nil
		record, err = g.writeRecord(ctx, c, &recordsv1.WriteRequest{Change: &recordsv1.Change{
			Side: &recordsv1.Change_Import{Import: req}, TurnsMissing: turns.GetStored() < turns.GetTurnCount(),
		}})
		if err != nil || record.GetImporting() {
			return err
		}
	}
	res.Complete, held = true, c
	return g.finishAnyImport(ctx, c.key)
}

// importTurns returns nil if the ledger keeps the turns that it has.
func (g *Gateway) importTurns(ctx context.Context, c claim, req *sessionv1.ImportRecordRequest) (*idempotencyv1.UnfinishedImport, error) {
	importer := &idempotencyv1.Importer{ImportId: req.GetImportId(), Generation: c.Generation, Fence: c.Fence}
	var prepared *idempotencyv1.PrepareImportResponse
	for !prepared.GetDone() {
		var err error
		prepared, err = g.ledger.PrepareImport(ctx, &idempotencyv1.PrepareImportRequest{
			SessionKey: c.key, Importer: importer,
			Begin: req.GetRecord() != nil, Agent: req.GetRecord().GetAgent(), TurnCount: req.GetTurnCount(), ResumedTurnId: req.GetResumedTurnId(),
		})
		if err != nil {
			return nil, err
		}
	}
	progress := prepared.GetImporting()
	for i, turn := range req.GetTurns() {
		if before := req.GetTurnsBefore() + int32(i); progress != nil && before >= progress.GetStored() {
			added, err := g.ledger.Import(ctx, &idempotencyv1.ImportRequest{SessionKey: c.key, Importer: importer, TurnsBefore: before, Turn: turn})
			if err != nil {
				return nil, err
			}
			progress = added.GetImporting()
		}
	}
	return progress, nil
}

func (g *Gateway) finishAnyImport(ctx context.Context, key string) error {
	head, err := g.ledgerHead(ctx, key)
	if head.GetImporting() == nil {
		return err
	}
	return g.finishImport(ctx, key, head)
}

// finishImport lifts the ledger's mark if the record's has been lifted. Anyone may repeat it.
// The queued turns go to the inbox first, so that no new turn can get ahead of them.
func (g *Gateway) finishImport(ctx context.Context, key string, head *idempotencyv1.Head) error {
	record, err := g.recordHead(ctx, key)
	if err != nil || record.GetImporting() || record.GetImportId() != head.GetImporting().GetImportId() {
		return err
	}
	if head.GetImporting().GetTurnCount() > 0 {
		if err := g.redeliver(ctx, key, head); err != nil {
			return err
		}
	}
	_, err = g.ledger.FinishImport(ctx, &idempotencyv1.FinishImportRequest{SessionKey: key, ImportId: record.GetImportId(), Generation: record.GetGeneration()})
	return err
}
