package check

import (
	"cmp"
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// This file works out where each turn came from: a call, the waits of another turn, or a parent's wait.

// A caller is the wait that a sub-agent's session was made for.
type caller struct {
	trail        *trail
	turnID, wait string
}

func (c *caller) turn() *turn { return c.trail.turns[c.turnID] }

// findCallers tells each sub-agent's session of its parent. A wait that nobody saw may still have made one.
func findCallers(t *trail, trailOf func(tenant, id string) *trail) {
	for _, c := range t.claims {
		if parent := c.record.GetParent(); parent != nil {
			t.caller = &caller{trailOf(t.tenant, parent.GetSessionId()), parent.GetTurnId(), parent.GetWait()}
		}
	}
	for _, call := range t.calls {
		for _, seen := range turnsIn(call) {
			for _, wait := range seen.GetWaits() {
				if id := wait.GetCall().GetSessionId(); id != "" {
					child := trailOf(t.tenant, id)
					child.caller, t.children[id] = &caller{t, seen.GetTurnId(), wait.GetName()}, child
				}
			}
		}
	}
}

// inheritDeletes notes that a sub-agent's session may go at any time, if a delete can reach the turn that called it.
func (t *trail) inheritDeletes() {
	parent := t.caller.trail
	parent.gather()
	if u := t.caller.turn(); u != nil && u.safe {
		return
	}
	t.deletedUntil = history.Never
	for _, deletion := range parent.deletes {
		if first := t.deletes[0]; first == nil || deletion.sent() < first.sent() {
			t.deletes[0] = &tries{calls: deletion.calls, inDoubt: true}
		}
	}
}

// submissionKey is unique to a submission. A retry has no input of its own.
func submissionKey(request interface{ GetInput() string }) string {
	if submit, _ := request.(*v1.SubmitRequest); submit.GetRetries() != "" {
		return submit.GetIdempotencyKey()
	}
	return request.GetInput()
}

// trace finds a turn's origin. It goes by what the turn resumes or retries, since a durable handler is shown its chain's first input.
func (t *trail) trace(u *turn) {
	if u.terms != nil {
		return
	}
	u.terms, u.first = new(v1.SubmitRequest), u
	var input, resumes, retries string
	for _, s := range u.sightings {
		input, resumes, retries = cmp.Or(input, s.GetInput()), cmp.Or(resumes, s.GetResumes()), cmp.Or(retries, s.GetRetries())
	}
	switch own, wait := t.submissions[input], t.callersWait(); {
	case retries == "" && own != nil && own.calls[0].Request.(interface{ GetResumes() string }).GetResumes() == resumes:
		u.submission, u.since, u.safe = own, own.sent(), own.sent() > t.deletedUntil
		if request, ok := own.calls[0].Request.(*v1.SubmitRequest); ok {
			u.terms = request
		}
	case t.turns[cmp.Or(retries, resumes)] != nil:
		u.previous = t.turns[cmp.Or(retries, resumes)]
		t.trace(u.previous)
		u.previous.next = append(u.previous.next, u)
		u.terms, u.first, u.since, u.safe, u.isRetry = u.previous.terms, u.previous.first, u.previous.since, u.previous.safe, retries != ""
		for _, submission := range t.submissions {
			if submission.ack != nil && turnsIn(submission.ack)[0].GetTurnId() == u.id {
				u.submission = submission
			}
		}
	case wait != nil && wait.GetCall().GetInput() == input:
		u.terms, u.isCalled = &v1.SubmitRequest{Input: input, MaxAttempts: wait.GetCall().GetMaxAttempts()}, true
		u.since, u.safe = t.caller.turn().since, t.deletedUntil == 0
	}
}

// callersWait returns the wait for this sub-agent as the audit found it, or nil.
func (t *trail) callersWait() *v1.Wait {
	if t.caller == nil || t.caller.turn() == nil {
		return nil
	}
	return waitNamed(t.caller.turn().audited.GetWaits(), t.caller.wait)
}

func waitNamed(waits []*v1.Wait, name string) *v1.Wait {
	if i := slices.IndexFunc(waits, func(wait *v1.Wait) bool { return wait.GetName() == name }); i >= 0 {
		return waits[i]
	}
	return nil
}

// chain returns the turn and all that follow from it.
func (u *turn) chain() []*turn {
	all := []*turn{u}
	for _, next := range u.next {
		all = append(all, next.chain()...)
	}
	return all
}

// mayHaveRunDurably reports whether a durable handler can have had any attempt before that one.
func (u *turn) mayHaveRunDurably(before int32) bool {
	for attempt := int32(1); attempt < before; attempt++ {
		if !slices.ContainsFunc(u.starts, func(s start) bool { return s.GetAttempt() == attempt && s.GetBase() == nil }) {
			return true
		}
	}
	return false
}
