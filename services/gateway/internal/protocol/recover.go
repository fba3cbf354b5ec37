package protocol

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// catchUp makes the ledger agree with a reading of the record, and returns its head.
//
// The record's last turn is ended first. A turn that is then still running under a fence
// older than the record's has not committed and never can, so it is queued again
// or ended. In the other order, a committed turn could be run twice.
func (p *Protocol) catchUp(ctx context.Context, key string, record *recordsv1.Head) (*idempotencyv1.Head, error) {
	view, err := p.endLastTurn(ctx, key, record)
	if err == nil {
		err = p.overtakeLedger(ctx, key, record, view.GetHead())
	}
	if run := view.GetHead().GetRunning(); err == nil && run != nil && run.GetFence() < record.GetFence() {
		view, err = p.recoverRun(ctx, key, view, record)
	}
	if err != nil {
		return nil, err
	}
	return view.GetHead(), p.Settle(ctx, key, view)
}

// recoverRun closes the run in the stream first, since nothing would do that for a turn that is queued again.
func (p *Protocol) recoverRun(ctx context.Context, key string, view *idempotencyv1.View, record *recordsv1.Head) (*idempotencyv1.View, error) {
	run, attempt := view.GetHead().GetRunning(), new(idempotencyv1.Attempt)
	if record.GetProgress().GetRunNumber() == run.GetNumber() {
		attempt = attemptOf(record.GetProgress())
	}
	var err error
	if attempt.Events, err = p.closeRun(ctx, key, view); err != nil {
		return nil, err
	}
	res, err := p.ledger.Recover(ctx, &idempotencyv1.RecoverRequest{
		SessionKey: key, TurnId: run.GetTurnId(), RunNumber: run.GetNumber(), Fence: record.GetFence(), Attempt: attempt,
	})
	p.ringChanged(key)
	return res.GetView(), err
}

// overtakeLedger mends a record that has lost writes, and so gives out fences that the ledger has seen already.
func (p *Protocol) overtakeLedger(ctx context.Context, key string, record *recordsv1.Head, head *idempotencyv1.Head) error {
	run := head.GetRunning()
	known := max(run.GetFence(), head.GetHandedBackFence(), head.GetYieldFence())
	reused := run.GetFence() == record.GetFence() && run.GetHolderId() != "" && run.GetHolderId() != record.GetHolderId()
	if known <= record.GetFence() && !reused {
		return nil
	}
	// Usually a newer claim has come since the record was read, and then this does nothing.
	return p.fenceOff(ctx, key, record, known)
}

// recoverAbandoned deals with a running turn whose worker no longer has the lease, and returns the ledger's head.
// It takes no lease, so it never makes a worker's Claim fail, and it starts nothing.
func (p *Protocol) recoverAbandoned(ctx context.Context, key string) (*idempotencyv1.Head, error) {
	record, err := p.BriefRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	head, err := p.catchUp(ctx, key, record)
	if run := head.GetRunning(); err != nil || run == nil || run.GetFence() != record.GetFence() {
		return head, err
	}
	lease, err := p.liveLease(ctx, key)
	if err != nil || (lease != nil && lease.GetHolderId() == record.GetHolderId()) {
		return head, err
	}

	if err := p.fenceOff(ctx, key, record, 0); err != nil {
		return nil, err
	}
	// Read again: the turn may have committed just before the fence was raised.
	if record, err = p.BriefRecord(ctx, key); err != nil {
		return nil, err
	}
	return p.catchUp(ctx, key, record)
}

// fenceOff stops the writes of the claim that a reading of the record shows, unless a newer fence has done that.
// The new fence is also above `beyond`. The lease is revoked afterwards, since the claim may just have been reclaimed.
func (p *Protocol) fenceOff(ctx context.Context, key string, record *recordsv1.Head, beyond int64) error {
	return p.fenceOffIf(ctx, record, &recordsv1.RaiseFenceRequest{SessionKey: key, Beyond: beyond})
}

// fenceOffIf is fenceOff with further conditions.
func (p *Protocol) fenceOffIf(ctx context.Context, record *recordsv1.Head, raise *recordsv1.RaiseFenceRequest) error {
	raise.IfFence = record.GetFence()
	_, err := p.records.RaiseFence(ctx, raise)
	switch {
	case fault.VersionMismatch.Is(err) || fault.SessionNotFound.Is(err):
		return nil
	case err != nil:
		return err
	}
	return p.revoke(ctx, raise.GetSessionKey(), record.GetHolderId())
}
