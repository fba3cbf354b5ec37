package protocol

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
)

// TakeUnswept returns up to limit sessions with unfinished business that no gateway has swept for a while. Idle sessions cost nothing.
func (p *Protocol) TakeUnswept(ctx context.Context, unsweptFor time.Duration, limit int) ([]string, error) {
	taken, err := p.ledger.TakeUnchecked(ctx, &idempotencyv1.TakeUncheckedRequest{UncheckedFor: durationpb.New(unsweptFor), Limit: int32(limit)})
	return taken.GetSessionKeys(), err
}

// Sweep finishes what crashed workers and gateways have left undone in a session, so that no caller waits for ever.
func (p *Protocol) Sweep(ctx context.Context, key string) error {
	view, err := p.ledgerView(ctx, key, "")
	head := view.GetHead()
	switch {
	case err != nil:
		return err
	case head.GetClosedAt() != nil:
		return p.finishDelete(ctx, key, head.GetGeneration())
	case isFork(head.GetImporting().GetImportId()):
		return p.sweepFork(ctx, key, head)
	case head.GetImporting() != nil:
		return p.finishImport(ctx, key, head)
	case head.GetRunning() == nil || p.uptime.awaitsReclaim(head.GetRunning()):
		err = p.Settle(ctx, key, view)
	default:
		var recovered *idempotencyv1.Head
		recovered, err = p.recoverAbandoned(ctx, key)
		head = cmp.Or(recovered, head)
	}
	if head.GetQueued() > 0 {
		err = cmp.Or(p.dispatch(ctx, key, head), err)
	}
	return err
}
