package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var reopenScenarios = []scenario{answerTakenBack, grantTakenBack, subAgentsAnswerTakenBack, cancelledResumption}

func (p peer) reopening(turnID string) *v1.InterruptRequest {
	return &v1.InterruptRequest{SessionId: p.id, TurnId: turnID, Reopen: true}
}

func (p peer) reopen(turnID string) *v1.Turn {
	p.t.Helper()
	return call(p, p.Interrupt, p.reopening(turnID)).GetTurn()
}

// approveBesideACall returns the queued turn that resumes with an approval and a sub-agent's answer.
func (a attempt) approveBesideACall() (turnID string) {
	a.p.t.Helper()
	child := a.p.child(a.waitFor(refundQuestion(), a.p.calling("research")), 1)
	child.run(child.claim()).succeed("found")
	return call(a.p, a.p.Answer, a.p.remembering(a.GetTurnId(), "yes", v1.Scope_SCOPE_SESSION)).GetTurn().GetTurnId()
}

func answerTakenBack(t *testing.T, a, b peer) {
	asking := a.startDurable()
	call(a, a.Rewrite, &v1.RewriteRequest{Claim: asking.claim, TurnId: asking.GetTurnId(), Keep: new(int32(0)), Messages: []string{"1"}})
	queuedID := asking.approveBesideACall()
	following := begin(a, a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: asking.GetTurnId(), Follow: toQuestion, Wait: long})
	reopened := b.reopen(queuedID)
	require.Equal(t, []v1.WaitState{waitOpen, waitAnswered}, each(reopened.GetWaits(), (*v1.Wait).GetState))
	a.same(reopened, following.get().GetTurn())
	a.same(reopened, a.reopen(queuedID))
	require.Equal(t, queuedID, call(a, a.GetStatus, &v1.GetStatusRequest{SessionId: a.id}).GetWaitingTurn().GetTurnId())
	waiting := call(a, a.ListTurns, &v1.ListTurnsRequest{Agent: a.agent, Waiting: true}).GetTurns()
	require.Equal(t, []string{queuedID}, each(waiting, (*v1.Turn).GetTurnId))
	require.Nil(t, a.next(asking.claim))

	b.answer(b.reopen(b.answer(queuedID, "approve", "maybe").GetTurnId()).GetTurnId(), "approve", "no")
	resumed := asking.next()
	require.Equal(t, "question", resumed.GetInput())
	require.Equal(t, []string{"approve=no", "research=found"}, outlineSteps(resumed.GetJournal().GetSteps()))
	require.Equal(t, []string{"no", "found"}, each(resumed.GetAnswers(), (*v1.Wait).GetAnswer))
	a.same(&v1.Base{}, resumed.GetBase())
	refused(b, "NOT_REOPENABLE", b.Interrupt, b.reopening(resumed.GetTurnId()))
	require.Equal(t, succeeded, resumed.succeed("").GetState())

	refused(b, "INVALID_FIELD", b.Interrupt, b.reopening(""))
	refused(b, "INVALID_FIELD", b.Interrupt, &v1.InterruptRequest{SessionId: b.id, TurnId: queuedID, Reopen: true, Queued: true})
}

func grantTakenBack(_ *testing.T, a, _ peer) {
	agents := func(p peer) []string {
		return each(call(p, p.ListGrants, &v1.ListGrantsRequest{Agent: p.agent}).GetGrants(), (*v1.Grant).GetAnswer)
	}
	always := func(p peer, turnID, answer string) string {
		return call(p, p.Answer, p.remembering(turnID, answer, v1.Scope_SCOPE_AGENT)).GetTurn().GetTurnId()
	}
	ask := func(p peer) string { return p.startDurable().waitFor(refundQuestion()).GetTurnId() }
	a.subtest("once it is stored", func(t *testing.T, a, b peer) {
		queuedID := always(a, ask(a), "yes")
		require.Equal(t, []string{"yes"}, agents(b))
		dying := a.dyingAt("records.PutGrant")
		_, err := begin(dying, dying.Interrupt, a.reopening(queuedID)).outcome()
		require.Error(t, err, "the grant is still in force")
		b.reopen(queuedID)
		require.Empty(t, agents(b))
		always(b, queuedID, "no")
		require.Equal(t, []string{"no"}, agents(b))
	})
	a.subtest("while it is on its way", func(t *testing.T, a, b peer) {
		asked := ask(a)
		answer, resume := stall(a, "records.PutGrant", a.Answer, a.remembering(asked, "yes", v1.Scope_SCOPE_AGENT))
		b.reopen(b.turn(asked).GetContinuedBy())
		resume()
		answer.get()
		require.Empty(t, agents(b))
	})
}

