package check

import (
	"cmp"
	"fmt"
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// checkOnce is G3, but for what a commit does to the record: the record's model has that.
func (t *trail) checkOnce() {
	byKey, resumers := map[string]*turn{}, map[string]*turn{}
	for _, u := range t.turns {
		t.checkCommits(u)
		if !u.safe {
			continue
		}
		t.checkAttempts(u)
		t.checkRetry(u)
		if u.submission == nil {
			continue
		}
		first := u.submission.calls[0]
		if u.submission.refused() {
			t.violation(Once, "a submission that was refused made a turn", first, u.sightings[0].call)
		}
		request := first.Request.(interface {
			GetIdempotencyKey() string
			GetResumes() string
		})
		if other := byKey[request.GetIdempotencyKey()]; other != nil {
			t.violation(Once, "one key made the turns "+u.id+" and "+other.id, first)
		}
		byKey[request.GetIdempotencyKey()] = u
		if len(u.starts) == 0 && u.audited.GetAttempt() == 0 && (u.audited == nil || u.audited.GetState() == v1.TurnState_TURN_STATE_INTERRUPTED) {
			continue // An answer that was cancelled before it started does not count, and a delete may have hidden that.
		}
		if other := resumers[request.GetResumes()]; other != nil && request.GetResumes() != "" {
			t.violation(Once, "a turn was resumed twice", first, other.submission.calls[0])
		}
		resumers[request.GetResumes()] = u
	}
	for input, submission := range t.submissions {
		if submission.ack == nil {
			continue
		}
		request, _ := submission.ack.Request.(*v1.SubmitRequest)
		if made := turnsIn(submission.ack)[0]; made.GetRetries() != request.GetRetries() || (made.GetRetries() == "" && made.GetInput() != input) {
			t.violation(Once, "a key was accepted with other input than its turn's", submission.ack)
		}
	}
}

func (t *trail) checkRetry(u *turn) {
	if !u.isRetry {
		return
	}
	t.report.Retries++
	end := u.previous.end
	if len(u.previous.next) > 1 || end == nil || end.GetState() == v1.TurnState_TURN_STATE_SUCCEEDED || end.GetState() == v1.TurnState_TURN_STATE_SUSPENDED {
		t.violation(Once, "turn "+u.previous.id+" was retried twice, or without having failed", u.sightings[0].call)
	}
}

func (t *trail) checkAttempts(u *turn) {
	holders := map[int32]start{}
	for _, s := range u.starts {
		if other, seen := holders[s.GetAttempt()]; seen && other.claim != s.claim {
			t.violation(Once, "one attempt was handed to two claims", other.call, s.call)
		}
		holders[s.GetAttempt()] = s
	}
	last := slices.MaxFunc(u.sightings, func(a, b sighting) int { return cmp.Compare(a.GetAttempt(), b.GetAttempt()) })
	if last.GetAttempt() > 1 {
		t.report.StartedAgain++
		if handBacks := t.mostHandBacks(u, last.GetAttempt()-int32(len(holders))); last.GetAttempt()-handBacks > u.maxAttempts(u.mayHaveRunDurably(last.GetAttempt())) {
			t.violation(Once, fmt.Sprintf("turn %s was started too often for %d hand-backs", u.id, handBacks), u.sightings[0].call, last.call)
		}
	}
	if u.end != nil && u.end.GetState() == v1.TurnState_TURN_STATE_HOLDER_LOST && u.end.GetAttempt() < u.maxAttempts(holders[u.end.GetAttempt()].GetBase() != nil) {
		t.violation(NothingLost, "turn "+u.id+" was given up with an attempt left", u.end.call)
	}
}

// mostHandBacks counts the claims that asked to hand back, and had the turn or may have started it unawares.
// The latter can explain only the attempts that no worker was seen to get.
func (t *trail) mostHandBacks(u *turn, unseenAttempts int32) (count int32) {
	unaware := t.unanswered
	for _, c := range t.claims {
		asked, mayHaveStarted := c.worker != nil && c.worker.unanswered[c.number], false
		for _, call := range c.allCalls() {
			release, _ := call.Request.(*v1.ReleaseRequest)
			asked = asked || release.GetRequeue() || (release.GetBegunTurnId() != "" && release.GetBegunTurnId() != u.id)
			mayHaveStarted = mayHaveStarted || (mayStart(call) && !call.OK() && call.Over() > u.since)
		}
		switch {
		case asked && slices.ContainsFunc(u.starts, func(s start) bool { return s.claim == c }):
			count++
		case asked && mayHaveStarted:
			unaware++
		}
	}
	return count + min(unaware, unseenAttempts)
}

// commitsOf returns a turn's CompleteTurn requests, by claim.
func (t *trail) commitsOf(u *turn) map[string]*tries {
	commits := map[string]*tries{}
	for _, call := range t.calls {
		if request, ok := call.Request.(*v1.CompleteTurnRequest); ok && request.GetTurnId() == u.id {
			note(commits, request.GetClaim(), call)
		}
	}
	return commits
}

func endedAs(end *v1.Turn, commit *history.Call) bool {
	request := commit.Request.(*v1.CompleteTurnRequest)
	state := cmp.Or(request.GetOutcome(), v1.TurnState_TURN_STATE_SUCCEEDED)
	if state == v1.TurnState_TURN_STATE_INTERRUPTED && end.GetError().GetReason() == deadlineExceeded {
		state = v1.TurnState_TURN_STATE_FAILED
	}
	return end.GetAnswer() == request.GetAnswer() && end.GetState() == state
}

// needsNoCommit reports whether sessiond can end a turn so by itself.
func needsNoCommit(end *v1.Turn) bool {
	state := end.GetState()
	return state == v1.TurnState_TURN_STATE_INTERRUPTED || state == v1.TurnState_TURN_STATE_HOLDER_LOST || end.GetError().GetReason() == deadlineExceeded
}

func (t *trail) checkCommits(u *turn) {
	var acked *history.Call
	explained := false
	for _, commit := range t.commitsOf(u) {
		explained = explained || (u.end != nil && !commit.refused() && endedAs(u.end.Turn, commit.calls[0]))
		switch {
		case commit.ack == nil:
			continue
		case acked != nil:
			t.violation(Once, "turn "+u.id+" was committed under two claims", acked, commit.ack)
		case !endedAs(turnsIn(commit.ack)[0], commit.ack):
			t.violation(Once, "a commit was acknowledged with another outcome than its own", commit.ack)
		}
		acked = commit.ack
	}
	if u.end != nil && !explained && !needsNoCommit(u.end.Turn) && u.end.GetJoined() == "" {
		t.violation(Once, "turn "+u.id+" has an outcome that no worker committed", u.end.call)
	}
}
