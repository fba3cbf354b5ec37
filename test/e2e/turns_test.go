package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var turnScenarios = []scenario{
	oneTurnFromSubmitToResult, waitsAnswerWithWhatThereIs, submitKeepsItsTurnIfTheWaitFails, listTurns, idempotencyKeys,
	onBusyReject, onBusyInterrupt, agentBinding, missingSessionsAndTurns, interruptQueuedAndEnded, lateApproval,
}

func oneTurnFromSubmitToResult(t *testing.T, a, b peer) {
	caller := park(a, submitLastCall, a.Submit, a.submission(&v1.SubmitRequest{Input: "hello", Labels: map[string]string{"user": "u1"}, Wait: long}))

	claimed := call(b, b.ClaimNext, b.claimNextRequest(nil))
	require.Equal(t, a.id, claimed.GetRecord().GetSessionId())
	require.Equal(t, map[string]string{"user": "u1"}, claimed.GetRecord().GetLabels())
	turn := b.next(claimed.GetClaim())
	require.Equal(t, "hello", turn.GetInput())
	done := call(b, b.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claimed.GetClaim(), TurnId: turn.GetTurnId(), Answer: "hi", Messages: []string{`"hello"`, `"hi"`},
		State: new("saved"), SystemPrompt: new("be brief"), Usage: &v1.Usage{Iterations: 2, PromptTokens: 10, CompletionTokens: 5},
	})

	ended := caller.get().GetTurn()
	a.same(&v1.Turn{
		SessionId: a.id, TurnId: turn.GetTurnId(), State: succeeded, Input: "hello", Answer: "hi",
		Attempt: 1, MaxAttempts: 1, Priority: v1.Priority_PRIORITY_NEXT, Labels: map[string]string{"user": "u1"},
		CreatedAt: turn.GetCreatedAt(), StartedAt: turn.GetStartedAt(), EndedAt: done.GetTurn().GetEndedAt(),
		Usage: &v1.TurnUsage{Iterations: 2, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15},
	}, ended)
	require.WithinRange(t, ended.GetStartedAt().AsTime(), ended.GetCreatedAt().AsTime(), ended.GetEndedAt().AsTime())

	record := a.record()
	a.same(done.GetRecord(), record)
	a.same(&v1.SessionTotals{TurnCount: 1, Iterations: 2, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15}, record.GetTotals())
	require.Equal(t, []string{"saved", "be brief", turn.GetTurnId()}, []string{record.GetState(), record.GetSystemPrompt(), record.GetLastTurnId()})
	require.Equal(t, []string{`"hello"`, `"hi"`}, a.transcript())
}

func waitsAnswerWithWhatThereIs(t *testing.T, a, b peer) {
	require.Empty(t, call(b, b.ClaimNext, b.claimNextRequest(brief)).GetClaim())
	claim := b.claim()
	require.Nil(t, call(b, b.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: brief}).GetTurn())
	require.Empty(t, call(b, b.Renew, &v1.RenewRequest{Claim: claim, Wait: brief}).GetNews())
	rival := a.claimRequest()
	rival.Wait = brief
	refused(a, "HELD", a.Claim, rival)

	turn := call(a, a.Submit, a.submission(&v1.SubmitRequest{Input: "x", Wait: brief})).GetTurn()
	require.Equal(t, queued, turn.GetState())
	a.same(turn, call(a, a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: turn.GetTurnId(), Wait: brief}).GetTurn())
}

// A caller without a key could answer an error only by submitting the turn a second time.
func submitKeepsItsTurnIfTheWaitFails(t *testing.T, a, b peer) {
	other := a.submit("other")
	caller := begin(a.tampered(losingAll(string(getTurnLastCall))), a.Submit, a.submission(&v1.SubmitRequest{Input: "x", Wait: long}))
	b.eventually("the turn is queued", func() bool { return len(b.turns()) == 2 })
	a.interrupt(other) // Any ending has the caller look again.
	require.Equal(t, "x", b.nextIs(b.claim(), caller.get().GetTurn().GetTurnId()).GetInput())
}

