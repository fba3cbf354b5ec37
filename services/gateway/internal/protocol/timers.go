package protocol

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
)

// TimerInterval is how often to call TakeDue. It bounds how late a timer fires.
const TimerInterval = 500 * time.Millisecond

// A timer that is due goes to another gateway after this, in case the first has died.
const dueHiddenFor = 2 * time.Second

// TakeDue returns up to limit sessions to pass to Fire. Timers that are not due cost nothing.
func (p *Protocol) TakeDue(ctx context.Context, limit int) ([]string, error) {
	taken, err := p.ledger.TakeDue(ctx, &idempotencyv1.TakeDueRequest{HideFor: durationpb.New(dueHiddenFor), Limit: int32(limit)})
	return taken.GetSessionKeys(), err
}

// Fire queues a session's turns whose time has come, times its waits out, and stops its turn if that has run for too long.
func (p *Protocol) Fire(ctx context.Context, key string) error {
	res, err := p.ledger.Fire(ctx, &idempotencyv1.FireRequest{SessionKey: key})
	if err != nil {
		return err
	}
	head := res.GetHead()
	// After an outage the worker may not have heard of the interrupt, or been able to commit.
	if res.GetOverdue() && !p.uptime.awaitsReclaim(head.GetRunning()) {
		if head, err = p.abandon(ctx, key, head.GetRunning()); err != nil {
			return err
		}
	}
	return p.announce(ctx, key, &idempotencyv1.View{Head: head})
}

// abandon takes the session from a worker that has not stopped its run, and returns the ledger's head.
//
// The record is read before the ledger, and the fence rises only if no commit has come since. So a call that stalls spares the next turn.
func (p *Protocol) abandon(ctx context.Context, key string, run *idempotencyv1.Run) (*idempotencyv1.Head, error) {
	record, err := p.BriefRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	head, err := p.ledgerHead(ctx, key)
	if err != nil || head.GetRunning().GetNumber() != run.GetNumber() {
		return head, err
	}
	if last := record.GetLastTurn().GetTurnId(); record.GetFence() == run.GetFence() && last != run.GetTurnId() {
		if err := p.fenceOffIf(ctx, record, &recordsv1.RaiseFenceRequest{SessionKey: key, IfLastTurnId: &last}); err != nil {
			return nil, err
		}
	}
	recovered, err := p.recoverAbandoned(ctx, key)
	return cmp.Or(recovered, head), err
}
