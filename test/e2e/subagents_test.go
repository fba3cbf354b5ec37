package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
)

var subAgentScenarios = []scenario{
	subAgentsAnswerTheirParent, onlyTheEndOfItsChainAnswers, cancellingStopsTheSubAgents, stalledCallAfterACancel, stalledCallAfterADelete,
	deletedSubAgentAnswersWithAnError, subAgentsGoWithTheirParent, subAgentUsesItsRootsGrants, subAgentsNestEightDeep,
	nextHandlerHearsOfAFinishedSubAgent,
}

func (p peer) calling(name string) *v1.Wait {
	return &v1.Wait{Name: name, Call: &v1.Call{Agent: p.agent + "-helper", Input: "do " + name}}
}

// child returns a peer of the session that one of a turn's waits has called.
func (p peer) child(waiting *v1.Turn, wait int) peer {
	call := waiting.GetWaits()[wait].GetCall()
	return p.on(call.GetSessionId()).forAgent(call.GetAgent())
}

// delegate suspends the turn for one sub-agent, and starts that one's turn.
func (a attempt) delegate() attempt {
	a.p.t.Helper()
	child := a.p.child(a.waitFor(a.p.calling("research")), 0)
	return child.run(child.claim())
}

func subAgentsAnswerTheirParent(t *testing.T, a, b peer) {
	a.submitWith(&v1.SubmitRequest{Input: "question", Labels: map[string]string{"user": "u7"}})
	parent, helpers := a.run(a.claim()), b.forAgent(a.agent+"-helper")
	worker := park(helpers, claimNextLastCall, helpers.ClaimNext, helpers.claimNextRequest(long))
	waiting := parent.waitFor(a.calling("one"), a.calling("two"))
	b.release(worker.get().GetClaim())

	one, two := b.child(waiting, 0), b.child(waiting, 1)
	b.same(&v1.Parent{SessionId: a.id, TurnId: parent.GetTurnId(), Wait: "one", RootSessionId: a.id, Depth: 1}, one.record().GetParent())
	require.Equal(t, map[string]string{"user": "u7"}, one.record().GetLabels())
	refused(b, "INVALID_FIELD", b.Answer, b.answering(parent.GetTurnId(), "one", "forged"))

	next := park(a, nextTurnLastCall, a.NextTurn, &v1.NextTurnRequest{Claim: parent.claim, Wait: long})
	first := one.run(one.claim())
	require.Equal(t, "do one", first.GetInput())
	first.succeed("found it")
	cause := two.run(two.claim()).fail().GetError()
	answers := next.get().GetTurn().GetAnswers()
	require.Equal(t, "found it", answers[0].GetAnswer())
	b.same(cause, answers[1].GetError())
}

func onlyTheEndOfItsChainAnswers(t *testing.T, a, _ peer) {
	parent := a.startDurable()
	child := parent.delegate()
	child.p.submit("a bystander")
	child.waitFor(question("approve"))
	require.Equal(t, []v1.WaitState{waitOpen}, a.waitStates(parent.GetTurnId()))
	child.p.answer(child.GetTurnId(), "approve", "yes")
	child.next().succeed("approved")
	child.next().succeed("something else")
	require.Equal(t, "approved", parent.next().GetAnswers()[0].GetAnswer())
}

func cancellingStopsTheSubAgents(t *testing.T, a, b peer) {
	parent := a.startDurable()
	child := parent.delegate()
	grandchild := child.delegate()
	b.interrupt("")
	require.Equal(t, []v1.WaitState{waitCancelled}, child.p.waitStates(child.GetTurnId()))
	require.Equal(t, grandchild.GetTurnId(), grandchild.p.news(grandchild.claim).GetInterruptTurnId())
	grandchild.succeed("too late")
	require.Len(t, child.p.turns(), 1)
	require.Len(t, a.turns(), 1)
}

func (a attempt) stallCall(at string) (child peer, finish func()) {
	commit, resume := stall(a.p, at, a.p.CompleteTurn, a.commit(&v1.CompleteTurnRequest{Outcome: suspended, Waits: []*v1.Wait{a.p.calling("research")}}))
	return a.p.child(a.p.turn(a.GetTurnId()), 0), func() {
		resume()
		commit.get()
	}
}

func stalledCallAfterACancel(t *testing.T, a, b peer) {
	child, finish := a.startDurable().stallCall("idempotency.Put")
	b.interrupt("")
	finish()
	require.Nil(t, child.next(child.claim()))
}

func stalledCallAfterADelete(_ *testing.T, a, b peer) {
	child, finish := a.startDurable().stallCall("records.Provision")
	b.delete()
	finish()
	refused(child, "SESSION_NOT_FOUND", child.GetRecord, &v1.GetRecordRequest{SessionId: child.id})
}

func deletedSubAgentAnswersWithAnError(t *testing.T, a, _ peer) {
	parent := a.startDurable()
	parent.delegate().p.delete()
	require.Equal(t, "SESSION_DELETED", parent.next().GetAnswers()[0].GetError().GetReason())
}

