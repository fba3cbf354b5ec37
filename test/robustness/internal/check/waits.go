package check

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// checkWaits is G11. It holds all that was seen of a turn's waits against how the audit found them.
func (t *trail) checkWaits() {
	for _, u := range t.turns {
		if !u.safe || u.audited == nil {
			continue
		}
		waits := u.audited.GetWaits()
		if commit := t.commitOf(u); commit != nil && !slices.EqualFunc(commit.Request.(*v1.CompleteTurnRequest).GetWaits(), waits, isAsAsked) {
			t.violation(AnsweredOnce, "turn "+u.id+" has other waits than it committed", commit)
		}
		for _, wait := range waits {
			t.report.Waits++
			t.checkStays(u, wait)
			if wait.GetCall() != nil {
				t.checkCall(u, wait)
			} else {
				t.checkAnswers(u, wait)
			}
		}
		if len(waits) > 0 {
			t.checkResumed(u)
		}
	}
}

func isAsAsked(asked, wait *v1.Wait) bool {
	return asked.GetName() == wait.GetName() && asked.GetQuestion() == wait.GetQuestion() && asked.GetCall().GetInput() == wait.GetCall().GetInput()
}

func isOpen(wait *v1.Wait) bool      { return wait.GetState() == v1.WaitState_WAIT_STATE_OPEN }
func isAnswered(wait *v1.Wait) bool  { return wait.GetState() == v1.WaitState_WAIT_STATE_ANSWERED }
func isCancelled(wait *v1.Wait) bool { return wait.GetState() == v1.WaitState_WAIT_STATE_CANCELLED }

func (t *trail) checkStays(u *turn, wait *v1.Wait) {
	if isOpen(wait) {
		t.violation(AnsweredOnce, "wait "+wait.GetName()+" never ended", u.end.call)
	}
	for _, s := range u.sightings {
		if seen := waitNamed(s.GetWaits(), wait.GetName()); seen != nil && !isOpen(seen) && !endedAlike(seen, wait) {
			t.violation(AnsweredOnce, fmt.Sprintf("a wait had ended, and has since become %v", wait), s.call)
		}
	}
}

func endedAlike(a, b *v1.Wait) bool {
	return a.GetState() == b.GetState() && a.GetAnswer() == b.GetAnswer() && proto.Equal(a.GetError(), b.GetError())
}

func (t *trail) checkAnswers(u *turn, wait *v1.Wait) {
	answers := map[string]*tries{}
	for _, call := range t.calls {
		if request, ok := call.Request.(*v1.AnswerRequest); ok && request.GetTurnId() == u.id && request.GetName() == wait.GetName() {
			note(answers, request.GetAnswer(), call)
			switch taken := request.GetAnswer() == wait.GetAnswer(); {
			case call.InDoubt() || call.Reason() == "DELETING":
			case call.OK() != taken || (call.Reason() == "WAIT_CANCELLED") != isCancelled(wait):
				t.violation(AnsweredOnce, fmt.Sprintf("the reply to an answer does not fit how its wait ended: %v", wait), call)
			}
		}
	}
	if isAnswered(wait) && answers[wait.GetAnswer()] == nil {
		t.violation(AnsweredOnce, fmt.Sprintf("nobody gave this wait its answer: %v", wait), u.end.call)
	}
}

// checkCall requires that a sub-agent ran once at most, and that the end of its chain is the answer.
func (t *trail) checkCall(u *turn, wait *v1.Wait) {
	var called []*turn
	for _, first := range t.children[wait.GetCall().GetSessionId()].turns {
		if first.isCalled {
			called = append(called, first)
		}
	}
	t.report.SubAgents += len(called)
	if len(called) > 1 || (len(called) == 0 && isAnswered(wait)) {
		t.violation(AnsweredOnce, fmt.Sprintf("%d turns were submitted for the wait %v", len(called), wait), u.end.call)
	} else if isAnswered(wait) {
		chain := called[0].chain()
		last := chain[len(chain)-1].audited
		succeeded := last.GetState() == v1.TurnState_TURN_STATE_SUCCEEDED
		if !hasEnded(last) || succeeded != (wait.GetError() == nil) || (succeeded && last.GetAnswer() != wait.GetAnswer()) {
			t.violation(AnsweredOnce, fmt.Sprintf("a sub-agent ended as %v, but its wait as %v", last, wait), u.end.call)
		}
	}
}

func (t *trail) checkResumed(u *turn) {
	waits, want := u.audited.GetWaits(), 1
	if slices.ContainsFunc(waits, isCancelled) || slices.ContainsFunc(waits, isOpen) {
		want = 0
	}
	if len(u.next) != want || (want == 1 && u.next[0].id != u.audited.GetContinuedBy()) {
		t.violation(AnsweredOnce, fmt.Sprintf("%d turns resume this one: %v", len(u.next), u.audited), u.end.call)
		return
	}
	for _, next := range u.next {
		for _, s := range next.starts {
			if !slices.EqualFunc(s.GetAnswers(), waits, endedAlike) {
				t.violation(AnsweredOnce, fmt.Sprintf("a turn resumed with other answers than %v", waits), s.call)
			}
		}
		for _, other := range t.turns {
			started := other.audited.GetStartedAt().AsTime()
			if other != next && started.After(u.audited.GetEndedAt().AsTime().Add(clockSlack)) && started.Before(next.audited.GetEndedAt().AsTime().Add(-clockSlack)) {
				t.violation(Order, "turn "+other.id+" started while the chain of "+u.id+" was open", t.audit)
			}
		}
	}
}

// commitOf returns the commit that surely ended the turn, or nil.
func (t *trail) commitOf(u *turn) *history.Call {
	for _, commit := range t.commitsOf(u) {
		if certain, _ := t.fateOf(commit); certain {
			return commit.calls[0]
		}
	}
	return nil
}
