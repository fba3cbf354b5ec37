package check

import (
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// checkEndings is G2: each acknowledged turn is still there at the end, has ended, and ended once.
func (t *trail) checkEndings() {
	var listed []*v1.Turn
	if t.audit != nil {
		listed = turnsIn(t.audit)
	}
	for _, turn := range listed {
		if !hasEnded(turn) {
			t.violation(NothingLost, "turn "+turn.GetTurnId()+" never ended", t.turns[turn.GetTurnId()].sightings[0].call)
		}
	}
	for _, submission := range t.submissions {
		if submission.ack == nil || submission.sent() < t.deletedUntil {
			continue
		}
		id := turnsIn(submission.ack)[0].GetTurnId()
		switch {
		case t.audit == nil:
			t.violation(NothingLost, "the session of an acknowledged turn could not be read at the end", submission.ack)
		case submission.acked() < t.audit.Sent && !slices.ContainsFunc(listed, func(turn *v1.Turn) bool { return turn.GetTurnId() == id }):
			t.violation(NothingLost, "an acknowledged turn is missing at the end", submission.ack)
		}
	}
	for _, call := range t.calls {
		if request, ok := call.Request.(interface{ GetTurnId() string }); ok && call.Reason() == "TURN_NOT_FOUND" {
			if u := t.turns[request.GetTurnId()]; u != nil && u.safe && u.seenBefore(call.Sent) {
				t.violation(NothingLost, "an acknowledged turn was not found", u.sightings[0].call, call)
			}
		}
	}
	for _, u := range t.turns {
		t.checkFinality(u)
	}
}

func (u *turn) seenBefore(at history.Time) bool {
	return slices.ContainsFunc(u.sightings, func(s sighting) bool { return s.call.Returned < at })
}

// checkFinality leaves out the answer of a turn that joined another, which only some calls show.
func (t *trail) checkFinality(u *turn) {
	for _, s := range u.sightings {
		switch {
		case s.GetError().GetReason() == "SESSION_DELETED":
			if u.safe {
				t.violation(NothingLost, "a turn was reported deleted though no delete could reach it", s.call)
			}
		case u.end == nil || !u.safe:
		case hasEnded(s.Turn) && (s.GetState() != u.end.GetState() || s.GetJoined() != u.end.GetJoined() || (s.GetJoined() == "" && s.GetAnswer() != u.end.GetAnswer())):
			t.violation(NothingLost, "turn "+u.id+" has two endings", u.end.call, s.call)
			return
		case !hasEnded(s.Turn) && s.call.Sent > u.end.call.Returned:
			t.violation(NothingLost, "turn "+u.id+" left its final state", u.end.call, s.call)
			return
		}
	}
}

// checkTasks requires that a task which was acknowledged as ended is found so, until it is deleted.
func (r *Report) checkTasks(calls []*history.Call) {
	ended := map[scoped]*history.Call{}
	for _, call := range calls {
		switch request := call.Request.(type) {
		case *v1.TransitionTaskRequest:
			if call.OK() {
				ended[scoped{call.Tenant, request.GetTaskId()}] = call
			}
		case *v1.DeleteTaskRequest:
			delete(ended, scoped{call.Tenant, request.GetTaskId()})
		case *v1.GetTaskRequest:
			end := ended[scoped{call.Tenant, request.GetTaskId()}]
			reply, _ := call.Reply().(*v1.GetTaskResponse)
			if end != nil && end.Returned < call.Sent && !call.InDoubt() && reply.GetTask().GetState() != end.Request.(*v1.TransitionTaskRequest).GetState() {
				r.add(Tasks, "a task did not stay as it ended", end, call)
			}
		}
	}
}
