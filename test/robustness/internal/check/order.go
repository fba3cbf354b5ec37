package check

import (
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// checkOrder is G4: no turn starts while one that should go first is surely waiting.
func (t *trail) checkOrder() {
	for _, u := range t.turns {
		for _, s := range u.starts {
			if !u.waitsItsTurn() || s.call.Method == "BeginTurn" || u.mayHaveRunDurably(s.GetAttempt()) {
				continue
			}
			asked := s.askedAt()
			for _, other := range t.turns {
				if other.waitsItsTurn() && other.terms.GetNotBefore() == nil && other.goesBefore(u, asked) && other.surelyQueued(s.call.Returned) {
					t.violation(Order, "turn "+u.id+" started ahead of "+other.id, other.submission.ack, u.submission.calls[0], s.call)
				}
			}
		}
	}
}

// waitsItsTurn is false for the turns of an open chain, which go first. So does a durable turn's next attempt.
func (u *turn) waitsItsTurn() bool {
	return u.safe && u.previous == nil && u.submission != nil && u.submission.calls[0].Method == "Submit"
}

// askedAt returns when the first call was sent that can have made this start. Later ones may only have repeated it.
func (s start) askedAt() history.Time {
	calls := s.claim.allCalls()
	first := slices.IndexFunc(calls, func(call *history.Call) bool {
		brought := slices.ContainsFunc(turnsIn(call), func(turn *v1.Turn) bool { return turn.GetTurnId() == s.GetTurnId() })
		return mayStart(call) && (!call.OK() || brought)
	})
	return calls[first].Sent
}

func (u *turn) goesBefore(other *turn, asked history.Time) bool {
	if u.priority() == other.priority() {
		return u.submission.acked() < other.submission.sent()
	}
	return u.priority() < other.priority() && u.submission.acked() < asked
}

// surelyQueued reports whether the turn had not yet started, given that another was running shortly before that time.
// Only one runs at a time, so it had not if its first attempt was running later.
func (u *turn) surelyQueued(at history.Time) bool {
	return slices.ContainsFunc(u.starts, func(s start) bool { return s.GetAttempt() == 1 && s.call.Sent > at })
}