func listTurns(t *testing.T, a, b peer) {
	ids := each(numbers(1, 5), a.submit)
	a.interrupt(ids[1])

	var pages [][]string
	for request := (&v1.ListTurnsRequest{SessionId: a.id, PageSize: 2}); len(pages) == 0 || request.GetPageToken() != ""; {
		page := call(b, b.ListTurns, request)
		pages, request.PageToken = append(pages, each(page.GetTurns(), (*v1.Turn).GetTurnId)), page.GetNextPageToken()
	}
	require.Equal(t, [][]string{ids[:2], ids[2:4], ids[4:]}, pages)
	stopped := call(b, b.ListTurns, &v1.ListTurnsRequest{SessionId: a.id, State: interrupted})
	require.Equal(t, []string{"2"}, each(stopped.GetTurns(), (*v1.Turn).GetInput))
}

func idempotencyKeys(t *testing.T, a, b peer) {
	keyed := func(input string) *v1.SubmitRequest { return &v1.SubmitRequest{Input: input, IdempotencyKey: "key"} }
	turnID := a.submitWith(keyed("x"))
	require.Equal(t, turnID, b.submitWith(keyed("x")))
	refused(b, "KEY_REUSED", b.Submit, b.submission(keyed("y")))
	require.NotEqual(t, turnID, b.on(unique("other")).submitWith(keyed("y")), "a key belongs to its session")
	require.NotEqual(t, a.submit("no key"), a.submit("no key"))

	claim := a.claim()
	require.Equal(t, []string{"x", "no key", "no key"}, a.runAll(claim))
	a.same(a.turnIs(turnID, succeeded), call(b, b.Submit, b.submission(keyed("x"))).GetTurn())
	require.Nil(t, a.next(claim))
}

func onBusyReject(t *testing.T, a, b peer) {
	rejecting := func(key string) *v1.SubmitRequest {
		return a.submission(&v1.SubmitRequest{Input: key, IdempotencyKey: key, OnBusy: v1.OnBusy_ON_BUSY_REJECT})
	}
	first := a.submitWith(rejecting("first"))
	refused(b, "BUSY", b.Submit, rejecting("second"))
	claim := a.claim()
	a.nextIs(claim, first)
	refused(b, "BUSY", b.Submit, rejecting("second"))
	require.Equal(t, first, b.submitWith(rejecting("first")), "a retry is not refused because of its own turn")
	require.Len(t, a.turns(), 1)

	// The turn has committed, although the ledger has not heard of it.
	refused(a.dyingAt("idempotency.End"), "SERVICE_UNAVAILABLE", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: first})
	a.nextIs(claim, b.submitWith(rejecting("second")))
}

func onBusyInterrupt(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	steering := &v1.SubmitRequest{Input: "instead", IdempotencyKey: "key", OnBusy: v1.OnBusy_ON_BUSY_INTERRUPT}
	second := b.submitWith(steering)
	require.Equal(t, first, renewal.get().GetInterruptTurnId())

	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: first, Outcome: interrupted})
	a.nextIs(claim, second)
	b.submitWith(steering)
	require.Empty(t, a.news(claim).GetInterruptTurnId(), "a retry interrupts nothing")
}

func agentBinding(t *testing.T, a, b peer) {
	a.submit("x")
	b.agent = unique("other")
	refused(b, "AGENT_MISMATCH", b.Submit, b.submission(&v1.SubmitRequest{Input: "y"}))
	refused(b, "AGENT_MISMATCH", b.Claim, b.claimRequest())
	retryable := b.claimRequest()
	retryable.RequestId = unique("request")
	refused(b, "AGENT_MISMATCH", b.Claim, retryable)
	require.Empty(t, call(b, b.ClaimNext, b.claimNextRequest(nil)).GetClaim())
	require.Equal(t, []string{"x"}, a.runAll(a.claim()), "the refused claims have left no lease")
}

