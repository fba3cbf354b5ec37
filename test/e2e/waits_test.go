package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var waitScenarios = []scenario{
	approvalAndBystander, changedMind, twoApprovers, answerToAnEarlierQuestion, severalWaits, waitsKeepTheSessionBusy, interruptBeforeTheWaitsOpen,
	interruptingAnyTurnStopsTheChain, rememberedAnswers, grantIsReadyForTheResumingTurn, revokingAGrantThatIsOnItsWay, badWaits,
}

// ask leaves the session held, with a turn that waits for the answer to "approve".
func (p peer) ask() attempt {
	p.t.Helper()
	asking := p.startDurable()
	asking.waitFor(question("approve"))
	return asking
}

func approvalAndBystander(t *testing.T, a, b peer) {
	asking := a.ask()
	b.submitWith(&v1.SubmitRequest{Input: "report", Priority: v1.Priority_PRIORITY_NOW})
	require.Nil(t, a.next(asking.claim))
	a.release(asking.claim)
	require.Empty(t, call(a, a.ClaimNext, a.claimNextRequest(nil)).GetClaim(), "no worker is needed")

	worker := park(a, claimNextLastCall, a.ClaimNext, a.claimNextRequest(long))
	resuming := b.answer(asking.GetTurnId(), "approve", "yes")
	approved := a.run(worker.get().GetClaim())
	require.Equal(t, resuming.GetTurnId(), approved.GetTurnId())
	require.Equal(t, "question", approved.GetInput())
	require.Equal(t, []string{"approve=yes"}, outlineSteps(approved.GetJournal().GetSteps()))
	require.Equal(t, "anonymous", approved.GetAnswers()[0].GetAnsweredBy())
	approved.succeed("")
	require.Equal(t, "report", approved.next().GetInput())
}

func changedMind(t *testing.T, a, b peer) {
	asking := a.ask()
	b.submitWith(&v1.SubmitRequest{Input: "never mind", OnBusy: v1.OnBusy_ON_BUSY_INTERRUPT})
	next := asking.next()
	require.Equal(t, "never mind", next.GetInput())
	require.Equal(t, []string{"question"}, each(next.GetUnfinished(), (*v1.UnfinishedTurn).GetInput))
	refused(b, "WAIT_CANCELLED", b.Answer, b.answering(asking.GetTurnId(), "approve", "yes"))
	require.Len(t, b.turns(), 2)
}

func twoApprovers(t *testing.T, a, b peer) {
	asking := a.ask()
	rivals := map[string]*future[*v1.AnswerResponse]{}
	for answer, p := range map[string]peer{"yes": a, "no": b} {
		request := p.answering(asking.GetTurnId(), "approve", answer)
		request.OnBehalfOf = "the one who said " + answer
		rivals[answer] = begin(p, p.Answer, request)
	}
	won, lost := "yes", "no"
	if _, err := rivals[won].outcome(); err != nil {
		won, lost = lost, won
	}
	_, err := rivals[lost].outcome()
	require.Contains(t, a.hasReason(err, "ALREADY_ANSWERED"), "the one who said "+won)
	require.Equal(t, rivals[won].get().GetTurn().GetTurnId(), a.turn(asking.GetTurnId()).GetContinuedBy())
	require.Len(t, a.turns(), 2)
	require.Equal(t, won, asking.next().GetAnswers()[0].GetAnswer())
}

func answerToAnEarlierQuestion(t *testing.T, a, b peer) {
	first := a.startDurable()
	first.waitFor(question("first"))
	resuming := b.answer(first.GetTurnId(), "first", "yes")
	second := first.next()
	second.waitFor(question("second"))

	refused(b, "ALREADY_ANSWERED", b.Answer, b.answering(first.GetTurnId(), "first", "no"))
	refused(b, "WAIT_NOT_FOUND", b.Answer, b.answering(second.GetTurnId(), "first", "no"))
	require.Equal(t, resuming.GetTurnId(), b.answer(first.GetTurnId(), "first", "yes").GetTurnId(), "a repeat")
	require.Equal(t, []v1.WaitState{waitOpen}, a.waitStates(second.GetTurnId()))
	require.Len(t, a.turns(), 2)
}

