package check

import (
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// checkInterrupts is G7. That a running turn's worker is told follows from the
// workload's endless turns, which end in no other way.
func (t *trail) checkInterrupts() {
	for _, u := range t.turns {
		if !u.safe {
			continue
		}
		for _, s := range u.sightings {
			if s.call.Method == "Interrupt" && !hasEnded(s.Turn) {
				t.checkLanded(u, s)
			}
		}
		if u.end != nil && u.end.GetState() == v1.TurnState_TURN_STATE_INTERRUPTED && !t.mayBeInterrupted(u, u.end.call.Returned) {
			t.violation(InterruptsLand, "turn "+u.id+" ended as interrupted though nobody interrupted it", u.end.call)
		}
	}
	for _, told := range t.stops {
		if u := t.turns[told.turnID]; u != nil && u.safe && !t.mayBeInterrupted(u, told.at) {
			t.violation(InterruptsLand, "a worker was told to stop a turn that nobody interrupted", told.call)
		}
	}
}

func (t *trail) checkLanded(u *turn, interrupt sighting) {
	switch {
	case interrupt.GetState() == v1.TurnState_TURN_STATE_QUEUED:
		t.violation(InterruptsLand, "an interrupt left its turn queued", interrupt.call)
	case u.end == nil:
		t.violation(InterruptsLand, "an interrupted turn never ended", interrupt.call)
	case u.end.GetAttempt() > interrupt.GetAttempt():
		t.violation(InterruptsLand, "an interrupted turn was started again", interrupt.call, u.end.call)
	case u.end.GetState() == v1.TurnState_TURN_STATE_HOLDER_LOST:
		t.violation(InterruptsLand, "an interrupt was forgotten when its turn's worker went away", interrupt.call, u.end.call)
	}
}

// mayBeInterrupted reports whether any call can have interrupted the turn by that time.
func (t *trail) mayBeInterrupted(u *turn, by history.Time) bool {
	return slices.ContainsFunc(t.calls, func(call *history.Call) bool {
		if call.Sent > by || call.Over() < u.submission.sent() || (!call.OK() && !call.InDoubt()) {
			return false
		}
		switch request := call.Request.(type) {
		case *v1.SubmitRequest:
			return request.GetOnBusy() == v1.OnBusy_ON_BUSY_INTERRUPT && request.GetInput() != u.submission.calls[0].Request.(interface{ GetInput() string }).GetInput()
		case *v1.InterruptRequest:
			reply, _ := call.Reply().(*v1.InterruptResponse)
			return request.GetTurnId() == u.id || (request.GetTurnId() == "" && (call.InDoubt() || reply.GetTurn().GetTurnId() == u.id))
		}
		return false
	})
}
