package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var journalScenarios = []scenario{
	paidTwice, paidTwiceAndAskedAgain, inDoubt, stoppedTurnIsKept, firstResultWins, stepsAreFenced, usageOfAKilledAttempt,
	replaySeesTheBase, writesBetweenChains, noReplayOverAnOutsideWrite, whatCanBeRetried, plainHandlerPaysNothing, badSteps,
}

func (a attempt) refund() {
	a.p.t.Helper()
	a.p.must.Equal(stepNew, a.beginRefund().GetState())
	a.endStep("refund", "refunded")
}

func paidTwice(t *testing.T, a, b peer) {
	first := a.startDurable()
	first.refund()
	request := first.ending("model", "")
	request.Error = &v1.TurnError{Reason: "MODEL_DOWN"}
	call(a, a.EndStep, request)
	first.fail()
	bystander := b.submit("later")

	retry := call(b, b.Submit, b.retrial(first.GetTurnId())).GetTurn()
	second := b.run(first.claim)
	require.Equal(t, retry.GetTurnId(), second.GetTurnId(), "it goes ahead of the queue")
	require.Equal(t, "question", second.GetInput())
	require.Empty(t, second.GetUnfinished())
	require.Equal(t, []string{"refund=refunded", "model="}, outlineSteps(second.GetJournal().GetSteps()))
	require.Equal(t, []bool{false, true}, each(second.GetJournal().GetSteps(), (*v1.Step).GetMayRunAgain))
	require.Equal(t, stepEnded, second.beginRefund().GetState())
	require.Nil(t, second.endStep("model", "done"))
	second.succeed("done")

	require.Equal(t, retry.GetTurnId(), a.turnIs(first.GetTurnId(), failed).GetContinuedBy())
	require.Equal(t, []string{"refund=refunded", "model=done"}, outlineSteps(a.steps(first.GetTurnId())))
	third := second.next()
	require.Equal(t, bystander, third.GetTurnId())
	require.Empty(t, third.GetJournal().GetSteps())
}

func paidTwiceAndAskedAgain(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	first := attempt{a.turn(turnID), a, claim}
	first.refund()
	a.emit(claim, turnID, "I have ")
	cause := first.fail().GetError()

	b.submit("did it work?")
	told := b.next(claim)
	require.Len(t, told.GetUnfinished(), 1)
	a.same(&v1.UnfinishedTurn{
		TurnId: turnID, State: failed, Input: "question", Error: cause, Partial: []string{"I have "}, Steps: a.steps(turnID),
	}, told.GetUnfinished()[0])
	require.Equal(t, []string{"refund=refunded"}, outlineSteps(told.GetUnfinished()[0].GetSteps()))

	b.complete(claim, told.GetTurnId())
	b.submit("thanks")
	require.Empty(t, b.next(claim).GetUnfinished())
}

func inDoubt(t *testing.T, a, b peer) {
	first := a.startDurable()
	require.Equal(t, stepNew, first.beginRefund().GetState())
	require.Equal(t, stepNew, first.beginRefund().GetState(), "a repeat in the same attempt")
	first.p = b
	second := first.kill()
	require.EqualValues(t, 2, second.GetAttempt())
	require.Equal(t, []string{"refund STEP_STATE_IN_DOUBT"}, outlineSteps(second.GetJournal().GetSteps()))
	require.Equal(t, stepInDoubt, second.beginRefund().GetState())

	third := second.kill()
	b.expire(third.claim)
	require.Nil(t, b.next(b.claim()), "a durable handler gets three attempts")
	require.EqualValues(t, 1, a.turnIs(first.GetTurnId(), holderLost).GetStepsInDoubt())
}

