package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var steeringScenarios = []scenario{steeringIsUsedOrRunsByItself, steeringOfALostAttempt, retryHearsOfTakenInput, commitCannotUseMoreThanItCouldTake, stopMeansAll}

func (p peer) steering(input string) *v1.SubmitRequest {
	return p.submission(&v1.SubmitRequest{Input: input, OnBusy: v1.OnBusy_ON_BUSY_STEER})
}

func (p peer) steer(input string) (turnID string) {
	p.t.Helper()
	return p.submitWith(p.steering(input))
}

func (a attempt) takeInput() (turnIDs []string) {
	a.p.t.Helper()
	return each(call(a.p, a.p.TakeInput, &v1.TakeInputRequest{Claim: a.claim, TurnId: a.GetTurnId()}).GetTurns(), (*v1.Turn).GetTurnId)
}

func steeringIsUsedOrRunsByItself(t *testing.T, a, b peer) {
	taker := a.startDurable()
	b.submit("not for steering")
	used, unused := b.steer("in French"), b.steer("briefly")
	require.Equal(t, []string{used, unused}, taker.takeInput())
	require.Equal(t, []string{used, unused}, taker.takeInput(), "the reply may have been lost")
	waiter := b.parkOnTurn(used)
	taker.end(&v1.CompleteTurnRequest{Answer: "bonjour", UsedTurnIds: []string{used}})

	joined := waiter.get().GetTurn()
	require.Equal(t, []any{succeeded, "bonjour", taker.GetTurnId()}, []any{joined.GetState(), joined.GetAnswer(), joined.GetJoined()})
	require.Equal(t, "bonjour", b.follow(used, "").rest()[0].GetData())
	require.Equal(t, []string{"not for steering", "briefly"}, a.runAll(taker.claim))
	refused(a, "TURN_NOT_RUNNING", a.TakeInput, &v1.TakeInputRequest{Claim: taker.claim, TurnId: taker.GetTurnId()})
}

func steeringAroundATurnsEnd(t *testing.T, a, b peer) {
	claim, random := a.claim(), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		taker := attempt{call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim}).GetTurn(), a, claim}
		// One of the two is held back by up to the time of a few calls.
		delay := time.Duration(random.NormFloat64() * float64(3*time.Millisecond))
		steering := begin(b.tampered(func(e exchange) error {
			if e.name == "idempotency.Put" {
				time.Sleep(delay)
			}
			return e.forward()
		}), b.Submit, b.steering("in French"))
		time.Sleep(-delay)
		used := taker.takeInput()
		taker.end(&v1.CompleteTurnRequest{UsedTurnIds: used})
		turnID := steering.get().GetTurn().GetTurnId()
		require.Equal(t, 1, len(used)+len(a.runAll(claim)))
		require.Equal(t, len(used) == 1, b.turnIs(turnID, succeeded).GetJoined() != "")
	}
}

func steeringOfALostAttempt(t *testing.T, a, b peer) {
	first := a.startDurable()
	steering := b.steer("in French")
	require.Equal(t, []string{steering}, first.takeInput())
	second := first.kill()
	require.Equal(t, first.GetTurnId(), second.GetTurnId())
	second.end(&v1.CompleteTurnRequest{Outcome: failed, UsedTurnIds: []string{steering}})
	b.turnIs(steering, failed)
	b.submit("what happened?")
	require.Equal(t, []string{"question", "in French"}, each(second.next().GetUnfinished(), (*v1.UnfinishedTurn).GetInput))
}

func retryHearsOfTakenInput(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	taker := attempt{a.turn(turnID), a, claim}
	b.steer("in French")
	taker.end(&v1.CompleteTurnRequest{Outcome: failed, UsedTurnIds: taker.takeInput()})
	call(b, b.Submit, b.retrial(turnID))
	require.Equal(t, []string{"in French"}, each(a.next(claim).GetUnfinished(), (*v1.UnfinishedTurn).GetInput))
}

func commitCannotUseMoreThanItCouldTake(t *testing.T, a, b peer) {
	taker := a.startDurable()
	small, large := b.steer("small"), b.steer(strings.Repeat("x", 1<<20))
	require.Equal(t, []string{small}, taker.takeInput())
	taker.end(&v1.CompleteTurnRequest{UsedTurnIds: []string{small, large}})
	b.turnIs(small, succeeded)
	b.turnIs(large, queued)
}

func stopMeansAll(t *testing.T, a, b peer) {
	run := a.startDurable()
	b.submit("1")
	b.interrupt(b.submit("withdrawn"))
	b.submitWith(&v1.SubmitRequest{Input: "2", Priority: v1.Priority_PRIORITY_NOW})
	last := b.steer("3")
	request := &v1.InterruptRequest{SessionId: b.id, Queued: true, RequestId: "stop"}
	stopped := call(b, b.Interrupt, request)
	require.Equal(t, run.GetTurnId(), stopped.GetTurn().GetTurnId())
	require.Equal(t, numbers(1, 3), each(stopped.GetTurns(), (*v1.Turn).GetInput))
	require.Equal(t, []string{resultMark(interrupted)}, a.story(last))
	require.Equal(t, run.GetTurnId(), a.news(run.claim).GetInterruptTurnId())
	run.end(&v1.CompleteTurnRequest{Outcome: interrupted})
	require.Nil(t, a.next(run.claim))

	b.submit("after")
	require.Equal(t, numbers(1, 3), each(call(a, a.Interrupt, request).GetTurns(), (*v1.Turn).GetInput), "a repeat")
	require.Equal(t, []string{"after"}, a.runAll(run.claim))
}

func stopReturnsBoundedInput(t *testing.T, a, b peer) {
	for range 3 {
		a.submit(strings.Repeat("x", 3<<20))
	}
	a.submit("small")
	turns := call(b, b.Interrupt, &v1.InterruptRequest{SessionId: b.id, Queued: true}).GetTurns()
	require.Equal(t, []int{3 << 20, 3 << 20, 0, 0}, each(turns, func(turn *v1.Turn) int { return len(turn.GetInput()) }))
	require.Equal(t, "small", a.turnIs(turns[3].GetTurnId(), interrupted).GetInput())
}
