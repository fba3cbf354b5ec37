package gateway

import (
	"cmp"
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// A wait this short needs no place among the tenant's parked calls, so a commit is never refused for want of one.
const maxNextTurnWait = time.Second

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
	c, err := g.openClaim(ctx, req.GetClaim(),
		check.ID("turnId", req.GetTurnId()),
		check.Outcome(commit.GetState()),
		check.Text("answer", req.GetAnswer()),
		check.TurnError(req.GetError()),
		check.Counts("usage", req.GetUsage()),
		check.Duration("nextTurnWait", req.GetNextTurnWait()),
		checkChange(change))
	if fault.LeaseLost.Is(err) {
		record, view, err := g.earlierCommit(ctx, c, req.GetTurnId(), err)
		return &sessionv1.CompleteTurnResponse{Turn: view.GetEntry().GetTurn(), Record: record.GetRecord()}, err
	}
	if err != nil {
		return nil, err
	}

	// The listener comes before the ledger is read, so that no Submit can fall between the two.
	input := g.bells.Listen(c.key, bells.Enqueued)
	defer input.Close()
	known := g.recall(c, req.GetTurnId())
	releaseAnnouncement := g.holdAnnouncement(known)
	record, view, err := g.commit(ctx, c, change, known)
	if fault.TurnNotRunning.Is(err) || fault.LeaseLost.Is(err) || fault.VersionMismatch.Is(err) {
		record, view, err = g.earlierCommit(ctx, c, req.GetTurnId(), err)
	}
	undelivered := releaseAnnouncement(err == nil)
	if err != nil {
		return nil, err
	}
	res := &sessionv1.CompleteTurnResponse{Turn: view.GetEntry().GetTurn(), Record: record.GetRecord()}
	if req.GetNextTurnWait() == nil {
		through, err := g.spreadEndings(ctx, c.key, view, undelivered)
		g.leftToSweeper(ctx, "settle", cmp.Or(err, g.markSettled(ctx, c.key, through)))
		return res, nil
	}
	res.NextTurn, err = g.settleAndGoOn(ctx, c, view, undelivered, input, min(req.GetNextTurnWait().AsDuration(), maxNextTurnWait))
	if err != nil {
		res.NextTurn = nil // NextTurn will hand it out again, or tell the worker what is wrong.
	}
	return res, nil
}

// settleAndGoOn settles a commit, and returns the turn that follows it within the wait, if any.
func (g *Gateway) settleAndGoOn(
	ctx context.Context, c claim, ended *idempotencyv1.View, undelivered string, input *bells.Listener, wait time.Duration,
) (*sessionv1.Turn, error) {
	// Standing by comes first, since a caller that hears of the result may submit again at once.
	standby := g.standBy(ctx, c)
	through, err := g.spreadEndings(ctx, c.key, ended, undelivered)
	g.leftToSweeper(ctx, "settle", err)
	waiting := ended.GetHead().GetQueued() > 0 || ended.GetHead().GetRunning() != nil
	if err == nil && !waiting {
		waiting = g.linger(ctx, input, wait)
	}
	if handed, _ := standby.leave(); handed != nil {
		return g.takeHandOver(ctx, c, handed, through)
	}
	g.leftToSweeper(ctx, "settle", g.markSettled(ctx, c.key, through))
	if err != nil || !waiting || g.isDraining() {
		return nil, err
	}
	next, _, err := g.startNext(ctx, c)
	return next, err
}

// commit makes the one write that decides the turn, and then copies the outcome to the ledger.
//
// The last turn is read before the ledger, and the write requires it unchanged. So a twin of this
// call that stalls here cannot commit again after a later turn has replaced the evidence.
func (g *Gateway) commit(ctx context.Context, c claim, change *recordsv1.Change, known *run) (*recordsv1.Head, *idempotencyv1.View, error) {
	if known != nil {
		// Both reads were made when the turn started. Using them now is the same as having stalled since.
		record, view, err := g.commitAfter(ctx, c, change, known.lastTurnID, known.settledThrough)
		if !fault.VersionMismatch.Is(err) {
			return record, view, err
		}
	}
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
	return g.commitAfter(ctx, c, change, record.GetLastTurn().GetTurnId(), 0)
}

func (g *Gateway) commitAfter(
	ctx context.Context, c claim, change *recordsv1.Change, lastTurnID string, settledThrough int64,
) (*recordsv1.Head, *idempotencyv1.View, error) {
	change.GetCommit().IfLastTurnId = lastTurnID
	record, err := g.writeRecord(ctx, c, &recordsv1.WriteRequest{Change: change})
	if err != nil {
		return nil, nil, err
	}
	view, err := g.end(ctx, c.key, record.GetLastTurn(), settledThrough)
	if err == nil && view.GetEntry() == nil {
		view.Entry = entryOf(record, record.GetLastTurn())
	}
	return record, view, err
}

// earlierCommit returns the stored outcome if this claim has committed the turn already,
// even if it has lost the session since. Otherwise the refusal stands.
func (g *Gateway) earlierCommit(ctx context.Context, c claim, turnID string, refusal error) (*recordsv1.Head, *idempotencyv1.View, error) {
	record, err := g.recordHead(ctx, c.key)
	if record.GetStamp() == c.Fence && record.GetHolderId() != c.HolderID {
		return nil, nil, refusal // The fence is another worker's.
	}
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