func stoppedTurnIsKept(t *testing.T, a, b peer) {
	turnID, claim := a.submit("plan my week"), a.claim()
	a.nextIs(claim, turnID)
	a.emit(claim, turnID, "Monday: ")
	b.interrupt(turnID)
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: interrupted})
	require.Equal(t, []string{"Monday: "}, b.turnIs(turnID, interrupted).GetPartial())
	events := b.follow(turnID, "").rest()
	require.Empty(t, events[len(events)-1].GetTurn().GetPartial())

	lost := a.submitWith(&v1.SubmitRequest{Input: "again", MaxAttempts: 2})
	for _, text := range []string{"first attempt", "second attempt"} {
		a.nextIs(claim, lost)
		a.emit(claim, lost, text)
		a.expire(claim)
		claim = b.claim()
	}
	require.Nil(t, b.next(claim))
	require.Equal(t, []string{"second attempt"}, b.turnIs(lost, holderLost).GetPartial())
}

func firstResultWins(t *testing.T, a, b peer) {
	run := a.startDurable()
	require.Nil(t, run.endStep("plan", "first"))
	run.p = b
	require.Nil(t, run.endStep("plan", "first"))
	require.Equal(t, "first", run.endStep("plan", "second").GetResult())
	require.EqualValues(t, 10, a.record().GetTotals().GetTotalTokens())
}

func stepsAreFenced(t *testing.T, a, b peer) {
	first := a.startDurable()
	late, resume := stall(a, "records.WriteStep", a.EndStep, first.ending("late", "x"))
	second := first.kill()
	resume()
	late.refused("LEASE_LOST")
	refused(b, "LEASE_LOST", b.BeginStep, &v1.BeginStepRequest{Claim: first.claim, TurnId: first.GetTurnId(), Name: "late"})

	second.fail()
	call(b, b.Submit, b.retrial(second.GetTurnId()))
	third := second.next()
	refused(b, "TURN_NOT_RUNNING", b.EndStep, second.ending("late", "x"))
	require.Empty(t, b.steps(third.GetTurnId()))
}

func usageOfAKilledAttempt(t *testing.T, a, b peer) {
	first := a.startDurable()
	first.endStep("one", "")
	second := first.kill()
	second.endStep("one", "")
	second.endStep("two", "")
	ended := second.end(&v1.CompleteTurnRequest{Usage: &v1.Usage{TotalTokens: 5}})
	require.EqualValues(t, 25, ended.GetUsage().GetTotalTokens())
	b.same(&v1.SessionTotals{TurnCount: 1, TotalTokens: 25}, b.record().GetTotals())
}

func replaySeesTheBase(t *testing.T, a, b peer) {
	claim := a.claim()
	call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(0)), Messages: []string{"1", "2"}, State: new("before")})
	a.submit("question")
	first := a.run(claim)
	a.same(&v1.Base{MessageCount: 2}, first.GetBase())
	call(a, a.Append, &v1.AppendRequest{Claim: claim, TurnId: first.GetTurnId(), Messages: []string{"3"}, State: new("during")})
	refused(a, "INVALID_FIELD", a.Rewrite, &v1.RewriteRequest{Claim: claim, TurnId: first.GetTurnId(), Keep: new(int32(1))})
	first.waitFor(question("approve"))
	refused(b, "BUSY", b.Append, &v1.AppendRequest{Claim: claim, Messages: []string{`"between"`}})

	b.answer(first.GetTurnId(), "approve", "yes")
	second := b.run(claim)
	b.same(&v1.Base{MessageCount: 2, State: new("before")}, second.GetBase())
	second.end(&v1.CompleteTurnRequest{Keep: new(int32(0)), Messages: []string{`"summary"`}})
	require.Equal(t, []string{`"summary"`}, a.transcript())
}

func writesBetweenChains(t *testing.T, a, b peer) {
	first := a.startDurable()
	first.fail()
	b.append(first.claim, "1")

	b.submit("next")
	first.next().fail()
	turnID := b.submit("for a handler that is not durable")
	b.nextIs(first.claim, turnID)
	b.append(first.claim, "2")
	require.Equal(t, []string{"1", "2"}, a.transcript())
}

func noReplayOverAnOutsideWrite(_ *testing.T, a, b peer) {
	first := a.startDurable()
	first.fail()
	b.append(first.claim, "1")
	call(b, b.Submit, b.retrial(first.GetTurnId())) // The chain had written nothing.
	second := first.next()
	second.end(&v1.CompleteTurnRequest{Outcome: failed, Messages: []string{"2"}})
	b.append(first.claim, "3")
	refused(b, "NOT_RETRYABLE", b.Submit, b.retrial(second.GetTurnId()))
}

