package check

import (
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// checkSteering requires that steering input is used by one chain or runs by itself, and never both. G2 has that it ends.
func (t *trail) checkSteering() {
	for _, u := range t.turns {
		if !u.safe || u.end == nil {
			continue
		}
		if u.end.GetJoined() != "" {
			t.report.Joined++
			t.checkJoined(u)
		}
		commit := t.commitOf(u)
		if commit == nil {
			continue
		}
		for _, id := range commit.Request.(*v1.CompleteTurnRequest).GetUsedTurnIds() {
			used := t.turns[id]
			if used == nil || used.end == nil {
				continue
			}
			// A replay names again what its chain has used, and what was interrupted between two attempts.
			taker := t.turns[used.end.GetJoined()]
			if used.end.GetAttempt() > 0 || (taker != nil && taker.first != u.first) {
				t.violation(Steering, "turn "+u.id+" used the input of "+id+", which also ran or went to another", commit, used.end.call)
			}
		}
	}
}

func (t *trail) checkJoined(u *turn) {
	taker := t.turns[u.end.GetJoined()]
	if taker == nil || taker.end == nil {
		t.violation(Steering, "turn "+u.id+" joined one that never ended", u.end.call)
		return
	}
	named := false
	for _, commit := range t.commitsOf(taker) {
		_, by := t.fateOf(commit)
		named = named || (by != 0 && slices.Contains(commit.calls[0].Request.(*v1.CompleteTurnRequest).GetUsedTurnIds(), u.id))
	}
	switch {
	case u.terms.GetOnBusy() != v1.OnBusy_ON_BUSY_STEER || !named:
		t.violation(Steering, "turn "+u.id+" joined one that did not use it", u.end.call)
	case len(u.starts) > 0:
		t.violation(Steering, "turn "+u.id+" joined another and also ran", u.starts[0].call, u.end.call)
	case u.end.GetState() != taker.end.GetState():
		t.violation(Steering, "turn "+u.id+" did not end as its taker did", u.end.call, taker.end.call)
	}
}
