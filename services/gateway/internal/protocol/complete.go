package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// WriteRecord is the only path to a record's content. The proof stops a worker whose lease has run
// out; the fence, compared inside the write, stops one that stalls between the proof and the write.
func (p *Protocol) WriteRecord(ctx context.Context, c Claim, write *recordsv1.WriteRequest) (*recordsv1.Head, error) {
	if err := p.Prove(ctx, c); err != nil {
		return nil, err
	}
	write.SessionKey, write.Fence, write.HolderId, write.Generation = c.SessionKey, c.Fence, c.HolderID, &c.Generation
	res, err := p.records.Write(ctx, write)
	if fault.LeaseLost.Is(err) {
		_, superseded := p.checkFence(ctx, c)
		err = cmp.Or(superseded, err)
	}
	return res.GetHead(), err
}

// Complete stores a turn's last events, commits the turn and settles it. A repeat returns the stored outcome. run may be nil.
func (p *Protocol) Complete(ctx context.Context, last Emission, change *recordsv1.Change, run *Run) (*recordsv1.Head, *idempotencyv1.View, error) {
	c := last.Claim
	if err := p.storeLastEvents(ctx, last); err != nil {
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
	view, err := p.end(ctx, c.SessionKey, record.GetLastTurn(), run.Published)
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

// endLastTurn ends the record's last turn in the ledger, if it still shows as running
// there, and returns the ledger as it then is. It needs no claim: the record has decided.
func (p *Protocol) endLastTurn(ctx context.Context, key string, record *recordsv1.Head) (*idempotencyv1.View, error) {
	for ctx.Err() == nil {
		view, err := p.ledgerView(ctx, key, "")
		run := view.GetHead().GetRunning()
		if err != nil || run == nil || run.GetTurnId() != record.GetLastTurn().GetTurnId() {
			return view, err
		}
		// The outcome's texts are read only now that they are needed.
		if record, err = p.WholeRecord(ctx, key); err != nil {
			return nil, err
		}
		if record.GetLastTurn().GetTurnId() == run.GetTurnId() {
			return p.end(ctx, key, record.GetLastTurn(), 0)
		}
	}
	return nil, ctx.Err()
}

// end also clears the endings that are known to be published, which keeps the list of a busy session short.
func (p *Protocol) end(ctx context.Context, key string, turn *recordsv1.CommittedTurn, published int64) (*idempotencyv1.View, error) {
	res, err := p.ledger.End(ctx, &idempotencyv1.EndRequest{
		SessionKey: key, TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(), Error: turn.GetError(), Fence: turn.GetFence(),
		SettledThrough: published,
	})
	return res.GetView(), err
}