func subAgentsGoWithTheirParent(t *testing.T, a, b peer) {
	parent := a.startDurable()
	done := parent.delegate()
	done.succeed("")
	resumed := parent.next()
	second := a.child(resumed.waitFor(a.calling("again")), 0)
	grandchild := second.run(second.claim()).delegate()
	b.delete()
	for _, p := range []peer{done.p, second, grandchild.p} {
		refused(p, "SESSION_NOT_FOUND", p.GetRecord, &v1.GetRecordRequest{SessionId: p.id})
	}
	refused(a, "LEASE_LOST", a.EndStep, grandchild.ending("late", ""))
	require.Empty(t, b.steps(b.startDurable().GetTurnId()))
}

func subAgentUsesItsRootsGrants(t *testing.T, a, b peer) {
	parent := a.startDurable()
	child := parent.delegate()
	child.waitFor(refundQuestion())
	call(b, b.Answer, child.p.remembering(child.GetTurnId(), "yes", v1.Scope_SCOPE_SESSION))
	child.next().succeed("")
	require.Len(t, call(b, b.ListGrants, &v1.ListGrantsRequest{SessionId: a.id}).GetGrants(), 1)
	require.Equal(t, "yes", parent.next().waitFor(refundQuestion()).GetWaits()[0].GetAnswer())
}

func subAgentsNestEightDeep(t *testing.T, a, _ peer) {
	deepest := a.startDurable()
	for range 8 {
		deepest = deepest.delegate()
	}
	request := deepest.commit(&v1.CompleteTurnRequest{Outcome: suspended, Waits: []*v1.Wait{a.calling("deeper")}})
	require.Contains(t, refused(a, "TOO_LARGE", a.CompleteTurn, request), "limit of 8")
	deepest.p.turnIs(deepest.GetTurnId(), running)
}

func nextHandlerHearsOfAFinishedSubAgent(t *testing.T, a, b peer) {
	parent := a.startDurable()
	for _, waits := range [][]*v1.Wait{{a.calling("refund"), question("approve")}, {a.calling("refund")}} {
		child := a.child(parent.waitFor(waits...), 0)
		child.run(child.claim()).succeed("refunded")
		b.submitWith(&v1.SubmitRequest{Input: "never mind", OnBusy: v1.OnBusy_ON_BUSY_INTERRUPT})
		parent = parent.next()
		unfinished := parent.GetUnfinished()
		require.Equal(t, []string{"refund=refunded"}, outlineSteps(unfinished[len(unfinished)-1].GetSteps()))
	}
}

func deleteGoesOnWhereItStopped(t *testing.T, a, b peer) {
	parent := a.startDurable()
	var children []peer
	for range 21 {
		children = append(children, a.child(parent.waitFor(a.calling("research")), 0))
		b.submitWith(&v1.SubmitRequest{OnBusy: v1.OnBusy_ON_BUSY_INTERRUPT})
		parent = parent.next()
	}
	losing := func(child peer) peer {
		return b.tampered(func(e exchange) error {
			if about, ok := e.request.(interface{ GetSessionKey() string }); ok && strings.HasSuffix(about.GetSessionKey(), child.id) {
				return errDropped
			}
			return e.forward()
		})
	}
	last := children[20]
	cut := losing(last)
	refused(cut, "SERVICE_UNAVAILABLE", cut.DeleteRecord, &v1.DeleteRecordRequest{SessionId: b.id})
	require.NotNil(t, last.record())
	losing(children[0]).delete()
	refused(last, "SESSION_NOT_FOUND", last.GetRecord, &v1.GetRecordRequest{SessionId: last.id})
}

func callsSurviveTheirGateway(t *testing.T, a, b peer) {
	parent := a.startDurable()
	parent.p = a.dyingAt("records.Provision")
	child := b.child(parent.waitFor(a.calling("research")), 0)
	run := child.run(call(child, child.ClaimNext, child.claimNextRequest(long)).GetClaim())
	run.p = child.dyingAt("idempotency.Answer")
	run.succeed("found it")
	require.Equal(t, "found it", b.run(parent.claim).GetAnswers()[0].GetAnswer())
	require.Len(t, child.turns(), 1)
}

func TestSubAgentsDoNotWidenATokensReach(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	p.as(keys.Create("acme", auth.Caller)).submit("question")
	narrow := p.as(keys.Create("acme", auth.Worker, p.agent))
	run := narrow.run(narrow.claim())
	refused(narrow, "PERMISSION_DENIED", narrow.CompleteTurn, run.commit(&v1.CompleteTurnRequest{Outcome: suspended, Waits: []*v1.Wait{p.calling("research")}}))
	run.p = p.as(keys.Create("acme", auth.Worker, p.agent, p.agent+"-helper"))
	child := run.delegate()
	forged := child.p.firstImportCall()
	child.waitFor(refundQuestion())

	importer := p.as(keys.Create("acme", auth.Admin, child.p.agent))
	refused(importer, "PERMISSION_DENIED", importer.ImportRecord, forged)
	helper := p.as(keys.Create("acme", auth.Caller, child.p.agent)).on(child.p.id)
	refused(helper, "PERMISSION_DENIED", helper.ListGrants, &v1.ListGrantsRequest{SessionId: helper.id})
	refused(helper, "PERMISSION_DENIED", helper.RevokeGrant, &v1.RevokeGrantRequest{SessionId: helper.id, Grant: "refunds"})
	refused(helper, "PERMISSION_DENIED", helper.Answer, helper.remembering(child.GetTurnId(), "yes", v1.Scope_SCOPE_SESSION))
	require.NotNil(t, helper.answer(child.GetTurnId(), "approve", "yes"))
}
