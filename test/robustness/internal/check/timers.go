package check

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const deadlineExceeded = "DEADLINE_EXCEEDED"

// checkTimers requires that no timer fires early, by the times that the turns show. That each fires
// at all follows from the turns and waits that end in no other way.
func (t *trail) checkTimers() {
	for _, u := range t.turns {
		turn := u.audited
		if !u.safe || turn == nil {
			continue
		}
		fired := func(what string, at *timestamppb.Timestamp, due time.Time) {
			if t.report.Timers++; at.AsTime().Before(due.Add(-clockSlack)) {
				t.violation(Timers, "turn "+u.id+" "+what+" "+due.Sub(at.AsTime()).String()+" early", u.sightings[0].call)
			}
		}
		timedOut := func(what string, at, from *timestamppb.Timestamp, timeout *durationpb.Duration) {
			if fired(what, at, from.AsTime().Add(timeout.AsDuration())); timeout == nil {
				t.violation(Timers, "turn "+u.id+" "+what+" without a timeout", u.end.call)
			}
		}
		if due := u.terms.GetNotBefore(); due != nil && turn.GetStartedAt() != nil {
			fired("started", turn.GetStartedAt(), due.AsTime())
		}
		if turn.GetError().GetReason() == deadlineExceeded && turn.GetJoined() == "" {
			timedOut("timed out", turn.GetEndedAt(), turn.GetCreatedAt(), u.terms.GetTimeout())
		}
		for _, wait := range turn.GetWaits() {
			if wait.GetState() == v1.WaitState_WAIT_STATE_TIMED_OUT {
				timedOut("had a wait time out", wait.GetEndedAt(), turn.GetEndedAt(), wait.GetTimeout())
			}
		}
	}
}
