package gateway

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/check"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/limits"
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
	// This comes before the claim, so that a session that exists is left alone, and so is its holder.
	provisioned, err := g.records.Provision(ctx, &recordsv1.ProvisionRequest{SessionKey: c.key, Import: &recordsv1.ImportTerms{
		ImportId: req.GetImportId(), Begin: req.GetRecord() != nil, TranscriptBytes: req.GetTranscriptBytes(),
	}})
	record := provisioned.GetHead()
	if record.GetImporting() {
		record, err = g.importUnderClaim(ctx, c, req)
	}
	return &sessionv1.ImportRecordResponse{Complete: !record.GetImporting()}, err
}

func (g *Gateway) importUnderClaim(ctx context.Context, c claim, req *sessionv1.ImportRecordRequest) (*recordsv1.Head, error) {
	// It is let go without its fence, since it has no hold in the inbox to end.
	defer func() { g.leftToSweeper(ctx, "release", g.letGo(ctx, claim{key: c.key, HolderID: c.HolderID})) }()
	lease, retry, err := g.elect(ctx, c)
	if err != nil {
		return nil, err
	}
	if lease.GetHolderId() != c.HolderID {
		return nil, fault.Held.Errorf("the session is held by %q", cmp.Or(holderName(lease.GetHolderId()), "another importer"))
	}
	stamped, err := g.stamp(ctx, c, terms{}, func() bool { return retry })
	if err != nil {
		return nil, err
	}
	c.Fence = stamped.GetStamp()
	return g.writeRecord(ctx, c, &recordsv1.WriteRequest{Change: &recordsv1.Change{Side: &recordsv1.Change_Import{Import: req}}})
}