func severalWaits(t *testing.T, a, b peer) {
	asking := a.startDurable()
	asking.waitFor(question("one"), question("two"), &v1.Wait{Name: "soon", Timeout: brief})
	require.Nil(t, b.answer(asking.GetTurnId(), "two", "2"))
	a.answer(asking.GetTurnId(), "one", "1")
	resumed := asking.next()
	require.Equal(t, []v1.WaitState{waitAnswered, waitAnswered, waitTimedOut}, each(resumed.GetAnswers(), (*v1.Wait).GetState))
	require.Equal(t, []string{"one=1", "two=2", "soon="}, outlineSteps(resumed.GetJournal().GetSteps()))
	require.Contains(t, refused(b, "ALREADY_ANSWERED", b.Answer, b.answering(asking.GetTurnId(), "soon", "late")), "timed out")
}

func waitsKeepTheSessionBusy(t *testing.T, a, b peer) {
	asking := a.ask()
	require.Equal(t, asking.GetTurnId(), b.status().GetWaitingTurn().GetTurnId())
	refused(b, "BUSY", b.Submit, b.submission(&v1.SubmitRequest{OnBusy: v1.OnBusy_ON_BUSY_REJECT}))
	refused(b, "BUSY", b.BeginTurn, &v1.BeginTurnRequest{Claim: asking.claim})
	refused(b, "NOT_RESUMABLE", b.Submit, b.submission(&v1.SubmitRequest{Input: "yes", Resumes: asking.GetTurnId()}))

	b.submit("queued")
	worker := park(a, nextTurnLastCall, a.NextTurn, &v1.NextTurnRequest{Claim: asking.claim, Wait: long})
	require.Equal(t, asking.GetTurnId(), b.interrupt("").GetTurnId())
	require.Equal(t, "queued", worker.get().GetTurn().GetInput())
	require.Equal(t, []v1.WaitState{waitCancelled}, a.waitStates(asking.GetTurnId()))
	require.Nil(t, b.status().GetWaitingTurn())
}

func interruptBeforeTheWaitsOpen(t *testing.T, a, b peer) {
	asking := a.startDurable()
	commit, resume := stall(a, "idempotency.End", a.CompleteTurn, asking.commit(&v1.CompleteTurnRequest{Outcome: suspended, Waits: []*v1.Wait{question("approve")}}))
	b.interrupt(asking.GetTurnId())
	resume()
	require.Equal(t, waitCancelled, commit.get().GetTurn().GetWaits()[0].GetState())
	require.Nil(t, b.status().GetWaitingTurn())
}

func interruptingAnyTurnStopsTheChain(t *testing.T, a, b peer) {
	first := a.ask()
	b.answer(first.GetTurnId(), "approve", "yes")
	second := first.next()
	require.Equal(t, second.GetTurnId(), b.interrupt(first.GetTurnId()).GetTurnId())
	require.Equal(t, second.GetTurnId(), a.news(first.claim).GetInterruptTurnId())

	second.end(&v1.CompleteTurnRequest{Outcome: suspended})
	resuming := b.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: second.GetTurnId()})
	b.interrupt(first.GetTurnId())
	b.turnIs(resuming, interrupted)
}

func refundQuestion() *v1.Wait {
	return &v1.Wait{Name: "approve", Question: "May I?", Grant: "refunds"}
}

func (p peer) remembering(turnID, answer string, scope v1.Scope) *v1.AnswerRequest {
	request := p.answering(turnID, "approve", answer)
	request.Remember = scope
	return request
}

func rememberedAnswers(t *testing.T, a, b peer) {
	// asks returns the wait of a turn that needs the grant. It answers with that scope if it has to.
	asks := func(p peer, answer string, scope v1.Scope) *v1.Wait {
		asking := p.startDurable()
		if asking.waitFor(refundQuestion()).GetContinuedBy() == "" {
			call(b, b.Answer, p.remembering(asking.GetTurnId(), answer, scope))
		}
		resumed := asking.next()
		resumed.succeed("")
		p.release(asking.claim)
		return resumed.GetAnswers()[0]
	}
	const once, inSession, inAgent = v1.Scope_SCOPE_UNSPECIFIED, v1.Scope_SCOPE_SESSION, v1.Scope_SCOPE_AGENT
	other, third := a.on(unique("other")), a.on(unique("third"))
	require.Equal(t, once, asks(a, "mine", inSession).GetGrantedIn())
	require.Equal(t, once, asks(other, "everyone's", inAgent).GetGrantedIn())
	require.Equal(t, "mine", asks(a, "unasked", once).GetAnswer())
	require.Equal(t, inAgent, asks(third, "unasked", once).GetGrantedIn())
	require.Equal(t, "asked", asks(a.on(unique("foreign")).forAgent(unique("agent")), "asked", once).GetAnswer())

	require.Equal(t, []string{"mine"}, each(call(b, b.ListGrants, &v1.ListGrantsRequest{SessionId: a.id}).GetGrants(), (*v1.Grant).GetAnswer))
	call(b, b.RevokeGrant, &v1.RevokeGrantRequest{SessionId: a.id, Grant: "refunds"})
	require.Equal(t, "everyone's", asks(a, "unasked", once).GetAnswer())
	call(b, b.RevokeGrant, &v1.RevokeGrantRequest{Agent: a.agent, Grant: "refunds"})
	require.Empty(t, call(b, b.ListGrants, &v1.ListGrantsRequest{Agent: a.agent}).GetGrants())
	require.Equal(t, "asked", asks(a, "asked", inSession).GetAnswer())

	a.delete()
	require.Equal(t, "asked again", asks(a, "asked again", once).GetAnswer())
	refused(b, "INVALID_FIELD", b.ListGrants, &v1.ListGrantsRequest{SessionId: a.id, Agent: a.agent})
}

