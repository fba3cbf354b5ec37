package idempotency

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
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
	view, err := h.apply(ctx, req.GetSessionKey(), req.GetTurnId(), func(l *ledger) { ended = l.recoverRun(req.GetRunNumber(), req.GetFence(), req.GetAttempt()) })
	return &idempotencyv1.RecoverResponse{View: view, Recovered: ended != nil, HandedBack: ended.GetHandedBack()}, err
}

func (h *handler) MarkSettled(ctx context.Context, req *idempotencyv1.MarkSettledRequest) (*idempotencyv1.MarkSettledResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.markSettled(req.GetThroughNumber()) })
	return &idempotencyv1.MarkSettledResponse{}, err
}

// commit keeps the outcome that the record has decided. A stored interrupt only cancels its waits.
func (l *ledger) commit(req *idempotencyv1.EndRequest) {
	l.markSettled(req.GetSettledThrough())
	var run *idempotencyv1.Run
	switch {
	case l.entryIsRunning():
		run = l.head.GetRunning()
	case l.entryIsQueued() && !l.closed():
		// The ledger's database has lost the start. Left queued, the turn would run a second time.
		l.countAttempt(req.GetFence())
		l.news.startLost = true
		if later := l.head.GetRunning(); later != nil {
			l.entry.RunNumber = later.GetNumber() - 1 // Or publishing this result would end that run too.
		} else {
			l.head.LatestTurnId = req.GetTurnId()
		}
	default:
		return
	}
	l.entry.Committed, l.entry.Turn.Answer = true, req.GetAnswer()
	l.head.CommittedTurnId = req.GetTurnId()
	l.addAttempt(req.GetAttempt())
	l.end(l.entry, req.GetState(), req.GetError())
	l.join(l.entry, req.GetUsedTurnIds())
	l.endWithdrawn(run.GetWithdrawnSeqs())
	if len(req.GetWaits()) == 0 {
		l.endChain(l.entry)
		return
	}
	l.openWaits(l.entry, req.GetWaits(), run.GetInterrupted() && !run.GetTimedOut() || l.openFirstTurn() != "")
}

func (l *ledger) addAttempt(attempt *idempotencyv1.Attempt) {
	turn := l.entry.GetTurn()
	turn.Usage, turn.Partial = modelproto.AddUsage(turn.GetUsage(), attempt.GetUsage()), attempt.GetEvents()
	turn.StepsInDoubt += attempt.GetUnendedSteps()
	l.news.stepsInDoubt = attempt.GetUnendedSteps()
}

// recoverRun names the run, so that a late call cannot hit a later attempt.
func (l *ledger) recoverRun(runNumber, fence int64, attempt *idempotencyv1.Attempt) (ended *idempotencyv1.Run) {
	run := l.head.GetRunning()
	if !l.entryIsRunning() || run.GetNumber() != runNumber || run.GetFence() >= fence {
		return nil
	}
	turn := l.entry.GetTurn()
	if l.addAttempt(attempt); run.GetHandedBack() {
		l.entry.HandBacks++
	} else if run.GetDeadline() != nil {
		l.entry.Ran = durationpb.New(l.entry.GetRan().AsDuration() + l.now.Sub(run.GetStartedAt().AsTime()))
	}
	switch {
	case run.GetInterrupted() && !run.GetTimedOut():
		l.end(l.entry, sessionv1.TurnState_TURN_STATE_INTERRUPTED, nil)
	case run.GetTimedOut(): // Even if it is handed back: a hint names only the turn, and would stop its next attempt.
		l.end(l.entry, sessionv1.TurnState_TURN_STATE_FAILED, modelproto.TimedOut(run.GetDeadlineReason()))
	case turn.GetAttempt()-l.entry.GetHandBacks() < turn.GetMaxAttempts():
		noteAttempts(turn, l.describeAttempt(run))
		turn.State = sessionv1.TurnState_TURN_STATE_QUEUED
		l.entryChanged = true
		l.head.Running = nil
		if l.enqueue(l.entry); run.GetDurable() || l.entry.GetFirstTurnId() != "" {
			l.goFirst(l.entry)
		}
		if run.GetDurable() {
			// The replay uses the input that this attempt took, and does not ask for it again.
			l.head.Chain.ReservedSeqs, l.head.Chain.WithdrawnSeqs = run.GetReservedSeqs(), run.GetWithdrawnSeqs()
			return run
		}
	case run.GetStopped():
		l.end(l.entry, sessionv1.TurnState_TURN_STATE_HOLDER_LOST, &sessionv1.TurnError{
			Reason: "SHUTDOWN", Message: "the worker shut down after it had begun the turn, and the turn has no attempt left",
		})
	default:
		l.end(l.entry, sessionv1.TurnState_TURN_STATE_HOLDER_LOST,
			&sessionv1.TurnError{Reason: "HOLDER_LOST", Message: "the worker lost the session before it completed the turn, and the turn has no attempt left"})
	}
	if l.endWithdrawn(run.GetWithdrawnSeqs()); hasEnded(l.entry) {
		l.endChain(l.entry)
	}
	return run
}

// describeAttempt expects the run's turn to be loaded.
func (l *ledger) describeAttempt(run *idempotencyv1.Run) *sessionv1.Attempt {
	reason := "HOLDER_LOST"
	if run.GetHandedBack() {
		reason = "HANDED_BACK"
	} else if run.GetStopped() {
		reason = "SHUTDOWN"
	}
	return &sessionv1.Attempt{
		Number: run.GetAttempt(), StartedAt: l.entry.GetTurn().GetStartedAt(), EndedAt: timestamppb.New(l.now), Holder: holderid.Name(run.GetHolderId()), Reason: reason,
	}
}

func noteAttempts(turn *sessionv1.Turn, attempts ...*sessionv1.Attempt) {
	all := append(turn.GetEarlierAttempts(), attempts...)
	turn.EarlierAttempts = all[max(len(all)-limits.EarlierAttempts, 0):]
}

func (l *ledger) end(entry *idempotencyv1.Entry, state sessionv1.TurnState, cause *sessionv1.TurnError) {
	turn := entry.GetTurn()
	if l.head.GetRunning().GetTurnId() == turn.GetTurnId() {
		l.head.Running = nil
	} else {
		l.dequeue(entry)
	}
	turn.State, turn.Error, turn.EndedAt, entry.EndingNumber = state, cause, timestamppb.New(l.now), l.nextNumber()
	l.touch(entry)
	l.head.Unsettled = append(l.head.Unsettled, &idempotencyv1.Ending{TurnId: turn.GetTurnId(), Number: entry.GetEndingNumber()})
}

func (l *ledger) markSettled(throughNumber int64) {
	l.head.Unsettled = slices.DeleteFunc(l.head.Unsettled, func(e *idempotencyv1.Ending) bool { return e.GetNumber() <= throughNumber })
}

// admitEnding comes before a call that leads to one more ending. It takes an ending's number for its time. See nextNumber.
func (l *ledger) admitEnding() error {
	if endings := l.head.GetUnsettled(); len(endings) >= maxUnsettled && l.now.Sub(time.UnixMicro(endings[0].GetNumber())) > settlingGrace {
		return fault.ServiceUnavailable.Errorf("the results of %d turns are still waiting to be published", len(endings))
	}
	return nil
}
