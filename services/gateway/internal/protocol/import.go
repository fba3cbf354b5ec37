package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const importHolder = "import"

// Import stores one part of an exported session. Each call takes a claim of its own, so an importer that dies leaves none.
func (p *Protocol) Import(ctx context.Context, key string, req *sessionv1.ImportRecordRequest) (*sessionv1.ImportRecordResponse, error) {
	if err := checkChildIDs(key, req); err != nil {
		return nil, err
	}
	c := Claim{SessionKey: key, Lease: limits.DefaultLease, HolderID: NewHolderID(importHolder, req.GetImportId(), key)}
	res := &sessionv1.ImportRecordResponse{StoredTurns: int32(len(req.GetTurns()))}
	// This comes before the claim, so that a session that exists is left alone, and so is its holder.
	record, err := p.provisionImport(ctx, c.SessionKey, req)
	switch {
	case record.GetImporting():
		return res, p.importUnderClaim(ctx, c, req, res)
	case err == nil || fault.SessionExists.Is(err):
		res.Complete = true
		// An earlier call may have been cut off after it had completed the record.
		return res, cmp.Or(p.finishAnyImport(ctx, c.SessionKey), err)
	}
	return nil, err
}

func (p *Protocol) provisionImport(ctx context.Context, key string, req *sessionv1.ImportRecordRequest) (*recordsv1.Head, error) {
	terms := importTerms(req)
	if terms.GetBegin() {
		head, err := p.ledgerHead(ctx, key)
		if head.GetClosedAt() != nil {
			err = p.finishDelete(ctx, key, head.GetGeneration())
		}
		if err != nil {
			return nil, err
		}
		terms.MinGeneration, terms.MinFence = head.GetGeneration(), head.GetImportFence()
	}
	provisioned, err := p.records.Provision(ctx, &recordsv1.ProvisionRequest{SessionKey: key, Import: terms})
	return provisioned.GetHead(), err
}

func importTerms(req *sessionv1.ImportRecordRequest) *recordsv1.ImportTerms {
	record := req.GetRecord()
	return &recordsv1.ImportTerms{
		ImportId: req.GetImportId(), Begin: record != nil, Owner: record.GetOwner(), SubAgent: record.GetParent() != nil,
		TranscriptBytes: req.GetTranscriptBytes(), ValueBytes: req.GetValueBytes(), FileBytes: record.GetFileBytes(), FileCount: req.GetFileCount(),
	}
}

// importUnderClaim stores the turns first, since the record's write may complete the import.
func (p *Protocol) importUnderClaim(ctx context.Context, c Claim, req *sessionv1.ImportRecordRequest, res *sessionv1.ImportRecordResponse) error {
	defer func() { p.logSkipped(ctx, "release", p.releaseLease(ctx, c.SessionKey, c.HolderID)) }()
	lease, retry, err := p.elect(ctx, c, "")
	if err != nil {
		return err
	}
	if lease.GetHolderId() != c.HolderID {
		return fault.Held.Errorf("the session is held by %q", cmp.Or(holderid.Name(lease.GetHolderId()), "another importer"))
	}
	record, err := p.fence(ctx, c, Terms{}, func() bool { return retry })
	if fault.SessionNotFound.Is(err) || err == nil && record.GetImportId() != req.GetImportId() {
		return fault.ImportLost.Errorf("session %q has been deleted, or taken over by another import, since this import began", sessionID(c.SessionKey))
	} else if err != nil {
		return err
	}
	c.Fence, c.Generation = record.GetFence(), record.GetGeneration()

	if record.GetImporting() {
		turns, err := p.importTurns(ctx, c, req)
		if err != nil {
			return err
		}
		if turns == nil {
			res.StoredTurns, res.SkippedTurns = 0, res.GetStoredTurns()
		}
		req.Turns = nil
		record, err = p.WriteRecord(ctx, c, &recordsv1.WriteRequest{Change: &recordsv1.Change{
			Side: &recordsv1.Change_Import{Import: req}, TurnsMissing: turns.GetStored() < turns.GetTurnCount(),
		}})
		if err != nil || record.GetImporting() {
			return err
		}
	}
	res.Complete = true
	return p.finishAnyImport(ctx, c.SessionKey)
}

// importTurns returns nil if the ledger keeps the turns that it has.
func (p *Protocol) importTurns(ctx context.Context, c Claim, req *sessionv1.ImportRecordRequest) (*idempotencyv1.UnfinishedImport, error) {
	importer := &idempotencyv1.Importer{ImportId: req.GetImportId(), Generation: c.Generation, Fence: c.Fence}
	progress, err := p.prepareLedger(ctx, c.SessionKey, importer, req)
	if err != nil {
		return nil, err
	}
	for i, turn := range req.GetTurns() {
		if before := req.GetTurnsBefore() + int32(i); progress != nil && before >= progress.GetStored() {
			added, err := p.ledger.Import(ctx, &idempotencyv1.ImportRequest{SessionKey: c.SessionKey, Importer: importer, TurnsBefore: before, Turn: turn})
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			progress = added.GetImporting()
		}
	}
	return progress, nil
}

// prepareLedger marks the ledger, or returns nil if that keeps the turns that it has.
func (p *Protocol) prepareLedger(ctx context.Context, key string, importer *idempotencyv1.Importer, req *sessionv1.ImportRecordRequest) (*idempotencyv1.UnfinishedImport, error) {
	record := req.GetRecord()
	for {
		prepared, err := p.ledger.PrepareImport(ctx, &idempotencyv1.PrepareImportRequest{
			SessionKey: key, Importer: importer, Begin: record != nil, Agent: record.GetAgent(), Owner: record.GetOwner(), Parent: record.GetParent(),
			TurnCount: req.GetTurnCount(), ResumedTurnId: req.GetResumedTurnId(), CommittedTurnId: req.GetLastTurn().GetTurnId(), Chains: req.GetChains(),
		})
		if err := cmp.Or(err, ctx.Err()); err != nil || prepared.GetDone() {
			return prepared.GetImporting(), err
		}
	}
}

func (p *Protocol) finishAnyImport(ctx context.Context, key string) error {
	head, err := p.ledgerHead(ctx, key)
	if head.GetImporting() == nil {
		return err
	}
	return p.finishImport(ctx, key, head)
}

// finishImport lifts the ledger's mark if the record's has been lifted. Anyone may repeat it.
func (p *Protocol) finishImport(ctx context.Context, key string, head *idempotencyv1.Head) error {
	record, err := p.BriefRecord(ctx, key)
	if err != nil || record.GetImporting() || record.GetImportId() != head.GetImporting().GetImportId() {
		return err
	}
	finish := &idempotencyv1.FinishImportRequest{SessionKey: key, ImportId: record.GetImportId(), Generation: record.GetGeneration()}
	if _, err := p.ledger.FinishImport(ctx, finish); err != nil {
		return err
	}
	if head, err = p.ledgerHead(ctx, key); err != nil {
		return err
	}
	p.logSkipped(ctx, "send the outbox", p.sendOutbox(ctx, key, head))
	return p.dispatch(ctx, key, head)
}

// ImportGrant stores a grant of the agent with a key.
func (p *Protocol) ImportGrant(ctx context.Context, agentKey string, grant *sessionv1.Grant) error {
	_, err := p.records.PutGrant(ctx, &recordsv1.PutGrantRequest{Grantee: &recordsv1.Grantee{Key: agentKey, Scope: sessionv1.Scope_SCOPE_AGENT}, Grant: grant})
	return err
}
