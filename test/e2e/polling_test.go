package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// In these, no bell passes from one gateway to the other.
var pollingScenarios = []scenario{
	everyWaitPolls, g7InterruptsLand, sseKeepAlive, onlyAPollThatShowsAChangeWakesAWaiter, aWaitThatOutlastsItsLeaseStartsNothing,
	heartbeatsBringHints, waitingSessionsAreOffered,
}

func everyWaitPolls(t *testing.T, a, b peer) {
	worker, events := park(a, claimNextLastCall, a.ClaimNext, a.claimNextRequest(long)), a.parkReader("")
	first := b.submit("first")
	claim := worker.get().GetClaim()
	caller := a.parkOnTurn(first)
	b.runAll(claim)
	require.Equal(t, succeeded, caller.get().GetTurn().GetState())
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, outline(events.take(2)))

	holder := park(a, nextTurnLastCall, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: long})
	second := b.submit("second")
	require.Equal(t, second, holder.get().GetTurn().GetTurnId())

	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	call(b, b.RequestYield, &v1.RequestYieldRequest{SessionId: a.id})
	require.True(t, renewal.get().GetYield())

	request := a.claimRequest()
	request.Wait = long
	successor := park(a, claimLastCall, a.Claim, request)
	b.release(claim)
	require.NotEmpty(t, successor.get().GetClaim())
}

func onlyAPollThatShowsAChangeWakesAWaiter(t *testing.T, a, b peer) {
	a = a.throughNewGateway("--poll-interval", "20ms", "--sweep-interval", "1h") // Its sweeper would ring the bell.
	var polls, looks atomic.Int32
	var failing atomic.Bool
	a.node.tamperInBackground(func(e exchange) error {
		if e.name == "idempotency.Revisions" {
			if polls.Add(1); failing.Load() {
				return errDropped
			}
		}
		return e.forward()
	})
	awaitPolls := func() {
		until := polls.Load() + 5
		a.eventually("the gateway has polled again", func() bool { return polls.Load() >= until })
	}
	holder := begin(a.tampered(func(e exchange) error {
		err := e.forward()
		if lastCall(e.name) == nextTurnLastCall {
			looks.Add(1)
		}
		return err
	}), a.NextTurn, &v1.NextTurnRequest{Claim: a.claim(), Wait: long})
	// The first poll has no revision to compare with, so it wakes the call.
	a.eventually("the call has looked twice", func() bool { return looks.Load() >= 2 })
	awaitPolls()
	require.EqualValues(t, 2, looks.Load(), "nothing has changed")

	failing.Store(true)
	awaitPolls()
	turnID := b.submit("x")
	awaitPolls()
	require.EqualValues(t, 2, looks.Load(), "the polls have failed")
	failing.Store(false)
	require.Equal(t, turnID, holder.get().GetTurn().GetTurnId())
}

func aWaitThatOutlastsItsLeaseStartsNothing(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	b.expire(claim)
	turnID := a.submit("x")
	holder.refused("LEASE_LOST")
	require.EqualValues(t, 1, b.nextIs(b.claim(), turnID).GetAttempt())
}

func g7InterruptsLand(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	second := a.submit("second")
	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	late, resume := stall(b, "idempotency.Interrupt", b.Interrupt, &v1.InterruptRequest{SessionId: a.id})
	b.interrupt(first)
	require.Equal(t, first, renewal.get().GetInterruptTurnId())

	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: first, Outcome: interrupted})
	a.nextIs(claim, second)
	resume()
	require.Equal(t, first, late.get().GetTurn().GetTurnId())
	b.interrupt(first)
	require.Empty(t, a.news(claim).GetNews(), "no interrupt of the first turn hits the second")
}

func sseKeepAlive(t *testing.T, a, _ peer) {
	idle := a.browse(nil, "")
	for range 3 {
		require.Equal(t, map[string]string{"": "keep-alive"}, idle.block())
	}
}
