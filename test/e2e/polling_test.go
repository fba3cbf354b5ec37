package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// In these, no bell passes from one gateway to the other.
var pollingScenarios = []scenario{everyWaitPolls, g7InterruptsLand, sseKeepAlive, anIdleHolderReadsLittleAndMissesNothing}

func everyWaitPolls(t *testing.T, a, b peer) {
	worker, events := park(a, claimNextLook, a.ClaimNext, a.claimNextRequest(long)), a.parkReader("")
	first := b.submit("first")
	claim := worker.get().GetClaim()
	caller := a.parkOnTurn(first)
	b.runAll(claim)
	require.Equal(t, succeeded, caller.get().GetTurn().GetState())
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, outline(events.take(2)))

	holder := park(a, nextTurnLook, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: long})
	second := b.submit("second")
	require.Equal(t, second, holder.get().GetTurn().GetTurnId())

	renewal := park(a, renewLook, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	call(b, b.RequestYield, &v1.RequestYieldRequest{SessionId: a.id})
	require.True(t, renewal.get().GetYield())

	request := a.claimRequest()
	request.Wait = long
	successor := park(a, claimLook, a.Claim, request)
	b.release(claim)
	require.NotEmpty(t, successor.get().GetClaim())
}

func anIdleHolderReadsLittleAndMissesNothing(t *testing.T, a, b peer) {
	twoPolls := durationpb.New(400 * time.Millisecond)
	// idleUntilOnly repeats a call until it makes no inner call but the one given.
	idleUntilOnly := func(step string, repeat func(peer)) {
		a.eventually("a repeated call reads nothing again", func() bool {
			var others atomic.Int32
			repeat(a.tampered(func(e exchange) error {
				if e.name != step {
					others.Add(1)
				}
				return e.forward()
			}))
			return others.Load() == 0
		})
	}
	claim := a.claim()
	next, renew := &v1.NextTurnRequest{Claim: claim, Wait: twoPolls}, &v1.RenewRequest{Claim: claim, Wait: twoPolls}
	awaitTurn := func(p peer) { require.Nil(t, call(p, p.NextTurn, next).GetTurn()) }

	idleUntilOnly("", awaitTurn)
	turnID := b.submit("between two calls")
	require.Equal(t, turnID, call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: long}).GetTurn().GetTurnId())
	a.complete(claim, turnID)

	idleUntilOnly("lease.Extend", func(p peer) { require.Empty(t, call(p, p.Renew, renew).GetNews()) })
	call(b, b.RequestYield, &v1.RequestYieldRequest{SessionId: a.id})
	require.True(t, call(a, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long}).GetYield())

	idleUntilOnly("", awaitTurn)
	b.expire(claim)
	refused(a, "LEASE_LOST", a.NextTurn, &v1.NextTurnRequest{Claim: claim})
}

func g7InterruptsLand(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	second := a.submit("second")
	renewal := park(a, renewLook, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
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
