package gateway

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/services/gateway/internal/check"
)

// CompleteTurn implements HolderService.
func (g *Gateway) CompleteTurn(ctx context.Context, req *sessionv1.CompleteTurnRequest) (*sessionv1.CompleteTurnResponse, error) {
	commit := &recordsv1.Commit{
		State:  cmp.Or(req.GetOutcome(), sessionv1.TurnState_TURN_STATE_SUCCEEDED),
		Answer: req.GetAnswer(), Error: req.GetError(), Usage: req.GetUsage(),
	}
	change := &recordsv1.Change{
		TurnId: req.GetTurnId(), Keep: req.Keep, Messages: req.GetMessages(), State: req.State, SystemPrompt: req.SystemPrompt,
		Side: &recordsv1.Change_Commit{Commit: commit},
	}
	c, err := openClaim(ctx, req.GetClaim(),
		check.ID("turnId", req.GetTurnId()),
		check.Outcome(commit.GetState()),
		check.Text("answer", req.GetAnswer()),
		check.TurnError(req.GetError()),
		check.Counts("usage", req.GetUsage()),
		checkChange(change))
	if err != nil {
		return nil, err
	}

	record, view, err := g.commit(ctx, c, change)
	if fault.TurnNotRunning.Is(err) || fault.LeaseLost.Is(err) || fault.VersionMismatch.Is(err) {
		record, view, err = g.earlierCommit(ctx, c, req.GetTurnId(), err)
	}
	if err != nil {
		return nil, err
	}
	g.leftToSweeper(ctx, "settle", g.settle(ctx, c.key, view))
	return &sessionv1.CompleteTurnResponse{Turn: view.GetEntry().GetTurn(), Record: record.GetRecord()}, nil
}

// commit makes the one write that decides the turn, and then copies the outcome to the ledger.
//
// The last turn is read before the ledger, and the write requires it unchanged. So a twin of this
// call that stalls here cannot commit again after a later turn has replaced the evidence.
func (g *Gateway) commit(ctx context.Context, c claim, change *recordsv1.Change) (*recordsv1.Head, *idempotencyv1.View, error) {
	record, err := g.recordHead(ctx, c.key)
	if err != nil {
		return nil, nil, err
	}
	view, err := g.endLastTurn(ctx, c.key, record)
	if err != nil {
		return nil, nil, err
	}
	if !runsUnder(view.GetHead(), change.GetTurnId(), c) {
		return nil, nil, cmp.Or(g.prove(ctx, c), errNotRunning(change.GetTurnId()))
	}

	change.GetCommit().IfLastTurnId = record.GetLastTurn().GetTurnId()
	if record, err = g.writeRecord(ctx, c, &recordsv1.WriteRequest{Change: change}); err != nil {
		return nil, nil, err
	}
	if view, err = g.end(ctx, c.key, record.GetLastTurn()); err == nil && view.GetEntry() == nil {
		view.Entry = lastTurnOf(record)
	}
	return record, view, err
}

// earlierCommit returns the stored outcome if this claim has committed the turn already,
// even if it has lost the session since. Otherwise the refusal stands.
func (g *Gateway) earlierCommit(ctx context.Context, c claim, turnID string, refusal error) (*recordsv1.Head, *idempotencyv1.View, error) {
	record, err := g.recordHead(ctx, c.key)
	if err == nil {
		_, err = g.endLastTurn(ctx, c.key, record)
	}
	if err != nil {
		return nil, nil, err
	}
	view, err := g.findTurn(ctx, c.key, turnID)
	if err != nil && !fault.TurnNotFound.Is(err) {
		return nil, nil, err
	}
	if entry := view.GetEntry(); !entry.GetCommitted() || entry.GetFence() != c.Fence {
		return nil, nil, refusal
	}
	record, err = g.wholeRecord(ctx, c.key)
	return record, view, err
}

func errNotRunning(turnID string) error {
	return fault.TurnNotRunning.Errorf("turn %q is not running under this claim", turnID)
}
