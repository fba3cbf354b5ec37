package gateway

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const sweepConcurrency = 4

// sweep finishes what crashed workers and gateways left undone, so that no caller waits for ever.
// The ledger hands each unfinished session to one gateway a pass; idle sessions cost nothing.
func (g *Gateway) sweep(ctx context.Context, limit int) (int, error) {
	taken, err := g.ledger.TakeUnchecked(ctx, &idempotencyv1.TakeUncheckedRequest{
		UncheckedFor: durationpb.New(g.config.SweepInterval / 2), Limit: int32(limit),
	})
	if err != nil {
		return 0, err
	}
	var sweeps errgroup.Group
	sweeps.SetLimit(sweepConcurrency)
	for _, key := range taken.GetSessionKeys() {
		sweeps.Go(func() error {
			if ctx.Err() == nil {
				g.leftToSweeper(ctx, "sweep", g.sweepSession(ctx, key))
			}
			return nil
		})
	}
	return len(taken.GetSessionKeys()), sweeps.Wait()
}

func (g *Gateway) sweepSession(ctx context.Context, key string) error {
	view, err := g.ledgerView(ctx, key, "")
	head := view.GetHead()
	switch {
	case err != nil:
		return err
	case head.GetClosedAt() != nil:
		return g.finishDelete(ctx, key, head.GetGeneration())
	case head.GetImporting() != nil:
		return g.finishImport(ctx, key, head)
	case head.GetRunning() != nil:
		err = g.recoverAbandoned(ctx, key)
	default:
		err = g.settle(ctx, key, view)
	}
	if head.GetQueued() > 0 {
		err = cmp.Or(g.redeliver(ctx, key, head), err)
	}
	return err
}

// redeliver mends a Submit that died between the ledger and the inbox, and an inbox that has lost its data.
func (g *Gateway) redeliver(ctx context.Context, key string, head *idempotencyv1.Head) error {
	req := &idempotencyv1.ListRequest{SessionKey: key, State: sessionv1.TurnState_TURN_STATE_QUEUED, Limit: limits.PageSize, Brief: true}
	for {
		page, err := g.ledger.List(ctx, req)
		entries := page.GetEntries()
		if len(entries) == 0 {
			return err
		}
		if err := g.deliver(ctx, key, head, entries...); err != nil || !page.GetMore() {
			return err
		}
		req.AfterSeq = entries[len(entries)-1].GetSeq()
	}
}

// leftToSweeper logs the failure of a step that the reply does not depend on.
func (g *Gateway) leftToSweeper(ctx context.Context, step string, err error) {
	if err != nil {
		g.log.WarnContext(ctx, "step left for later", "step", step, "error", err)
	}
}
