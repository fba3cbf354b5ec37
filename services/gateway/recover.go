package gateway

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// catchUp makes the ledger agree with a reading of the record, and returns its head.
//
// The record's last turn is ended first. A turn that is then still running under a fence
// older than the record's stamp has not committed and never can, so it is queued again
// or ended. In the other order, a committed turn could be run twice.
func (g *Gateway) catchUp(ctx context.Context, key string, record *recordsv1.Head) (*idempotencyv1.Head, error) {
	view, err := g.endLastTurn(ctx, key, record)
	if err != nil {
		return nil, err
	}
	if err := g.outrankLedger(ctx, key, record, view.GetHead()); err != nil {
		return nil, err
	}
	if run := view.GetHead().GetRunning(); run != nil && run.GetFence() < record.GetStamp() {
		recovered, err := g.ledger.Recover(ctx, &idempotencyv1.RecoverRequest{
			SessionKey: key, TurnId: run.GetTurnId(), RunNumber: run.GetNumber(), Fence: record.GetStamp(),
		})
		if view = recovered.GetView(); view.GetEntry() != nil && !hasEnded(view.GetEntry().GetTurn()) {
			err = g.deliver(ctx, key, view.GetHead(), view.GetEntry())
		}
		if err != nil {
			return nil, err
		}
	}
	return view.GetHead(), g.settle(ctx, key, view)
}

// outrankLedger mends a record that was restored from a backup older than the ledger.
// Its claims would otherwise all look superseded, by fences that no longer exist.
func (g *Gateway) outrankLedger(ctx context.Context, key string, record *recordsv1.Head, head *idempotencyv1.Head) error {
	known := max(head.GetRunning().GetFence(), head.GetHandedBackFence(), head.GetYieldFence())
	if known <= record.GetStamp() {
		return nil
	}
	// Usually a newer claim has come since the record was read, and then the stamp differs.
	return g.restamp(ctx, &recordsv1.StampRequest{SessionKey: key, IfStamp: record.GetStamp(), Beyond: known})
}

// recoverAbandoned deals with a running turn whose worker no longer has the lease. It starts nothing.
//
// It takes no lease, so it never makes a worker's Claim fail. Stamping is enough: the stamp
// is read before the lease, and a claim that has lost its lease never gets it back.
func (g *Gateway) recoverAbandoned(ctx context.Context, key string) error {
	record, err := g.recordHead(ctx, key)
	if err != nil {
		return err
	}
	head, err := g.catchUp(ctx, key, record)
	if run := head.GetRunning(); err != nil || run == nil || run.GetFence() != record.GetStamp() {
		return err
	}
	lease, err := g.liveLease(ctx, key)
	if err != nil || (lease != nil && lease.GetHolderId() == record.GetHolderId()) {
		return err
	}

	if err := g.fenceOff(ctx, key, record.GetStamp()); err != nil {
		return err
	}
	if err := g.revoke(ctx, key, record); err != nil {
		return err
	}
	// Read again: the turn may have committed just before the stamp.
	if record, err = g.recordHead(ctx, key); err != nil {
		return err
	}
	_, err = g.catchUp(ctx, key, record)
	return err
}

// fenceOff stops the writes that are on their way under a fence. If the stamp has moved on, they are stopped already.
func (g *Gateway) fenceOff(ctx context.Context, key string, fence int64) error {
	return g.restamp(ctx, &recordsv1.StampRequest{SessionKey: key, IfStamp: fence})
}

func (g *Gateway) restamp(ctx context.Context, req *recordsv1.StampRequest) error {
	_, err := g.records.Stamp(ctx, req)
	if fault.VersionMismatch.Is(err) || fault.SessionNotFound.Is(err) {
		return nil
	}
	return err
}
