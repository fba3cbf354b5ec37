package idempotency

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// Endings pile up while the signal service is down, and the bound keeps the head small. A gateway marks them
// settled about a second after it has published them, so a fast session may pass the bound for settlingGrace.
const (
	maxUnsettled  = 1000
	settlingGrace = 5 * time.Second
)

func (h *handler) End(ctx context.Context, req *idempotencyv1.EndRequest) (*idempotencyv1.EndResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), func(l *ledger) { l.commit(req) })
	return &idempotencyv1.EndResponse{View: view}, err
}

func (h *handler) Recover(ctx context.Context, req *idempotencyv1.RecoverRequest) (*idempotencyv1.RecoverResponse, error) {
	var ended *idempotencyv1.Run
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), func(l *ledger) { ended = l.recoverRun(req.GetRunNumber(), req.GetFence()) })
	return &idempotencyv1.RecoverResponse{View: view, Recovered: ended != nil, HandedBack: ended.GetHandedBack()}, err
}

func (h *handler) Interrupt(ctx context.Context, req *idempotencyv1.InterruptRequest) (*idempotencyv1.InterruptResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), (*ledger).interrupt)
	return &idempotencyv1.InterruptResponse{View: view}, err
}

func (h *handler) MarkSettled(ctx context.Context, req *idempotencyv1.MarkSettledRequest) (*idempotencyv1.MarkSettledResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.markSettled(req.GetThroughNumber()) })
	return &idempotencyv1.MarkSettledResponse{}, err
}

// commit ignores a stored interrupt: the record has decided the outcome.
func (l *ledger) commit(req *idempotencyv1.EndRequest) {
	l.markSettled(req.GetSettledThrough())
	switch {
	case l.entryIsRunning():
	case l.entryIsQueued() && !l.closed():
		// The ledger's database has lost the start. Left queued, the turn would run a second time.
		l.countAttempt(req.GetFence())
		l.startLost = true
		if later := l.head.GetRunning(); later != nil {
			l.entry.RunNumber = later.GetNumber() - 1 // Or publishing this result would end that run too.
		}
	default:
		return
	}
	l.entry.Committed, l.entry.Turn.Answer = true, req.GetAnswer()
	l.head.CommittedTurnId = req.GetTurnId()
	l.end(req.GetState(), req.GetError())
}

// recoverRun names the run, so that a late call cannot hit a later attempt.
func (l *ledger) recoverRun(runNumber, fence int64) (ended *idempotencyv1.Run) {
	run := l.head.GetRunning()
	if !l.entryIsRunning() || run.GetNumber() != runNumber || run.GetFence() >= fence {
		return nil
	}
	turn := l.entry.GetTurn()
	if run.GetHandedBack() {
		l.entry.HandBacks++
	}
	switch {
	case run.GetInterrupted():
		l.end(sessionv1.TurnState_TURN_STATE_INTERRUPTED, nil)
	case turn.GetAttempt()-l.entry.GetHandBacks() < turn.GetMaxAttempts():
		turn.State = sessionv1.TurnState_TURN_STATE_QUEUED
		l.entryChanged = true
		l.head.Running = nil
		l.enqueue()
	case run.GetStopped():
		l.end(sessionv1.TurnState_TURN_STATE_HOLDER_LOST, &sessionv1.TurnError{
			Reason: "SHUTDOWN", Message: "the worker shut down after it had begun the turn, and the turn has no attempt left",
		})
	default:
		l.end(sessionv1.TurnState_TURN_STATE_HOLDER_LOST,
			&sessionv1.TurnError{Reason: "HOLDER_LOST", Message: "the worker lost the session before it completed the turn, and the turn has no attempt left"})
	}
	return run
}

func (l *ledger) interrupt() {
	switch {
	case l.entryIsRunning():
		l.head.Running.Interrupted = true
	case l.entryIsQueued() && !l.closed():
		l.end(sessionv1.TurnState_TURN_STATE_INTERRUPTED, nil)
	}
}

func (l *ledger) end(state sessionv1.TurnState, cause *sessionv1.TurnError) {
	if l.entryIsRunning() {
		l.head.Running = nil
	} else {
		l.dequeue()
	}
	turn := l.entry.GetTurn()
	turn.State, turn.Error, turn.EndedAt = state, cause, timestamppb.New(l.now)
	l.entryChanged = true
	l.head.Unsettled = append(l.head.Unsettled, &idempotencyv1.Ending{TurnId: turn.GetTurnId(), Number: l.nextNumber()})
}

func (l *ledger) markSettled(throughNumber int64) {
	l.head.Unsettled = slices.DeleteFunc(l.head.Unsettled, func(e *idempotencyv1.Ending) bool { return e.GetNumber() <= throughNumber })
}

// publishingIsStuck takes an ending's number for its time. See nextNumber.
func (l *ledger) publishingIsStuck() bool {
	endings := l.head.GetUnsettled()
	return len(endings) >= maxUnsettled && l.now.Sub(time.UnixMicro(endings[0].GetNumber())) > settlingGrace
}
