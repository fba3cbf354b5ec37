package idempotency

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// Endings pile up only while the signal or inbox service is down. The bound keeps the head small.
const maxUnsettled = 1000

// A Submit that fails and is never retried stays listed as labelling, until this many others push it out.
const maxLabelling = 1000

// A ledger is one session's head and at most one of its entries, as loaded at one
// moment. Its methods are the rules. What they change is saved in one
// compare-and-set, so each rule holds against every concurrent call.
type ledger struct {
	head  *idempotencyv1.Head
	entry *idempotencyv1.Entry
	now   time.Time

	inserted, entryChanged bool
}

func (l *ledger) view() *idempotencyv1.View { return &idempotencyv1.View{Head: l.head, Entry: l.entry} }

func (l *ledger) closed() bool { return l.head.GetClosedAt() != nil }

func (l *ledger) busy() bool { return l.head.GetRunning() != nil || l.head.GetQueued() > 0 }

// unfinished reports whether a sweeper may have something to do for the session.
func (l *ledger) unfinished() bool {
	return l.busy() || l.closed() || l.importing() || len(l.head.GetUnsettled()) > 0
}

// noteRunnable follows every rule.
func (l *ledger) noteRunnable() {
	if l.head.GetQueued() == 0 || l.head.GetRunning() != nil || l.closed() || l.importing() {
		l.head.RunnableSince = nil
	} else if l.head.GetRunnableSince() == nil {
		l.head.RunnableSince = timestamppb.New(l.now)
	}
}

func (l *ledger) entryIsQueued() bool {
	return l.entry.GetTurn().GetState() == sessionv1.TurnState_TURN_STATE_QUEUED
}

func (l *ledger) entryIsRunning() bool {
	return l.entry != nil && l.head.GetRunning().GetTurnId() == l.entry.GetTurn().GetTurnId()
}

// nextNumber follows the clock, so that a restored ledger does not repeat
// numbers that the signal service has seen and would take for retries.
func (l *ledger) nextNumber() int64 {
	l.head.LastNumber = max(l.head.GetLastNumber()+1, l.now.UnixMicro())
	return l.head.GetLastNumber()
}

// put expects the entry with the request's key to be loaded, if there is one.
func (l *ledger) put(req *idempotencyv1.PutRequest, maxQueued int32) error {
	switch {
	case l.closed():
		return fault.Deleting.Errorf("the session is being deleted")
	case l.head.GetGeneration() > req.GetGeneration():
		l.entry = nil // A delete has come between the caller's look at the record and now.
		return nil
	case l.entry == nil:
		if err := l.admit(req, maxQueued); err != nil {
			return err
		}
		l.insert(req)
		if fence := req.GetStandbyFence(); fence > l.head.GetHandedBackFence() && l.head.GetQueued() == 1 {
			return l.start(fence)
		}
	case l.entry.GetTurn().GetInput() != req.GetInput():
		return fault.KeyReused.Errorf("idempotencyKey was used for turn %s, with other input", l.entry.GetTurn().GetTurnId())
	}
	if req.GetStartFence() == 0 || !l.entryIsQueued() {
		return nil
	}
	if l.head.GetRunning() != nil || l.head.GetQueued() > 1 {
		return errBusy()
	}
	return l.start(req.GetStartFence())
}

func errBusy() error { return fault.Busy.Errorf("the session has a queued or running turn") }

func (l *ledger) admit(req *idempotencyv1.PutRequest, maxQueued int32) error {
	if resumes := req.GetResumes(); resumes != "" {
		// The caller's look at the record may be stale: committed_turn_id shows a turn that has committed since.
		last := resumes == req.GetSuspendedTurnId() && cmp.Or(l.head.GetCommittedTurnId(), resumes) == resumes
		switch {
		case l.head.GetResumedTurnId() == resumes:
			return fault.NotResumable.Errorf("turn %s has been resumed already", resumes)
		case !last:
			return fault.NotResumable.Errorf("turn %s is not a suspended turn that is the session's last", resumes)
		case l.busy():
			return fault.NotResumable.Errorf("other input has come after turn %s", resumes)
		}
	}
	switch {
	case l.busy() && (req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_REJECT || req.GetStartFence() != 0):
		return errBusy()
	case l.head.GetQueued() >= maxQueued:
		return fault.QueueFull.Errorf("the session has %d queued turns, which is the limit", maxQueued)
	case len(l.head.GetUnsettled()) >= maxUnsettled:
		return fault.ServiceUnavailable.Errorf("the results of %d turns are still waiting to be published", maxUnsettled)
	}
	return nil
}

