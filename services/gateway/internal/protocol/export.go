package protocol

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// maxSnapshotTries bounds how often one call starts again because a turn ended between two of its reads.
const maxSnapshotTries = 100

// valueReadsPerPage is enough for a small session, since each read brings one kind: a text of the base, values, journals or files.
const valueReadsPerPage = 5

// An ExportRest is what is left of an export. Each part is nil once it has been read.
type ExportRest struct {
	Transcript *recordsv1.TranscriptRange
	Summary    *recordsv1.TranscriptRange
	Values     *recordsv1.ValueRange
	Ledger     *idempotencyv1.Snapshot
	AfterSeq   int64
}

// Export returns a page of a session, and what is left after it, if anything. It begins an export if rest is nil.
func (p *Protocol) Export(ctx context.Context, key string, rest *ExportRest) (res *sessionv1.ExportRecordResponse, left *ExportRest, err error) {
	if rest != nil {
		return p.exportPage(ctx, key, *rest, new(sessionv1.ExportRecordResponse))
	}
	for tries := 1; ; tries++ {
		var all ExportRest
		if res, all, err = p.beginExport(ctx, key); err == nil {
			res, left, err = p.exportPage(ctx, key, all, res)
		}
		if !fault.VersionMismatch.Is(err) || tries == maxSnapshotTries || ctx.Err() != nil {
			return res, left, err
		}
	}
}

func errKeepsChanging() error {
	return fault.VersionMismatch.Errorf("the session keeps changing while it is read: try again, or stop its worker")
}

// beginExport reads the record and then the ledger. It fails with VERSION_MISMATCH if the ledger may show a commit that the record lacks.
func (p *Protocol) beginExport(ctx context.Context, key string) (*sessionv1.ExportRecordResponse, ExportRest, error) {
	loaded, err := p.loadForExport(ctx, key)
	if err != nil {
		return nil, ExportRest{}, err
	}
	record := loaded.GetHead()
	taken, err := p.takeSnapshot(ctx, key, record)
	if err != nil {
		return nil, ExportRest{}, err
	}
	head := taken.GetHead()
	if head.GetClosedAt() != nil {
		return nil, ExportRest{}, fault.SessionNotFound.Errorf("session %q is being deleted", record.GetRecord().GetSessionId())
	}
	if err := p.emptyOutbox(ctx, key, head); err != nil {
		return nil, ExportRest{}, err
	}
	later, err := p.BriefRecord(ctx, key)
	if err != nil {
		return nil, ExportRest{}, err
	}
	committed := record.GetLastTurn().GetTurnId()
	sameCommit := committed == head.GetCommittedTurnId() && committed != "" || committed == later.GetLastTurn().GetTurnId()
	if !sameCommit || later.GetGeneration() != record.GetGeneration() || later.GetLostTurn().GetTurnId() != record.GetLostTurn().GetTurnId() {
		return nil, ExportRest{}, errKeepsChanging()
	}

	rest := restOf(record, record.GetRecord(), loaded.GetValues())
	if head.GetLastSeq() > 0 {
		rest.Ledger = taken.GetSnapshot()
	}
	return describeExport(loaded, taken), *rest, nil
}

func (p *Protocol) loadForExport(ctx context.Context, key string) (loaded *recordsv1.LoadResponse, err error) {
	_, err = Existing(ctx, key, func(ctx context.Context, key string) (_ *recordsv1.Head, err error) {
		loaded, err = p.records.Load(ctx, &recordsv1.LoadRequest{SessionKey: key, ForExport: true})
		return loaded.GetHead(), err
	})
	return loaded, err
}

// restOf returns some of a source's values, and as many of its messages as the record of its copy counts.
func restOf(source *recordsv1.Head, copied *sessionv1.SessionRecord, values *recordsv1.ValueRange) *ExportRest {
	first := func(count int32, view sessionv1.View) *recordsv1.TranscriptRange {
		if count == 0 {
			return nil
		}
		span := RangeOf(source, view)
		span.ToSeq = count
		return span
	}
	return &ExportRest{
		Transcript: first(modelproto.CountAll(copied), sessionv1.View_VIEW_ALL), Summary: first(copied.GetSummaryCount(), sessionv1.View_VIEW_CONTEXT), Values: values,
	}
}

// takeSnapshot first ends the running turn, if the record has its commit.
func (p *Protocol) takeSnapshot(ctx context.Context, key string, record *recordsv1.Head) (*idempotencyv1.TakeSnapshotResponse, error) {
	req := &idempotencyv1.TakeSnapshotRequest{
		SessionKey: key, CommittedTurnId: record.GetLastTurn().GetTurnId(), RunNumber: record.GetProgress().GetRunNumber(), Attempt: attemptOf(record.GetProgress()),
	}
	taken, err := p.ledger.TakeSnapshot(ctx, req)
	if run := taken.GetHead().GetRunning(); run == nil || run.GetTurnId() != req.GetCommittedTurnId() {
		return taken, err
	}
	if _, err := p.end(ctx, key, record, 0); err != nil {
		return nil, err
	}
	return p.ledger.TakeSnapshot(ctx, req)
}