func whatCanBeRetried(t *testing.T, a, b peer) {
	refused(a, "SESSION_NOT_FOUND", a.Submit, a.retrial("t1-none"))
	first := a.startDurable()
	refused(b, "TURN_NOT_FOUND", b.Submit, b.retrial("t9-none"))
	refused(b, "NOT_RETRYABLE", b.Submit, b.retrial(first.GetTurnId()))
	first.fail()
	a.submit("second")
	second := first.next()
	second.fail()
	refused(b, "NOT_RETRYABLE", b.Submit, b.retrial(first.GetTurnId()))

	rivals := []*future[*v1.SubmitResponse]{begin(a, a.Submit, a.retrial(second.GetTurnId())), begin(b, b.Submit, b.retrial(second.GetTurnId()))}
	_, err := rivals[0].outcome()
	if err == nil {
		rivals[1].refused("NOT_RETRYABLE")
	} else {
		a.hasReason(err, "NOT_RETRYABLE")
		rivals[1].get()
	}
	require.Len(t, a.turns(), 3)
	refused(b, "NOT_RETRYABLE", b.Submit, b.retrial(second.next().succeed("").GetTurnId()))
}

func longJournalComesInPages(t *testing.T, a, b peer) {
	first, large := a.startDurable(), strings.Repeat("x", 2<<20)
	for i := range 4 {
		first.endStep(fmt.Sprint(i), large)
	}
	second := first.kill()
	steps, token := second.GetJournal().GetSteps(), second.GetJournal().GetNextPageToken()
	require.NotEmpty(t, token)
	for token != "" {
		page := call(b, b.ListSteps, &v1.ListStepsRequest{SessionId: b.id, TurnId: second.GetTurnId(), PageToken: token})
		steps, token = append(steps, page.GetSteps()...), page.GetNextPageToken()
	}
	require.Equal(t, numbers(0, 3), each(steps, (*v1.Step).GetName))

	second.endStep("small", "")
	second.fail()
	b.submit("next")
	unfinished := second.next().GetUnfinished()[0]
	require.True(t, unfinished.GetTruncated())
	require.Equal(t, "question", unfinished.GetInput())
}

func plainHandlerPaysNothing(t *testing.T, a, _ peer) {
	a.submit("question")
	claim := a.claim()
	var calls []string
	counted := a.tampered(func(e exchange) error {
		calls = append(calls, e.name)
		return e.forward()
	})
	started := call(counted, counted.NextTurn, &v1.NextTurnRequest{Claim: claim})
	call(counted, counted.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: started.GetTurn().GetTurnId(), Run: started.GetRun()})
	require.Equal(t, []string{
		"lease.FindHolder", "records.Load", "idempotency.Start", "signal.OpenRun",
		"lease.FindHolder", "records.Write", "idempotency.End", "signal.PublishResult",
	}, calls)
}

func badSteps(t *testing.T, a, _ peer) {
	run := a.startDurable()
	refused(a, "INVALID_FIELD", a.EndStep, run.ending("", "x"))
	require.Contains(t, refused(a, "TOO_LARGE", a.EndStep, run.ending("large", strings.Repeat("x", messageLimit+1))), "result")
	both := run.ending("both", "x")
	both.Error = &v1.TurnError{Reason: "ERROR"}
	refused(a, "INVALID_FIELD", a.EndStep, both)
	for _, took := range []*durationpb.Duration{{Nanos: -1}, {Seconds: 1 << 30}, {Seconds: 1, Nanos: -1}} {
		timed := run.ending("timed", "x")
		timed.Duration = took
		require.Contains(t, refused(a, "INVALID_FIELD", a.EndStep, timed), "duration")
	}
	refused(a, "TURN_NOT_FOUND", a.ListSteps, &v1.ListStepsRequest{SessionId: a.id, TurnId: "t9-none"})
	require.Empty(t, a.steps(run.GetTurnId()))
	require.Zero(t, a.record().GetTotals().GetTotalTokens())
}