func missingSessionsAndTurns(_ *testing.T, a, _ peer) {
	refused(a, "SESSION_NOT_FOUND", a.Submit, a.submission(&v1.SubmitRequest{Input: "x", MustExist: true}))
	refused(a, "SESSION_NOT_FOUND", a.Submit, a.submission(&v1.SubmitRequest{Input: "x", Resumes: "t1-x"}))
	refused(a, "SESSION_NOT_FOUND", a.ListTurns, &v1.ListTurnsRequest{SessionId: a.id})
	refused(a, "SESSION_NOT_FOUND", a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.id})
	refused(a, "SESSION_NOT_FOUND", a.GetStatus, &v1.GetStatusRequest{SessionId: a.id})
	refused(a, "SESSION_NOT_FOUND", a.RequestYield, &v1.RequestYieldRequest{SessionId: a.id, Force: true})
	a.delete()
	refused(a, "SESSION_NOT_FOUND", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})

	a.submit("x")
	a.submitWith(&v1.SubmitRequest{Input: "y", MustExist: true})
	foreign := a.on(unique("other")).submit("z")
	refused(a, "TURN_NOT_FOUND", a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: foreign})
	refused(a, "TURN_NOT_FOUND", a.Interrupt, &v1.InterruptRequest{SessionId: a.id, TurnId: foreign})
	a.follow(foreign, "").refused("TURN_NOT_FOUND")
}

func interruptQueuedAndEnded(t *testing.T, a, b peer) {
	doomed, kept := a.submit("doomed"), a.submit("kept")
	require.Nil(t, b.interrupt(""), "nothing is running")
	caller := a.parkOnTurn(doomed)
	require.Equal(t, interrupted, b.interrupt(doomed).GetState())
	require.Equal(t, interrupted, caller.get().GetTurn().GetState())
	require.Equal(t, []string{resultMark(interrupted)}, a.story(doomed))

	require.Equal(t, []string{"kept"}, a.runAll(a.claim()))
	require.Equal(t, succeeded, b.interrupt(kept).GetState())
}

func (p peer) suspend() (turnID string) {
	p.t.Helper()
	claim, turnID := p.startTurn()
	call(p, p.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: suspended, State: new("awaiting approval")})
	p.release(claim)
	return turnID
}

func lateApproval(_ *testing.T, a, _ peer) {
	a.subtest("approved twice", func(t *testing.T, a, b peer) {
		asking := a.suspend()
		approval := a.submission(&v1.SubmitRequest{Input: "yes", Resumes: asking})
		winner, loser := begin(a, a.Submit, approval), begin(b, b.Submit, approval)
		if _, err := winner.outcome(); err != nil {
			winner, loser = loser, winner
		}
		loser.refused("NOT_RESUMABLE")
		accepted := winner.get().GetTurn()

		claimed := call(b, b.ClaimNext, b.claimNextRequest(nil))
		require.Equal(t, "awaiting approval", claimed.GetRecord().GetState())
		resumed := b.nextIs(claimed.GetClaim(), accepted.GetTurnId())
		require.Equal(t, asking, resumed.GetResumes())
		b.complete(claimed.GetClaim(), resumed.GetTurnId())
		refused(a, "NOT_RESUMABLE", a.Submit, approval)
		require.Equal(t, []v1.TurnState{suspended, succeeded}, each(a.turns(), (*v1.Turn).GetState))
	})
	a.subtest("overtaken by new input", func(t *testing.T, a, b peer) {
		approval := a.submission(&v1.SubmitRequest{Input: "yes", Resumes: a.suspend()})
		stalled, resume := stall(b, "idempotency.Put", b.Submit, approval)
		a.submit("never mind")
		refused(b, "NOT_RESUMABLE", b.Submit, approval)
		require.Equal(t, []string{"never mind"}, a.runAll(a.claim()))
		refused(b, "NOT_RESUMABLE", b.Submit, approval)
		resume()
		stalled.refused("NOT_RESUMABLE")
	})
}