func (l *ledger) insert(req *idempotencyv1.PutRequest) {
	l.head.Generation, l.head.Agent = req.GetGeneration(), req.GetAgent()
	l.head.ResumedTurnId = cmp.Or(req.GetResumes(), l.head.GetResumedTurnId())
	l.head.LastSeq++
	l.head.Queued++
	if req.GetChangesLabels() {
		seqs := append(l.head.GetLabellingSeqs(), l.head.GetLastSeq())
		l.head.LabellingSeqs = seqs[max(len(seqs)-maxLabelling, 0):]
	}
	if running := l.head.GetRunning(); running != nil && req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
		running.Interrupted = true
	}
	l.entry = &idempotencyv1.Entry{Seq: l.head.GetLastSeq(), KnowsLabels: req.GetKnowsLabels(), Turn: &sessionv1.Turn{
		TurnId:      turnid.New(l.head.GetLastSeq() - l.head.GetSeqOffset()),
		State:       sessionv1.TurnState_TURN_STATE_QUEUED,
		Input:       req.GetInput(),
		Resumes:     req.GetResumes(),
		Priority:    cmp.Or(req.GetPriority(), sessionv1.Priority_PRIORITY_NEXT),
		MaxAttempts: max(req.GetMaxAttempts(), 1),
		CreatedAt:   timestamppb.New(l.now),
		Traceparent: req.GetTraceparent(),
		Labels:      req.GetLabels(),
	}}
	l.inserted, l.entryChanged = true, true
}

// start refuses while any turn runs, so two calls that saw different inbox heads cannot both win.
func (l *ledger) start(fence int64) error {
	// A call that its worker gave up on must not spend an attempt after that worker has left.
	if fence <= l.head.GetHandedBackFence() {
		return fault.LeaseLost.Errorf("the claim has been released")
	}
	if !l.entryIsQueued() || l.head.GetRunning() != nil || l.closed() {
		return nil
	}
	turn := l.entry.GetTurn()
	turn.State, turn.StartedAt = sessionv1.TurnState_TURN_STATE_RUNNING, timestamppb.New(l.now)
	turn.Attempt++
	l.entry.Fence, l.entry.RunNumber = fence, l.nextNumber()
	l.entryChanged = true
	l.head.Queued--
	l.head.Running = &idempotencyv1.Run{
		TurnId: turn.GetTurnId(), Attempt: turn.GetAttempt(), Fence: fence, Number: l.entry.GetRunNumber(),
	}
	return nil
}

// commit ignores a stored interrupt: the record has decided the outcome.
func (l *ledger) commit(req *idempotencyv1.EndRequest) {
	l.markSettled(req.GetSettledThrough())
	if !l.entryIsRunning() {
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
		l.head.Queued++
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
		l.head.Queued--
	}
	turn := l.entry.GetTurn()
	turn.State, turn.Error, turn.EndedAt = state, cause, timestamppb.New(l.now)
	l.entryChanged = true
	l.head.Unsettled = append(l.head.Unsettled, &idempotencyv1.Ending{TurnId: turn.GetTurnId(), Number: l.nextNumber()})
}

// handBack spares the running turn its attempt, unless its worker has begun it and so may have acted.
func (l *ledger) handBack(fence int64, begunTurnID string) {
	l.head.HandedBackFence = max(l.head.GetHandedBackFence(), fence)
	if run := l.head.GetRunning(); run != nil && run.GetFence() == fence {
		run.Stopped = run.GetStopped() || run.GetTurnId() == begunTurnID
		run.HandedBack = !run.GetStopped()
	}
}

func (l *ledger) markSettled(throughNumber int64) {
	l.head.Unsettled = slices.DeleteFunc(l.head.Unsettled, func(e *idempotencyv1.Ending) bool { return e.GetNumber() <= throughNumber })
}

func (l *ledger) markLabelled(seq int64) {
	l.head.LabellingSeqs = slices.DeleteFunc(l.head.LabellingSeqs, func(listed int64) bool { return listed == seq })
}

func (l *ledger) close(generation int64) {
	if l.closed() || l.head.GetGeneration() > generation {
		return
	}
	l.head.Generation, l.head.ClosedAt = generation, timestamppb.New(l.now)
	if run := l.head.GetRunning(); run != nil {
		run.Interrupted = true
	}
}

func (l *ledger) isClosing(generation int64) bool {
	return l.closed() && l.head.GetGeneration() == generation
}

// forgetTurns leaves only counters. With no running turn, nothing can write an entry of a
// closed generation any more, so none can reappear after it is erased.
func (l *ledger) forgetTurns() {
	l.head = &idempotencyv1.Head{
		Generation: l.head.GetGeneration(), ClosedAt: l.head.GetClosedAt(),
		LastSeq: l.head.GetLastSeq(), LastNumber: l.head.GetLastNumber(),
	}
}

func (l *ledger) reopen() {
	l.head.Generation++
	l.head.ClosedAt = nil
}