// emptyOutbox does the items that an import could not work out again, so no export has any. It then has the export start again.
func (p *Protocol) emptyOutbox(ctx context.Context, key string, head *idempotencyv1.Head) error {
	kinds := []idempotencyv1.OutboxKind{
		idempotencyv1.OutboxKind_OUTBOX_KIND_START_CALL, idempotencyv1.OutboxKind_OUTBOX_KIND_CANCEL_CALL, idempotencyv1.OutboxKind_OUTBOX_KIND_REMEMBER,
	}
	if !slices.ContainsFunc(head.GetOutbox(), func(item *idempotencyv1.OutboxItem) bool { return slices.Contains(kinds, item.GetKind()) }) {
		return nil
	}
	return cmp.Or(p.sendOutbox(ctx, key, head, kinds...), errKeepsChanging())
}

func describeExport(loaded *recordsv1.LoadResponse, taken *idempotencyv1.TakeSnapshotResponse) *sessionv1.ExportRecordResponse {
	record, chains := loaded.GetHead(), new(sessionv1.ExportedChains)
	record.GetRecord().LastWriteId = "" // Only the session's holder has a use for it.
	res := &sessionv1.ExportRecordResponse{
		Record: record.GetRecord(), LastTurn: exportedOutcome(record.GetLastTurn()), LostTurn: exportedOutcome(record.GetLostTurn()),
		ResumedTurnId: taken.GetHead().GetResumedTurnId(), RunningTurnId: taken.GetSnapshot().GetRecovered().GetTurn().GetTurnId(),
	}
	proto.Merge(chains, loaded.GetChains())
	if proto.Merge(chains, taken.GetChains()); proto.Size(chains) > 0 {
		res.Chains = chains
	}
	if lost := taken.GetLostTurn(); lost != nil {
		res.LostTurn = &sessionv1.Turn{TurnId: lost.GetTurnId(), State: lost.GetState(), Error: lost.GetError(), EndedAt: lost.GetEndedAt()}
		res.Record.LastTurnId, res.Record.LastTurnState = lost.GetTurnId(), lost.GetState()
	}
	return res
}

func exportedOutcome(turn *recordsv1.CommittedTurn) *sessionv1.Turn {
	if turn == nil {
		return nil
	}
	return &sessionv1.Turn{TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(), Error: turn.GetError(), EndedAt: turn.GetCommittedAt()}
}

// exportPage adds the transcript, the summary, the values and the turns, each once the part before is at its end. So a small session takes one call.
func (p *Protocol) exportPage(ctx context.Context, key string, rest ExportRest, res *sessionv1.ExportRecordResponse) (*sessionv1.ExportRecordResponse, *ExportRest, error) {
	if rest.Transcript != nil {
		page, err := p.records.ReadMessages(ctx, &recordsv1.ReadMessagesRequest{SessionKey: key, Rest: rest.Transcript, Limit: limits.PageSize})
		if err != nil {
			return nil, nil, err
		}
		res.Entries, rest.Transcript = page.GetEntries(), page.GetRest()
	}
	hasRoom := func() bool {
		return rest.Transcript == nil && len(res.GetValues()) < limits.PageSize && proto.Size(res) < limits.TextBytes
	}
	if rest.Summary != nil && hasRoom() {
		page, err := p.records.ReadMessages(ctx, &recordsv1.ReadMessagesRequest{SessionKey: key, Rest: rest.Summary, Limit: limits.PageSize})
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range page.GetEntries() {
			res.Values = append(res.Values, &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_Summary{Summary: entry}})
		}
		rest.Summary = page.GetRest()
	}
	for reads := 0; reads < valueReadsPerPage && rest.Summary == nil && rest.Values != nil && hasRoom(); reads++ {
		page, err := p.records.ExportValues(ctx, &recordsv1.ExportValuesRequest{SessionKey: key, Rest: rest.Values})
		if err != nil {
			return nil, nil, err
		}
		res.Values, rest.Values = append(res.Values, page.GetValues()...), page.GetRest()
	}
	if rest.Summary == nil && rest.Values == nil && rest.Ledger != nil && hasRoom() {
		var err error
		if res.Turns, rest.AfterSeq, err = p.exportTurns(ctx, key, rest); err != nil {
			return nil, nil, err
		}
		if rest.AfterSeq == 0 {
			rest.Ledger = nil
		}
	}
	if rest.Transcript != nil || rest.Summary != nil || rest.Values != nil || rest.Ledger != nil {
		return res, &rest, nil
	}
	return res, nil, nil
}

func (p *Protocol) exportTurns(ctx context.Context, key string, rest ExportRest) (_ []*sessionv1.ExportedTurn, next int64, _ error) {
	record, err := p.BriefRecord(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	page, err := p.ledger.Export(ctx, &idempotencyv1.ExportRequest{
		SessionKey: key, Snapshot: rest.Ledger, AfterSeq: rest.AfterSeq, Limit: limits.PageSize, RecordLabels: record.GetRecord().GetLabels(),
	})
	for _, exported := range page.GetTurns() {
		if turn := exported.GetTurn(); turn.GetTurnId() == rest.Ledger.GetRecovered().GetTurn().GetTurnId() {
			turn.Partial, err = p.readPartial(ctx, key, turn.GetTurnId(), turn.GetAttempt())
		}
	}
	return page.GetTurns(), page.GetNext(), err
}
