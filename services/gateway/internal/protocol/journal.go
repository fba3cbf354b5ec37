package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

func writerOf(c Claim) *recordsv1.Writer {
	return &recordsv1.Writer{Generation: c.Generation, Fence: c.Fence, HolderId: c.HolderID}
}

// WriteStep begins or ends a step. The record's fence is its only guard, so a result is kept even if the lease has run out.
func (p *Protocol) WriteStep(ctx context.Context, c Claim, write *recordsv1.WriteStepRequest) (*sessionv1.Step, error) {
	write.SessionKey, write.Writer = c.SessionKey, writerOf(c)
	res, err := p.records.WriteStep(ctx, write)
	if fault.TurnNotRunning.Is(err) {
		if err = p.beginRunLate(ctx, c, write.GetTurnId()); err == nil {
			res, err = p.records.WriteStep(ctx, write)
		}
	}
	return res.GetStep(), p.explainLoss(ctx, c, err)
}

// beginRunLate comes before the first step of a handler that is not durable, so that one with no steps pays nothing.
func (p *Protocol) beginRunLate(ctx context.Context, c Claim, turnID string) error {
	record, err := p.checkFence(ctx, c)
	if err != nil {
		return err
	}
	view, err := p.ledgerView(ctx, c.SessionKey, turnID)
	if !isRunning(view.GetHead(), turnID, c) || record.GetLastTurn().GetTurnId() == turnID {
		return cmp.Or(err, errNotRunning(turnID))
	}
	if _, err = p.beginRun(ctx, c, view, record, nil); fault.VersionMismatch.Is(err) {
		return errNotRunning(turnID)
	}
	return err
}

// beginRun needs a reading of the record that is older than the view of the running turn.
func (p *Protocol) beginRun(ctx context.Context, c Claim, view *idempotencyv1.View, record *recordsv1.Head, answers []*sessionv1.Wait) (*sessionv1.Base, error) {
	run, turn := view.GetHead().GetRunning(), view.GetEntry().GetTurn()
	res, err := p.records.BeginRun(ctx, &recordsv1.BeginRunRequest{
		SessionKey: c.SessionKey, Writer: writerOf(c), IfLastTurnId: record.GetLastTurn().GetTurnId(),
		TurnId: turn.GetTurnId(), RunNumber: run.GetNumber(), ChainId: modelproto.ChainID(turn), FirstTurnId: cmp.Or(run.GetFirstTurnId(), turn.GetTurnId()),
		Retry: view.GetEntry().GetRetry(), Retention: run.GetRetention(), Durable: run.GetDurable(), Answers: answers, SuspendedTurnId: turn.GetResumes(),
		Continues: turn.GetAttempt() > 1,
	})
	return res.GetBase(), err
}

// ListSteps returns a page of the journal of a turn's chain.
func (p *Protocol) ListSteps(ctx context.Context, key, turnID string, after int64, limit int32) (*recordsv1.ListStepsResponse, error) {
	view, err := p.FindTurn(ctx, key, turnID)
	if err != nil {
		return nil, err
	}
	return p.stepsOf(ctx, key, view.GetEntry(), after, limit)
}

func (p *Protocol) stepsOf(ctx context.Context, key string, entry *idempotencyv1.Entry, after int64, limit int32) (*recordsv1.ListStepsResponse, error) {
	return p.records.ListSteps(ctx, &recordsv1.ListStepsRequest{
		SessionKey: key, ChainId: modelproto.ChainID(entry.GetTurn()), Retry: entry.GetRetry(), After: after, Limit: limit,
	})
}

// TakeInput reserves the steering turns for the turn that is running under a claim.
func (p *Protocol) TakeInput(ctx context.Context, c Claim, turnID string) ([]*sessionv1.Turn, error) {
	if err := p.Prove(ctx, c); err != nil {
		return nil, err
	}
	res, err := p.ledger.Reserve(ctx, &idempotencyv1.ReserveRequest{SessionKey: c.SessionKey, TurnId: turnID, Fence: c.Fence, HolderId: c.HolderID})
	return res.GetTurns(), err
}
