package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var handOverScenarios = []scenario{
	aWaitingHolderIsHandedTheTurn, aHandedOverTurnOutlivesItsWorker, aHandOverProvesTheClaim, aHolderWaitsForAHandOverUnderWay,
	aHandOverWhoseReplyIsLost, aCommitGoesOnToTheNextTurn, aRememberedRunCannotCommitTwice,
	aBegunTurnDoesNotStayInTheInbox, aTurnWhoseCommitFailsIsStillAnnounced,
}

func (p peer) parkHolder(claim string) *future[*v1.NextTurnResponse] {
	p.t.Helper()
	return park(p, nextTurnLook, p.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: long})
}

func aWaitingHolderIsHandedTheTurn(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	turn := call(a, a.Submit, a.submission(&v1.SubmitRequest{Input: "x"})).GetTurn()
	require.Equal(t, running, turn.GetState())
	require.Equal(t, turn.GetTurnId(), holder.get().GetTurn().GetTurnId())
	require.Equal(t, []string{startedMark}, outline(b.follow("", "").take(1)), "though the worker emits nothing")
	b.complete(claim, turn.GetTurnId(), "1")
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, b.story(turn.GetTurnId()))
	require.Nil(t, b.next(claim))
}

func aHandedOverTurnOutlivesItsWorker(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	turnID := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2})
	holder.get()
	a.cutLease(claim)
	successor := call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()
	require.EqualValues(t, 2, b.nextIs(successor, turnID).GetAttempt())
	refused(a, "LEASE_LOST", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
}

func aHandOverProvesTheClaim(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	b.expire(claim)
	turnID := a.submit("x")
	holder.refused("LEASE_LOST")
	require.EqualValues(t, 1, b.nextIs(b.claim(), turnID).GetAttempt())
}

func aHolderWaitsForAHandOverUnderWay(t *testing.T, a, _ peer) {
	claim := a.claim()
	holder, look := stall(a, "inbox.Peek", a.NextTurn, &v1.NextTurnRequest{Claim: claim})
	caller, put := stall(a, "idempotency.Put", a.Submit, a.submission(&v1.SubmitRequest{Input: "x"}))
	look()
	a.status() // A round trip, in which the holder could have been told that there is no turn.
	put()
	require.Equal(t, caller.get().GetTurn().GetTurnId(), holder.get().GetTurn().GetTurnId())
}

func aHandOverWhoseReplyIsLost(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	request := a.submission(&v1.SubmitRequest{Input: "x", IdempotencyKey: "key"})
	unlucky := a.tampered(func(e exchange) error {
		if err := e.forward(); e.name != "idempotency.Put" {
			return err
		}
		return errDropped
	})
	refused(unlucky, "SERVICE_UNAVAILABLE", a.Submit, request)
	turn := holder.get().GetTurn()
	require.EqualValues(t, 1, turn.GetAttempt())
	require.Equal(t, turn.GetTurnId(), b.submitWith(request))

	// It is in the inbox too, or no other worker would be offered the session.
	a.cutLease(claim)
	require.NotEmpty(t, call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim())
}

func aCommitGoesOnToTheNextTurn(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	second := b.submit("second")
	commit := func(turnID string, wait time.Duration) *v1.CompleteTurnRequest {
		return &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"1"}, NextTurnWait: durationpb.New(wait)}
	}
	for _, p := range []peer{a, b} {
		require.Equal(t, second, call(p, p.CompleteTurn, commit(first, 0)).GetNextTurn().GetTurnId(), "and so does a repeat")
	}

	// The third is submitted as soon as the second has ended, and before its result is in the stream.
	holder, publish := stall(a, "signal.PublishResult", a.CompleteTurn, commit(second, time.Second))
	third := a.submit("third")
	publish()
	require.Equal(t, third, holder.get().GetNextTurn().GetTurnId())
	require.Nil(t, call(a, a.CompleteTurn, commit(third, 0)).GetNextTurn())

	story := []string{startedMark, resultMark(succeeded)}
	require.Equal(t, slices.Repeat(story, 3), outline(b.follow("", "").take(6)))
	require.Len(t, b.transcript(), 3)
}

func aRememberedRunCannotCommitTwice(t *testing.T, a, b peer) {
	claim, first := a.startTurn()
	b.complete(claim, first, "1")
	second := b.submit("second")
	b.nextIs(claim, second)
	b.complete(claim, second, "2")
	a.complete(claim, first, "1")
	require.Equal(t, numbers(1, 2), a.transcript())
}

func aBegunTurnDoesNotStayInTheInbox(t *testing.T, a, b peer) {
	waiting := func() int {
		return len(call(a, inboxv1.NewInboxServiceClient(a.inner("inbox")).Peek, &inboxv1.PeekRequest{SessionKey: a.id, Limit: 10}).GetItems())
	}
	claim := a.claim()
	queued := a.submitWith(&v1.SubmitRequest{Input: "x", IdempotencyKey: "key"})
	call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "x", IdempotencyKey: "key"})
	a.complete(claim, queued)
	require.Zero(t, waiting(), "it was queued before it was begun")

	// This one ends on another gateway, before the first has delivered it.
	ended, delivered := make(chan struct{}), make(chan struct{})
	late := a.tampered(func(e exchange) error {
		if e.name == "inbox.Deliver" {
			<-ended
			defer close(delivered)
		}
		return e.forward()
	})
	b.complete(claim, call(late, late.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "y"}).GetTurn().GetTurnId())
	close(ended)
	<-delivered
	a.eventually("the inbox is empty", func() bool { return waiting() == 0 })
}

func aTurnWhoseCommitFailsIsStillAnnounced(t *testing.T, a, b peer) {
	claim := a.claim()
	turnID := call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "x"}).GetTurn().GetTurnId()
	unlucky := a.tampered(func(e exchange) error {
		if e.name == "records.Write" {
			return errDropped
		}
		return e.forward()
	})
	refused(unlucky, "SERVICE_UNAVAILABLE", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
	require.Equal(t, []string{startedMark}, outline(b.follow("", "").take(1)))
	a.cutLease(claim)
	require.NotEmpty(t, call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim())
}
