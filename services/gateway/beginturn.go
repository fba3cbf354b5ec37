package gateway

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/telemetry"
)

// BeginTurn implements HolderService.
func (g *Gateway) BeginTurn(ctx context.Context, req *sessionv1.BeginTurnRequest) (*sessionv1.BeginTurnResponse, error) {
	c, err := g.openClaim(ctx, req.GetClaim(),
		check.Text("input", req.GetInput()),
		check.OptionalID("idempotencyKey", req.GetIdempotencyKey()),
		check.OptionalID("resumes", req.GetResumes()))
	if err != nil {
		return nil, err
	}
	record, _, err := g.prepareToStart(ctx, c)
	if err != nil {
		return nil, err
	}
	put, err := g.ledger.Put(ctx, &idempotencyv1.PutRequest{
		SessionKey: c.key, Generation: c.Generation, Agent: record.GetRecord().GetAgent(),
		IdempotencyKey: req.GetIdempotencyKey(), Input: req.GetInput(), Labels: record.GetRecord().GetLabels(), KnowsLabels: true,
		Resumes: req.GetResumes(), SuspendedTurnId: suspendedTurnOf(record), StartFence: c.Fence, Traceparent: telemetry.Parent(ctx),
	})
	if err != nil && !fault.Deleting.Is(err) {
		return nil, err
	}
	view, turn := put.GetView(), put.GetView().GetEntry().GetTurn()
	switch {
	case hasEnded(turn):
	case runsUnder(view.GetHead(), turn.GetTurnId(), c):
		started := newRun(view, record)
		started.mayBeInInbox = !put.GetInserted()
		g.announceLater(ctx, c.key, started, view)
		g.runs.Add(c.key, started)
		turn = turnToRun(view, record)
	default:
		err = errLeaseLost()
	}
	return &sessionv1.BeginTurnResponse{Turn: turn}, err
}
