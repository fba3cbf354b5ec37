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
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// maxSnapshotTries bounds how often one call starts again because a turn ended between two of its reads.
const maxSnapshotTries = 100

// An exportRest is what is left of an export. Each part is nil once it has been read.
type exportRest struct {
	Transcript *recordsv1.TranscriptRange
	Ledger     *idempotencyv1.Snapshot
	AfterSeq   int64
}

var exportPages = token.Kind[exportRest]{Field: "pageToken", Purpose: "one that ExportRecord returned for this session"}

// ExportRecord implements RecordService.
func (g *Gateway) ExportRecord(ctx context.Context, req *sessionv1.ExportRecordRequest) (*sessionv1.ExportRecordResponse, error) {
	key, res := keyOf(ctx, req.GetSessionId()), new(sessionv1.ExportRecordResponse)
	rest, err := exportPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), err); err != nil {
		return nil, err
	}
	if req.GetPageToken() != "" {
		return res, g.exportPage(ctx, key, rest, res)
	}
	for tries := 1; ; tries++ {
		if res, rest, err = g.beginExport(ctx, key); err == nil {
			err = g.exportPage(ctx, key, rest, res)
		}
		if !fault.VersionMismatch.Is(err) || tries == maxSnapshotTries || ctx.Err() != nil {
			return res, err
		}
	}
}

// beginExport reads the record and then the ledger. It fails with VERSION_MISMATCH if the ledger may show
// a commit that the record lacks. The other way round, only the running turn can have committed.
func (g *Gateway) beginExport(ctx context.Context, key string) (*sessionv1.ExportRecordResponse, exportRest, error) {
	record, err := existing(ctx, key, g.wholeRecord)
	if err != nil {
		return nil, exportRest{}, err
	}
	committed := record.GetLastTurn().GetTurnId()
	taken, err := g.ledger.TakeSnapshot(ctx, &idempotencyv1.TakeSnapshotRequest{SessionKey: key, CommittedTurnId: committed})
	if err != nil {
		return nil, exportRest{}, err
	}
	head := taken.GetHead()
	if head.GetClosedAt() != nil {
		return nil, exportRest{}, fault.SessionNotFound.Errorf("session %q is being deleted", record.GetRecord().GetSessionId())
	}
	later, err := g.recordHead(ctx, key)
	if err != nil {
		return nil, exportRest{}, err
	}
	stillRunning := committed != "" && committed == head.GetRunning().GetTurnId()
	sameCommit := stillRunning || committed == head.GetCommittedTurnId() && committed != "" || committed == later.GetLastTurn().GetTurnId()
	if !sameCommit || later.GetGeneration() != record.GetGeneration() || later.GetLostTurn().GetTurnId() != record.GetLostTurn().GetTurnId() {
		return nil, exportRest{}, fault.VersionMismatch.Errorf("the session keeps changing while it is read: try again, or stop its worker")
	}
	if stillRunning {
		_, err = g.end(ctx, key, record.GetLastTurn(), 0)
	}

	var rest exportRest
	if head.GetLastSeq() > 0 {
		rest.Ledger = taken.GetSnapshot()
	}
	if count := record.GetRecord().GetMessageCount(); count > 0 {
		rest.Transcript = &recordsv1.TranscriptRange{FromSeq: 1, ToSeq: count, Rewrites: record.GetRewrites()}
	}
	return describeExport(record, taken), rest, err
}

func describeExport(record *recordsv1.Head, taken *idempotencyv1.TakeSnapshotResponse) *sessionv1.ExportRecordResponse {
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
func (g *Gateway) exportPage(ctx context.Context, key string, rest exportRest, res *sessionv1.ExportRecordResponse) error {
	if rest.Transcript != nil {
		page, err := g.records.ReadMessages(ctx, &recordsv1.ReadMessagesRequest{SessionKey: key, Rest: rest.Transcript, Limit: limits.PageSize})
		if err != nil {
			return err
		}
		res.Entries, rest.Transcript = page.GetEntries(), page.GetRest()
	}
	if rest.Transcript == nil && rest.Ledger != nil {
		record, err := g.recordHead(ctx, key)
		if err != nil {
			return err
		}
		page, err := g.ledger.Export(ctx, &idempotencyv1.ExportRequest{
			SessionKey: key, Snapshot: rest.Ledger, AfterSeq: rest.AfterSeq, Limit: limits.PageSize, RecordLabels: record.GetRecord().GetLabels(),
		})
		if err != nil {
			return err
		}
		if res.Turns, rest.AfterSeq = page.GetTurns(), page.GetNext(); rest.AfterSeq == 0 {
			rest.Ledger = nil
		}
	}
	if rest.Transcript != nil || rest.Ledger != nil {
		res.NextPageToken = exportPages.Seal(key, rest)
	}
	return nil
}
