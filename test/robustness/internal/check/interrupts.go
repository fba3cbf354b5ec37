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
		if u.end != nil && u.end.GetState() == v1.TurnState_TURN_STATE_INTERRUPTED && u.end.GetJoined() == "" && !t.mayBeInterrupted(u, u.end.call.Returned) {
			t.violation(InterruptsLand, "turn "+u.id+" ended as interrupted though nobody interrupted it", u.end.call)
		}
		if slices.ContainsFunc(u.audited.GetWaits(), isCancelled) && !t.mayBeInterrupted(u, history.Never) {
			t.violation(InterruptsLand, "the waits of turn "+u.id+" were cancelled though nobody interrupted it", u.end.call)
		}
	}
	for _, told := range t.stops {
		if u := t.turns[told.turnID]; u != nil && u.safe && !t.mayBeInterrupted(u, told.at) && (told.reason == "" || u.terms.GetTimeout() == nil) {
			t.violation(InterruptsLand, "a worker was told to stop a turn that nobody interrupted", told.call)
		}
	}
}

func (t *trail) checkLanded(u *turn, interrupt sighting) {
	switch {
	// Steering input that is reserved stays queued until the running turn has said whether it used it.
	case interrupt.GetState() == v1.TurnState_TURN_STATE_QUEUED && u.terms.GetOnBusy() != v1.OnBusy_ON_BUSY_STEER:
		t.violation(InterruptsLand, "an interrupt left its turn queued", interrupt.call)
	case u.end == nil:
		t.violation(InterruptsLand, "an interrupted turn never ended", interrupt.call)
	case u.end.GetAttempt() > interrupt.GetAttempt():
		t.violation(InterruptsLand, "an interrupted turn was started again", interrupt.call, u.end.call)
	case u.end.GetState() == v1.TurnState_TURN_STATE_HOLDER_LOST:
		t.violation(InterruptsLand, "an interrupt was forgotten when its turn's worker went away", interrupt.call, u.end.call)
	case len(u.audited.GetWaits()) > 0 && len(u.next) > 0:
		t.violation(InterruptsLand, "an interrupted turn suspended and was resumed", interrupt.call, u.end.call)
	}
}

// mayBeInterrupted reports whether any call can have interrupted the turn by that time, or a parent has given up waiting for it.
func (t *trail) mayBeInterrupted(u *turn, by history.Time) bool {
	if u.first.isCalled && !isAnswered(t.callersWait()) {
		return true
	}
	return slices.ContainsFunc(t.calls, func(call *history.Call) bool {
		if call.Sent > by || call.Over() < u.since || (!call.OK() && !call.InDoubt()) {
			return false
		}
		switch request := call.Request.(type) {
		case *v1.SubmitRequest:
			return request.GetOnBusy() == v1.OnBusy_ON_BUSY_INTERRUPT && request.GetInput() != u.terms.GetInput()
		case *v1.InterruptRequest:
			reply, _ := call.Reply().(*v1.InterruptResponse)
			if request.GetTurnId() != "" {
				return t.leadsTo(request.GetTurnId(), u)
			}
			return call.InDoubt() || slices.ContainsFunc(append(reply.GetTurns(), reply.GetTurn()), func(hit *v1.Turn) bool { return hit.GetTurnId() == u.id }) ||
				(request.GetQueued() && u.terms.GetOnBusy() == v1.OnBusy_ON_BUSY_STEER)
		}
		return false
	})
}

// leadsTo reports whether an interrupt that names a turn is for u's chain.
func (t *trail) leadsTo(turnID string, u *turn) bool {
	named := t.turns[turnID]
	return named != nil && (named.first == u.first || (named.end != nil && t.leadsTo(named.end.GetJoined(), u)))
}

// mayBeAbandoned reports whether the claim can have had a turn that was told to stop, for which sessiond may take its session.
func (t *trail) mayBeAbandoned(c *claim) bool {
	unaware := slices.ContainsFunc(c.allCalls(), func(call *history.Call) bool { return mayStart(call) && !call.OK() })
	for _, u := range t.turns {
		had := unaware || slices.ContainsFunc(u.starts, func(s start) bool { return s.claim == c })
		if had && (!u.safe || u.terms.GetTimeout() != nil || t.mayBeInterrupted(u, history.Never)) {
			return true
		}
	}
	return false
}
