package protocol

import (
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// endLastTurn ends the record's last turn in the ledger, if it still shows as running
// there, and returns the ledger as it then is. It needs no claim: the record has decided.
func (p *Protocol) endLastTurn(ctx context.Context, key string, record *recordsv1.Head) (*idempotencyv1.View, error) {
	for ctx.Err() == nil {
		view, err := p.ledgerView(ctx, key, "")
		run := view.GetHead().GetRunning()
		if err != nil || run == nil || run.GetTurnId() != record.GetLastTurn().GetTurnId() {
			return view, err
		}
		// The outcome's texts are read only now that they are needed.
		if record, err = p.WholeRecord(ctx, key); err != nil {
			return nil, err
		}
		if record.GetLastTurn().GetTurnId() == run.GetTurnId() {
			return p.end(ctx, key, record, 0)
		}
	}
	return nil, ctx.Err()
}

// end copies a whole record's last commit to the ledger. It also clears the endings
// that are known to be published, which keeps the list of a busy session short.
func (p *Protocol) end(ctx context.Context, key string, record *recordsv1.Head, published int64) (*idempotencyv1.View, error) {
	turn := record.GetLastTurn()
	req := &idempotencyv1.EndRequest{
		SessionKey: key, TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(), Error: turn.GetError(), Fence: turn.GetFence(),
		SettledThrough: published, Waits: turn.GetWaits(), UsedTurnIds: turn.GetUsedTurnIds(), Attempt: attemptOf(turn.GetProgress()),
	}
	if turn.GetState() != sessionv1.TurnState_TURN_STATE_SUCCEEDED {
		view, err := p.ledgerView(ctx, key, "")
		if view.GetHead().GetRunning().GetTurnId() == turn.GetTurnId() {
			if req.Attempt.Events, err = p.closeRun(ctx, key, view); err == nil {
				req.Waits, err = p.withGrants(ctx, key, record.GetRecord(), view.GetHead(), turn.GetWaits())
			}
		}
		if err != nil {
			return nil, err
		}
	}
	res, err := p.ledger.End(ctx, req)
	return res.GetView(), err
}

func attemptOf(progress *recordsv1.Progress) *idempotencyv1.Attempt {
	return &idempotencyv1.Attempt{Usage: progress.GetUsage(), UnendedSteps: progress.GetUnendedSteps()}
}

// closeRun makes the stream refuse the running attempt's events, and then returns those that it has.
func (p *Protocol) closeRun(ctx context.Context, key string, view *idempotencyv1.View) ([]string, error) {
	// Closing may add the run's TURN_STARTED, which must follow the earlier results.
	if err := p.publishEndings(ctx, key, view); err != nil {
		return nil, err
	}
	run := streamRun(view.GetHead())
	if _, err := p.signals.CloseRun(ctx, &signalv1.CloseRunRequest{SessionKey: key, Run: run}); err != nil {
		return nil, err
	}
	return p.readPartial(ctx, key, run.GetTurnId(), run.GetAttempt())
}

// readPartial returns what an attempt has emitted, up to the limits of a partial.
func (p *Protocol) readPartial(ctx context.Context, key, turnID string, attempt int32) (partial []string, _ error) {
	read, room := &signalv1.ReadRequest{SessionKey: key, TurnId: turnID}, limits.TextBytes
	for {
		page, err := p.signals.Read(ctx, read)
		if fault.CursorExpired.Is(err) {
			return partial, nil
		}
		for _, event := range page.GetEvents() {
			if event.GetKind() != sessionv1.EventKind_EVENT_KIND_DATA || event.GetAttempt() != attempt {
				continue
			}
			if room -= len(event.GetData()); room < 0 || len(partial) == limits.PartialEvents {
				return partial, nil
			}
			partial = append(partial, event.GetData())
		}
		if read.After = page.GetNext(); !page.GetMore() {
			return partial, err
		}
	}
}
