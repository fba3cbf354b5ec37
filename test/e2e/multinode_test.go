package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var multiNodeScenarios = []scenario{interruptAcrossNodes, inputReachesAWorkerAcrossNodes, holderLoss, concurrentSubmit}

func interruptAcrossNodes(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	renewal, caller := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long}), b.parkOnTurn(turnID)
	require.Equal(t, turnID, b.interrupt("").GetTurnId())
	require.Equal(t, turnID, renewal.get().GetInterruptTurnId())

	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: interrupted, Answer: "so far"})
	require.Equal(t, interrupted, caller.get().GetTurn().GetState())
	require.Equal(t, "so far", caller.get().GetTurn().GetAnswer())
}

func inputReachesAWorkerAcrossNodes(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := park(a, nextTurnLastCall, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: long})
	caller := park(b, heldSubmitLastCall, b.Submit, b.submission(&v1.SubmitRequest{Input: "from the other node", Wait: long}))
	turn := holder.get().GetTurn()
	require.Equal(t, "from the other node", turn.GetInput())
	a.complete(claim, turn.GetTurnId())
	require.Equal(t, "answer", caller.get().GetTurn().GetAnswer())

	// What the holder leaves queued goes to the next worker.
	b.submit("left behind")
	successor := park(b, claimNextLastCall, b.ClaimNext, b.claimNextRequest(long))
	a.release(claim)
	require.Equal(t, []string{"left behind"}, b.runAll(successor.get().GetClaim()))
}

func holderLoss(t *testing.T, a, b peer) {
	claim, lost := a.startTurn()
	a.emit(claim, lost, "half")
	waiting, caller := b.submit("next"), a.parkOnTurn(lost)
	successor := park(b, claimNextLastCall, b.ClaimNext, b.claimNextRequest(long))
	a.cutLease(claim)

	b.nextIs(successor.get().GetClaim(), waiting)
	require.Equal(t, holderLost, caller.get().GetTurn().GetState())
	require.Equal(t, "HOLDER_LOST", caller.get().GetTurn().GetError().GetReason())
	require.Equal(t, []string{startedMark, "half", resultMark(holderLost)}, b.story(lost))
	refused(a, "LEASE_LOST", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: lost})
}

func concurrentSubmit(t *testing.T, a, b peer) {
	var submits []*future[*v1.SubmitResponse]
	var claims []*future[*v1.ClaimResponse]
	inputs := numbers(1, 6)
	for _, input := range inputs {
		for _, p := range []peer{a, b} {
			submits = append(submits, begin(p, p.Submit, p.submission(&v1.SubmitRequest{Input: input, IdempotencyKey: input})))
			claims = append(claims, begin(p, p.Claim, p.claimRequest()))
		}
	}
	for twins := range slices.Chunk(submits, 2) {
		require.Equal(t, twins[0].get().GetTurn().GetTurnId(), twins[1].get().GetTurn().GetTurnId())
	}
	var won []string
	for _, claim := range claims {
		if reply, err := claim.outcome(); err == nil {
			won = append(won, reply.GetClaim())
		} else {
			claim.refused("HELD")
		}
	}
	require.Len(t, won, 1)
	require.ElementsMatch(t, inputs, a.runAll(won[0]))
}