func grantIsReadyForTheResumingTurn(t *testing.T, a, b peer) {
	asking := a.startDurable()
	asking.waitFor(refundQuestion())
	dying := b.dyingAt("records.PutGrant")
	call(dying, dying.Answer, b.remembering(asking.GetTurnId(), "yes", v1.Scope_SCOPE_SESSION))
	again := refundQuestion()
	again.Name = "again"
	require.Equal(t, "yes", asking.next().waitFor(again).GetWaits()[0].GetAnswer())
}

func revokingAGrantThatIsOnItsWay(t *testing.T, a, b peer) {
	asking := a.startDurable()
	asking.waitFor(refundQuestion())
	answer, resume := stall(a, "records.PutGrant", a.Answer, a.remembering(asking.GetTurnId(), "yes", v1.Scope_SCOPE_AGENT))
	call(b, b.RevokeGrant, &v1.RevokeGrantRequest{Agent: a.agent, Grant: "refunds"})
	resume()
	answer.get()
	require.Empty(t, call(b, b.ListGrants, &v1.ListGrantsRequest{Agent: a.agent}).GetGrants())
}

func badWaits(t *testing.T, a, b peer) {
	asking := a.startDurable()
	var many []*v1.Wait
	for i := range 101 {
		many = append(many, question(fmt.Sprint(i)))
	}
	for _, bad := range []struct {
		reason, says string
		waits        []*v1.Wait
	}{
		{"TOO_LARGE", "limit of 100", many},
		{"TOO_LARGE", "limit of 1.0 MiB", []*v1.Wait{{Name: "long", Question: strings.Repeat("x", 1<<20+1)}}},
		{"INVALID_FIELD", "waits[1] has the name", []*v1.Wait{question("twice"), question("twice")}},
		{"INVALID_FIELD", "waits[0].name", []*v1.Wait{{}}},
		{"INVALID_FIELD", "1830 days", []*v1.Wait{{Name: "far", Timeout: durationpb.New(6 * 365 * 24 * time.Hour)}}},
		{"INVALID_FIELD", "waits[0].call.agent", []*v1.Wait{{Name: "call", Call: new(v1.Call)}}},
		{"INVALID_FIELD", "only the sub-agent", []*v1.Wait{{Name: "call", Call: &v1.Call{Agent: "helper"}, Grant: "all"}}},
	} {
		request := asking.commit(&v1.CompleteTurnRequest{Outcome: suspended, Waits: bad.waits, Messages: []string{"1"}})
		require.Contains(t, refused(a, bad.reason, a.CompleteTurn, request), bad.says)
	}
	refused(a, "INVALID_FIELD", a.CompleteTurn, asking.commit(&v1.CompleteTurnRequest{Waits: many[:1]}))
	require.Empty(t, b.transcript())

	forged := &v1.Wait{Name: "approve", State: waitAnswered, Answer: "yes", AnsweredBy: "the manager"}
	b.same(&v1.Wait{Name: "approve", State: waitOpen}, asking.waitFor(forged).GetWaits()[0])
	refused(b, "INVALID_FIELD", b.Answer, b.remembering(asking.GetTurnId(), "yes", v1.Scope_SCOPE_SESSION))
	refused(b, "TOO_LARGE", b.Answer, b.answering(asking.GetTurnId(), "approve", strings.Repeat("x", 2<<20+1)))
	refused(b, "TURN_NOT_FOUND", b.Answer, b.answering("t9-none", "approve", "yes"))
	require.Equal(t, []v1.WaitState{waitOpen}, b.waitStates(asking.GetTurnId()))
}
