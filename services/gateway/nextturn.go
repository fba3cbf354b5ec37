package gateway

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// NextTurn implements HolderService.
func (g *Gateway) NextTurn(ctx context.Context, req *sessionv1.NextTurnRequest) (*sessionv1.NextTurnResponse, error) {
	c, err := g.openClaim(ctx, req.GetClaim(), check.Duration("wait", req.GetWait()))
	if err != nil {
		return nil, err
	}
	p := parking{
		key: c.key, kinds: []bells.Kind{bells.Enqueued, bells.Released, bells.Evict, bells.LedgerChanged},
		until: deadlineOf(req.GetWait()),
	}
	res := new(sessionv1.NextTurnResponse)
	vigil := g.beginVigil(c, "NextTurn", &p)
	defer func() { g.endVigil(vigil, &p, res.GetTurn() == nil) }()
	p.looked = p.looked && g.stillLeased(ctx, c, vigil)
	if req.GetPeek() {
		return res, g.park(ctx, &p, func() (bool, error) {
			next, err := g.nextInLine(ctx, c)
			res.InputWaiting, p.sharesPoll = next.turnID != "", next.noneQueued
			return res.GetInputWaiting(), err
		})
	}

	standby := g.standBy(ctx, c)
	err = g.park(ctx, &p, func() (done bool, err error) {
		if standby.hasTurn() {
			return true, nil
		}
		var last candidate
		res.Turn, last, err = g.startNext(ctx, c)
		p.sharesPoll = last.noneQueued
		return res.GetTurn() != nil, err
	})
	handed, handErr := standby.leave()
	if handed != nil {
		res.Turn, err = g.takeHandOver(ctx, c, handed, 0)
	} else if res.GetTurn() == nil {
		err = cmp.Or(err, handErr)
	}
	return res, err
}

// startNext returns nil if no turn waits. Whenever a step finds that things have
// moved, it starts over: nothing read before is trusted afterwards.
func (g *Gateway) startNext(ctx context.Context, c claim) (*sessionv1.Turn, candidate, error) {
	for ctx.Err() == nil {
		next, err := g.nextInLine(ctx, c)
		if err != nil || next.turnID == "" {
			return nil, next, err
		}
		var view *idempotencyv1.View
		if next.running {
			view, err = g.ledgerView(ctx, c.key, next.turnID)
		} else {
			view, err = g.start(ctx, c, next.turnID)
		}
		if err != nil {
			return nil, next, err
		}
		if runsUnder(view.GetHead(), next.turnID, c) {
			if next.running {
				// A hand-over that was cut short may have left it out of the inbox.
				g.leftToSweeper(ctx, "deliver", g.deliver(ctx, c.key, view.GetHead(), view.GetEntry()))
			} else {
				g.traceQueueWait(ctx, view.GetEntry().GetTurn())
			}
			g.runs.Add(c.key, newRun(view, next.record))
			return turnToRun(view, next.record), next, g.publish(ctx, c.key, view.GetHead(), nil, nil)
		}
	}
	return nil, candidate{}, ctx.Err()
}

func turnToRun(view *idempotencyv1.View, record *recordsv1.Head) *sessionv1.Turn {
	turn := view.GetEntry().GetTurn()
	if !view.GetEntry().GetKnowsLabels() {
		turn = proto.CloneOf(turn)
		turn.Labels = record.GetRecord().GetLabels()
	}
	return turn
}

// A candidate is the turn that is running under a claim, or else the head of the inbox, if there is one.
type candidate struct {
	turnID  string
	running bool
	// noneQueued is false while a turn is on its way from the ledger to the inbox.
	noneQueued bool
	// record was read before the ledger.
	record *recordsv1.Head
}

func (g *Gateway) nextInLine(ctx context.Context, c claim) (candidate, error) {
	record, head, err := g.prepareToStart(ctx, c)
	if err != nil {
		return candidate{}, err
	}
	if run := head.GetRunning(); run != nil {
		return candidate{turnID: run.GetTurnId(), running: true, record: record}, nil
	}
	waiting, err := g.inbox.Peek(ctx, &inboxv1.PeekRequest{SessionKey: c.key, Limit: 1})
	if len(waiting.GetItems()) == 0 {
		return candidate{noneQueued: head.GetQueued() == 0, record: record}, err
	}
	return candidate{turnID: waiting.GetItems()[0].GetTurnId(), record: record}, nil
}

// prepareToStart proves the claim, and leaves no turn running but its own.
func (g *Gateway) prepareToStart(ctx context.Context, c claim) (*recordsv1.Head, *idempotencyv1.Head, error) {
	for {
		if err := g.prove(ctx, c); err != nil {
			return nil, nil, err
		}
		record, err := g.recordHead(ctx, c.key)
		if err != nil {
			return nil, nil, err
		}
		if record.GetStamp() != c.Fence {
			return nil, nil, errLeaseLost()
		}
		head, err := g.catchUp(ctx, c.key, record)
		if err == nil {
			err = g.refuseIfDeleted(ctx, c, head)
		}
		run := head.GetRunning()
		switch {
		case err != nil:
			return nil, nil, err
		case run.GetFence() > c.Fence:
			return nil, nil, errLeaseLost()
		case run != nil && run.GetFence() < c.Fence:
			// An older claim's call has started a turn since the look above.
		case run == nil && head.GetClosedAt() != nil:
			// The holder is idle, so the delete need not wait for it.
			if err := g.erase(ctx, c.key, head.GetGeneration()); err != nil {
				return nil, nil, err
			}
		default:
			return record, head, nil
		}
	}
}

// start tries to run the head of the inbox, and drops it if it has ended or the ledger does not know it.
func (g *Gateway) start(ctx context.Context, c claim, turnID string) (*idempotencyv1.View, error) {
	res, err := g.ledger.Start(ctx, &idempotencyv1.StartRequest{SessionKey: c.key, TurnId: turnID, Fence: c.Fence})
	if err != nil {
		return nil, err
	}
	return res.GetView(), g.dropIfOver(ctx, c.key, turnID, res.GetView())
}

// dropIfOver leaves a result that is still to be published to the next settling, since the ledger lists it.
func (g *Gateway) dropIfOver(ctx context.Context, key, turnID string, view *idempotencyv1.View) (err error) {
	if view.GetEntry() == nil || hasEnded(view.GetEntry().GetTurn()) {
		_, err = g.inbox.Ack(ctx, &inboxv1.AckRequest{SessionKey: key, TurnIds: []string{turnID}})
	}
	return err
}

func runsUnder(head *idempotencyv1.Head, turnID string, c claim) bool {
	run := head.GetRunning()
	return run != nil && run.GetTurnId() == turnID && run.GetFence() == c.Fence
}