func subAgentsAnswerTakenBack(t *testing.T, a, _ peer) {
	parent := a.startDurable()
	child := parent.delegate()
	queuedID := child.p.answer(child.waitFor(question("approve")).GetTurnId(), "approve", "yes").GetTurnId()
	child.p.reopen(queuedID)
	require.Equal(t, []v1.WaitState{waitOpen}, a.waitStates(parent.GetTurnId()))
	child.p.answer(queuedID, "approve", "no")
	child.next().succeed("refused")
	require.Equal(t, "refused", parent.next().GetAnswers()[0].GetAnswer())
}

func cancelledResumption(t *testing.T, a, b peer) {
	asking := a.suspend()
	b.interrupt(a.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: asking, IdempotencyKey: "first"}))
	again := b.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: asking, IdempotencyKey: "second"})
	require.Equal(t, []string{"yes"}, a.runAll(a.claim()))
	require.Equal(t, again, call(a, a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: asking, Follow: toEnd}).GetTurn().GetTurnId())
	require.Equal(t, []v1.TurnState{suspended, interrupted, succeeded}, each(a.turns(), (*v1.Turn).GetState))
}

func moveOfAnswersTakenBack(t *testing.T, from, to peer) {
	asking := from.startDurable()
	queuedID := asking.approveBesideACall()
	from.moveTo(to)
	to.reopen(queuedID)
	require.Empty(t, call(to, to.ListGrants, &v1.ListGrantsRequest{SessionId: to.id}).GetGrants())

	from.release(asking.claim)
	file := to.sessionFile()
	require.Equal(t, 2, strings.Count(file, `"record":`), "the sub-agent is exported once")
	from.importFile(file)
	from.answer(queuedID, "approve", "no")
	resumed := from.run(from.claim())
	require.Equal(t, []string{"approve=no", "research=found"}, outlineSteps(resumed.GetJournal().GetSteps()))

	plain := resumed.waitFor().GetTurnId()
	from.interrupt(from.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: plain}))
	to.importFile(from.sessionFile())
	to.submitWith(&v1.SubmitRequest{Input: "no", Resumes: plain})
	require.Equal(t, "no", to.run(to.claim()).GetInput())
}

func TestAUserTakesBackOnlyTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	p := newProduct(t, inMemory)
	admin, user, stranger := p.admin, p.user(p.admin.owner()), p.user("stranger")
	admin.converse()
	first := admin.run(admin.claim())
	own := &v1.Wait{Name: "confirm", ForOwner: true}
	queuedID := user.answer(first.waitFor(own).GetTurnId(), "confirm", "yes").GetTurnId()
	refused(stranger, "SESSION_NOT_FOUND", stranger.Interrupt, user.reopening(queuedID))
	require.Equal(t, waitOpen, user.reopen(queuedID).GetWaits()[0].GetState())
	refused(user, "NOT_REOPENABLE", user.Interrupt, user.reopening(admin.answer(queuedID, "confirm", "for them").GetTurnId()))

	own.Name = "confirm again"
	asked := first.next().waitFor(own, question("approve")).GetTurnId()
	admin.answer(asked, "approve", "no")
	queuedID = user.answer(asked, own.GetName(), "yes").GetTurnId()
	refused(user, "NOT_REOPENABLE", user.Interrupt, user.reopening(queuedID))

	admin.reopen(queuedID)
	admin.answer(queuedID, "approve", "yes")
	user.answer(queuedID, own.GetName(), "yes")
	refused(user, "NOT_RETRYABLE", user.Submit, user.retrial(first.next().fail().GetTurnId()))
}
