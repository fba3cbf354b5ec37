package protocol

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// maxSnapshotTries bounds how often one call starts again because a turn ended between two of its reads.
const maxSnapshotTries = 100

// An ExportRest is what is left of an export. Each part is nil once it has been read.
type ExportRest struct {
	Transcript *recordsv1.TranscriptRange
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

// beginExport reads the record and then the ledger. It fails with VERSION_MISMATCH if the ledger may show
// a commit that the record lacks. The other way round, only the running turn can have committed.
func (p *Protocol) beginExport(ctx context.Context, key string) (*sessionv1.ExportRecordResponse, ExportRest, error) {
	record, err := Existing(ctx, key, p.WholeRecord)
	if err != nil {
		return nil, ExportRest{}, err
	}
	committed := record.GetLastTurn().GetTurnId()
	taken, err := p.ledger.TakeSnapshot(ctx, &idempotencyv1.TakeSnapshotRequest{SessionKey: key, CommittedTurnId: committed})
	if err != nil {
		return nil, ExportRest{}, err
	}
	head := taken.GetHead()
	if head.GetClosedAt() != nil {
		return nil, ExportRest{}, fault.SessionNotFound.Errorf("session %q is being deleted", record.GetRecord().GetSessionId())
	}
	later, err := p.BriefRecord(ctx, key)
	if err != nil {
		return nil, ExportRest{}, err
	}
	stillRunning := committed != "" && committed == head.GetRunning().GetTurnId()
	sameCommit := stillRunning || committed == head.GetCommittedTurnId() && committed != "" || committed == later.GetLastTurn().GetTurnId()
	if !sameCommit || later.GetGeneration() != record.GetGeneration() || later.GetLostTurn().GetTurnId() != record.GetLostTurn().GetTurnId() {
		return nil, ExportRest{}, fault.VersionMismatch.Errorf("the session keeps changing while it is read: try again, or stop its worker")
	}
	if stillRunning {
		_, err = p.end(ctx, key, record, 0)
	}

	var rest ExportRest
	if head.GetLastSeq() > 0 {
		rest.Ledger = taken.GetSnapshot()
	}
	if count := record.GetRecord().GetMessageCount(); count > 0 {
		rest.Transcript = &recordsv1.TranscriptRange{FromSeq: 1, ToSeq: count, Rewrites: record.GetRewrites()}
	}
	return describeExport(record, taken), rest, err
}

func describeExport(record *recordsv1.Head, taken *idempotencyv1.TakeSnapshotResponse) *sessionv1.ExportRecordResponse {
	record.GetRecord().LastWriteId = "" // Only the session's holder has a use for it.
	res := &sessionv1.ExportRecordResponse{
		Record: record.GetRecord(), LastTurn: exportedOutcome(record.GetLastTurn()), LostTurn: exportedOutcome(record.GetLostTurn()),
		ResumedTurnId: taken.GetHead().GetResumedTurnId(), RunningTurnId: taken.GetSnapshot().GetRecovered().GetTurn().GetTurnId(),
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

// exportPage adds a page of the transcript, and once that is at its end a page of turns, so a small session takes one call.
func (p *Protocol) exportPage(ctx context.Context, key string, rest ExportRest, res *sessionv1.ExportRecordResponse) (*sessionv1.ExportRecordResponse, *ExportRest, error) {
	if rest.Transcript != nil {
		page, err := p.records.ReadMessages(ctx, &recordsv1.ReadMessagesRequest{SessionKey: key, Rest: rest.Transcript, Limit: limits.PageSize})
		if err != nil {
			return nil, nil, err
		}
		res.Entries, rest.Transcript = page.GetEntries(), page.GetRest()
	}
	if rest.Transcript == nil && rest.Ledger != nil {
		record, err := p.BriefRecord(ctx, key)
		if err != nil {
			return nil, nil, err
		}
		page, err := p.ledger.Export(ctx, &idempotencyv1.ExportRequest{
			SessionKey: key, Snapshot: rest.Ledger, AfterSeq: rest.AfterSeq, Limit: limits.PageSize, RecordLabels: record.GetRecord().GetLabels(),
		})
		if err != nil {
			return nil, nil, err
		}
		if res.Turns, rest.AfterSeq = page.GetTurns(), page.GetNext(); rest.AfterSeq == 0 {
			rest.Ledger = nil
		}
	}
	if rest.Transcript != nil || rest.Ledger != nil {
		return res, &rest, nil
	}
	return res, nil, nil
}
