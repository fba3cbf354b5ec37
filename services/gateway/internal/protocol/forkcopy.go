package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// copySession imports each page of the source's export. It fails with VERSION_MISMATCH if the source can no longer be read as it was.
func (p *Protocol) copySession(ctx context.Context, c Claim, f Fork) (*recordsv1.Head, error) {
	loaded, err := p.loadForExport(ctx, f.SourceKey)
	source := loaded.GetHead()
	if source.GetRecord() != nil && f.IfGeneration != nil && *f.IfGeneration != source.GetGeneration() {
		err = errNoSession(f.SourceKey)
	}
	if err == nil {
		err = f.Allow(source.GetRecord())
	}
	if err != nil {
		return nil, err
	}
	record, rest, err := f.plan(loaded)
	if err != nil {
		return nil, err
	}
	part := &sessionv1.ImportRecordRequest{ImportId: f.importID(), Record: record}
	if c, err = p.markFork(ctx, c, part); err != nil {
		return nil, err
	}
	for {
		var page *sessionv1.ExportRecordResponse
		if page, rest, err = p.exportPage(ctx, f.SourceKey, *rest, new(sessionv1.ExportRecordResponse)); err == nil && rest == nil {
			err = p.checkSource(ctx, f.SourceKey, source.GetGeneration())
		}
		if err == nil {
			err = p.extend(ctx, c)
		}
		if err != nil {
			return nil, err
		}
		part.Entries, part.Values = page.GetEntries(), page.GetValues()
		made, err := p.WriteRecord(ctx, c, &recordsv1.WriteRequest{Change: &recordsv1.Change{Side: &recordsv1.Change_Import{Import: part}, MorePages: rest != nil}})
		if err != nil || rest == nil {
			return made, err
		}
		part = &sessionv1.ImportRecordRequest{ImportId: part.GetImportId(), ValuesBefore: part.GetValuesBefore() + int32(len(part.GetValues()))}
	}
}

// plan returns the fork's record, and the parts of the source's export that it needs.
func (f Fork) plan(loaded *recordsv1.LoadResponse) (*sessionv1.SessionRecord, *ExportRest, error) {
	source := loaded.GetHead().GetRecord()
	if source.GetParent() != nil && source.GetOwner() != "" {
		return nil, nil, fault.InvalidField.Errorf("sessionId names a sub-agent's session, which a fork would show to its owner")
	}
	record := &sessionv1.SessionRecord{
		SessionId: sessionID(f.Key), Agent: source.GetAgent(), Owner: source.GetOwner(), Labels: source.GetLabels(),
		Title: *cmp.Or(f.Title, &source.Title), Version: source.GetVersion(), SystemPrompt: source.GetSystemPrompt(),
		BudgetOverride: source.GetBudgetOverride(), FileBytes: source.GetFileBytes(),
		MessageCount: source.GetMessageCount(), SummaryCount: source.GetSummaryCount(), CompactedCount: source.GetCompactedCount(),
	}
	values := loaded.GetValues()
	if values != nil {
		values.BaseTexts, values.GroupsRead = nil, true
	}
	through, count := f.GetThroughSeq(), RangeOf(loaded.GetHead(), f.GetView()).GetToSeq()
	switch {
	case f.ThroughSeq == nil:
		record.State = source.GetState()
	case through > count:
		return nil, nil, fault.InvalidField.Errorf("throughSeq is %d, but the view has %d messages", through, count)
	default:
		if cut(record, through, f.GetView()); values != nil {
			values.UserValues = nil
		}
	}
	return record, restOf(loaded.GetHead(), record, values), nil
}

// cut leaves a record so many leading messages of a view. A summary goes if it would stand for a message that does.
func cut(record *sessionv1.SessionRecord, through int32, view sessionv1.View) {
	switch all := view == sessionv1.View_VIEW_ALL; {
	case through == 0 || all && through < record.GetCompactedCount():
		record.MessageCount, record.SummaryCount, record.CompactedCount = through, 0, 0
	case all:
		record.MessageCount = through - record.GetCompactedCount() + record.GetSummaryCount()
	default:
		record.MessageCount, record.SummaryCount = through, min(through, record.GetSummaryCount())
	}
}

// markFork marks the ledger before the record, since the ledger is where the sweeper finds a fork whose gateway has died.
func (p *Protocol) markFork(ctx context.Context, c Claim, first *sessionv1.ImportRecordRequest) (Claim, error) {
	record, err := p.BriefRecord(ctx, c.SessionKey)
	if err != nil {
		return c, err
	}
	head, err := p.ledgerHead(ctx, c.SessionKey)
	if err != nil {
		return c, err
	}
	terms := importTerms(first)
	terms.Fork, terms.MinGeneration, terms.MinFence = true, max(record.GetGeneration(), head.GetGeneration()), head.GetImportFence()
	// Only a ledger that has lost its record has turns here.
	if record.GetRecord() != nil || head.GetAgent() != "" && head.GetGeneration() == terms.GetMinGeneration() {
		return c, errSessionExists(c.SessionKey)
	}
	importer := &idempotencyv1.Importer{ImportId: terms.GetImportId(), Generation: terms.GetMinGeneration(), Fence: terms.GetMinFence()}
	if _, err := p.prepareLedger(ctx, c.SessionKey, importer, first); err != nil {
		return c, err
	}
	provisioned, err := p.records.Provision(ctx, &recordsv1.ProvisionRequest{SessionKey: c.SessionKey, Import: terms})
	if err != nil {
		return c, err
	}
	c.Generation = provisioned.GetHead().GetGeneration()
	if record, err = p.fence(ctx, c, Terms{IfGeneration: &c.Generation}, func() bool { return false }); fault.SessionNotFound.Is(err) {
		err = errLeaseLost()
	}
	c.Fence = record.GetFence()
	return c, err
}

// checkSource comes after the fork's mark and before its last write. So a DeleteOwner either finds the mark, or stops the fork here.
func (p *Protocol) checkSource(ctx context.Context, key string, generation int64) error {
	head, err := p.ledgerHead(ctx, key)
	if err != nil {
		return err
	}
	record, err := p.BriefRecord(ctx, key)
	if err == nil && (isClosing(head, generation) || record.GetRecord() == nil || record.GetGeneration() != generation) {
		return errNoSession(key)
	}
	return err
}
