package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// WriteRecord is the only path to a record's content. The proof stops a worker whose lease has run
// out; the fence, compared inside the write, stops one that stalls between the proof and the write.
// An unclaimed write has no lease to prove, and the record refuses it while the fence is anybody's.
func (p *Protocol) WriteRecord(ctx context.Context, c Claim, write *recordsv1.WriteRequest) (*recordsv1.Head, error) {
	if write.GetUnclaimed() == nil {
		if err := p.Prove(ctx, c); err != nil {
			return nil, err
		}
		write.SessionKey, write.Fence, write.HolderId, write.Generation = c.SessionKey, c.Fence, c.HolderID, &c.Generation
	}
	res, err := p.records.Write(ctx, write)
	if fault.Busy.Is(err) {
		if write.OverTurnId, err = p.endedChain(ctx, c, err); err == nil {
			res, err = p.records.Write(ctx, write)
		}
	}
	if change := write.GetChange(); err == nil && (len(change.GetMessages()) > 0 || change.Keep != nil || change.GetCompaction() != nil) {
		p.ringChanged(c.SessionKey)
	}
	return res.GetHead(), p.explainLoss(ctx, c, err)
}

// endedChain returns the first turn of the durable chain whose base the record keeps, if no replay of it is to come. Otherwise the refusal stands.
func (p *Protocol) endedChain(ctx context.Context, c Claim, refusal error) (string, error) {
	record, err := p.BriefRecord(ctx, c.SessionKey)
	if err != nil {
		return "", err
	}
	head, err := p.ledgerHead(ctx, c.SessionKey)
	run := head.GetRunning()
	open := cmp.Or(run.GetFirstTurnId(), run.GetTurnId(), head.GetChain().GetFirstTurnId())
	if open != "" && open == record.GetBaseTurnId() && (run.GetDurable() || !runsUnder(run, c)) {
		return "", refusal
	}
	return record.GetBaseTurnId(), err
}

// Complete stores a turn's last events, commits the turn and settles it. A repeat returns the stored outcome. run may be nil.
func (p *Protocol) Complete(ctx context.Context, last Emission, change *recordsv1.Change, run *Run) (*recordsv1.Head, *idempotencyv1.View, error) {
	c := last.Claim
	if err := p.storeLastEvents(ctx, last); err != nil {
		return nil, nil, err
	}
	change.GetCommit().Waits = waitsAsAsked(c.SessionKey, change.GetTurnId(), change.GetCommit().GetWaits())
	if err := p.failIfTimedOut(ctx, c, change); err != nil {
		return nil, nil, err
	}
	record, view, err := p.commit(ctx, c, change, run)
	if fault.TurnNotRunning.Is(err) || fault.LeaseLost.Is(err) || fault.VersionMismatch.Is(err) {
		record, view, err = p.earlierCommit(ctx, c, change.GetTurnId(), err)
	}
	if err != nil {
		p.ring(bellkind.Event, c.SessionKey) // The last events would have shared the result's bell.
		return nil, nil, err
	}
	p.logSkipped(ctx, "settle", p.Settle(ctx, c.SessionKey, view))
	return record, view, nil
}

// failIfTimedOut gives a turn that has stopped for its deadline that reason, whatever its worker has made of the interrupt.
func (p *Protocol) failIfTimedOut(ctx context.Context, c Claim, change *recordsv1.Change) error {
	commit := change.GetCommit()
	if commit.GetState() != sessionv1.TurnState_TURN_STATE_INTERRUPTED && commit.GetState() != sessionv1.TurnState_TURN_STATE_FAILED {
		return nil
	}
	head, err := p.ledgerHead(ctx, c.SessionKey)
	if run := head.GetRunning(); run.GetTimedOut() && isRunning(head, change.GetTurnId(), c) {
		commit.State, commit.Error = sessionv1.TurnState_TURN_STATE_FAILED, modelproto.TimedOut(run.GetDeadlineReason())
	}
	return err
}

// commit makes the one write that decides the turn, and then copies the outcome to the ledger.
//
// The last turn is read before the ledger, and the write requires it unchanged. So a copy of this
// call that stalls here cannot commit again after a later turn has replaced the evidence.
func (p *Protocol) commit(ctx context.Context, c Claim, change *recordsv1.Change, run *Run) (*recordsv1.Head, *idempotencyv1.View, error) {
	if run != nil && run.TurnID == change.GetTurnId() {
		// Both reads were made when the turn started. Using them now is the same as having stalled since.
		record, view, err := p.commitAfter(ctx, c, change, *run)
		if !fault.VersionMismatch.Is(err) {
			return record, view, err
		}
	}
	record, err := p.checkFence(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	view, err := p.endLastTurn(ctx, c.SessionKey, record)
	if err != nil {
		return nil, nil, err
	}
	if !isRunning(view.GetHead(), change.GetTurnId(), c) {
		return nil, nil, cmp.Or(p.Prove(ctx, c), errNotRunning(change.GetTurnId()))
	}
	return p.commitAfter(ctx, c, change, Run{LastTurnID: record.GetLastTurn().GetTurnId()})
}

func (p *Protocol) commitAfter(ctx context.Context, c Claim, change *recordsv1.Change, run Run) (*recordsv1.Head, *idempotencyv1.View, error) {
	change.GetCommit().IfLastTurnId = run.LastTurnID
	record, err := p.WriteRecord(ctx, c, &recordsv1.WriteRequest{Change: change})
	if err != nil {
		return nil, nil, err
	}
	view, err := p.end(ctx, c.SessionKey, record, run.Published)
	if err == nil && view.GetEntry() == nil {
		view.Entry = entryOf(record, record.GetLastTurn())
	}
	return record, view, err
}

// earlierCommit returns the stored outcome if this claim has committed the turn already,
// even if it has lost the session since. Otherwise the refusal stands.
func (p *Protocol) earlierCommit(ctx context.Context, c Claim, turnID string, refusal error) (*recordsv1.Head, *idempotencyv1.View, error) {
	record, err := p.BriefRecord(ctx, c.SessionKey)
	if record.GetFence() == c.Fence && record.GetHolderId() != c.HolderID {
		return nil, nil, refusal // The fence is another worker's.
	}
	if err == nil {
		_, err = p.endLastTurn(ctx, c.SessionKey, record)
	}
	if err != nil {
		return nil, nil, err
	}
	view, err := p.FindTurn(ctx, c.SessionKey, turnID)
	if err != nil && !fault.TurnNotFound.Is(err) {
		return nil, nil, err
	}
	if entry := view.GetEntry(); !entry.GetCommitted() || entry.GetFence() != c.Fence {
		return nil, nil, refusal
	}
	record, err = p.WholeRecord(ctx, c.SessionKey)
	return record, view, err
}
