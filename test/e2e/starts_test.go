package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var startScenarios = []scenario{
	aWaitingHolderGetsTheTurn, aTurnOfAHeldSessionOutlivesItsWorker, aRetriedSubmitWakesTheHolder, aCommitGoesOnToTheNextTurn,
	aRunCannotCommitTwice, aTurnWhoseCommitFailsIsStillAnnounced, claimNextStartsTheTurn, aStartBringsWhatTheWorkerLacks,
}

func (p peer) parkHolder(claim string) *future[*v1.NextTurnResponse] {
	p.t.Helper()
	return park(p, nextTurnLastCall, p.NextTurn, &v1.NextTurnRequest{Claim: claim, Wait: long})
}

func aWaitingHolderGetsTheTurn(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	turn := call(a, a.Submit, a.submission(&v1.SubmitRequest{Input: "x"})).GetTurn()
	require.Equal(t, turn.GetTurnId(), holder.get().GetTurn().GetTurnId())
	require.Equal(t, []string{startedMark}, outline(b.follow("", "").take(1)), "though the worker emits nothing")
	b.complete(claim, turn.GetTurnId(), "1")
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, b.story(turn.GetTurnId()))
	require.Nil(t, b.next(claim))
}

func aTurnOfAHeldSessionOutlivesItsWorker(t *testing.T, a, b peer) {
	claim := a.claim()
	holder := a.parkHolder(claim)
	turnID := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2})
	holder.get()
	a.cutLease(claim)
	successor := call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()
	require.EqualValues(t, 2, b.nextIs(successor, turnID).GetAttempt())
	refused(a, "LEASE_LOST", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
}

func aRetriedSubmitWakesTheHolder(t *testing.T, a, b peer) {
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
	turnID := b.submitWith(request)
	require.Equal(t, turnID, holder.get().GetTurn().GetTurnId())
	require.Equal(t, []int32{1}, each(b.turns(), (*v1.Turn).GetAttempt))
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

func aRunCannotCommitTwice(t *testing.T, a, b peer) {
	claim := a.claim()
	commit := func(message string) *v1.CompleteTurnRequest {
		begun := call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim})
		require.NotEmpty(t, begun.GetRun())
		request := &v1.CompleteTurnRequest{Claim: claim, TurnId: begun.GetTurn().GetTurnId(), Run: begun.GetRun(), Messages: []string{message}}
		call(b, b.CompleteTurn, request)
		return request
	}
	first, second := commit("1"), commit("2")
	for _, repeat := range []*v1.CompleteTurnRequest{first, second} {
		require.Equal(t, repeat.GetTurnId(), call(a, a.CompleteTurn, repeat).GetTurn().GetTurnId())
	}
	waiting := a.submit("not started")
	refused(a, "TURN_NOT_RUNNING", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: waiting, Run: second.GetRun(), Messages: []string{"3"}})
	require.Equal(t, numbers(1, 2), a.transcript())
}

func aTurnWhoseCommitFailsIsStillAnnounced(t *testing.T, a, b peer) {
	claim := a.claim()
	turnID := call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "x"}).GetTurn().GetTurnId()
	unlucky := a.tampered(losingAll("records.Write"))
	refused(unlucky, "SERVICE_UNAVAILABLE", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
	require.Equal(t, []string{startedMark}, outline(b.follow("", "").take(1)))
	a.cutLease(claim)
	require.NotEmpty(t, call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim())
}

func claimNextStartsTheTurn(t *testing.T, a, b peer) {
	claim := a.claim()
	a.append(claim, numbers(1, 1001)...)
	a.release(claim)
	// This session is first in the inbox, and has nothing to start.
	cancelled := a.on(unique("cancelled"))
	cancelled.interrupt(cancelled.submit("x"))
	first, second := a.submit("first"), a.submit("second")

	request := b.claimNextRequest(nil)
	request.Start = true
	got := call(b, b.ClaimNext, request)
	a.same(a.turnIs(first, running), got.GetTurn())
	require.Equal(t, numbers(1, 1000), each(got.GetTranscript().GetEntries(), (*v1.TranscriptEntry).GetMessage))
	require.Equal(t, []string{"1001"}, a.read(&v1.ReadTranscriptRequest{PageToken: got.GetTranscript().GetNextPageToken()}))
	require.Empty(t, cancelled.status().GetHolder())

	done := call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: got.GetClaim(), TurnId: first, Run: got.GetRun(), Release: true})
	require.True(t, done.GetInputWaiting())
	require.Empty(t, a.status().GetHolder())

	// The turn has started, so a transcript that cannot be read is left to its page token.
	got = call(b.tampered(losingAll("records.ReadMessages")), b.ClaimNext, request)
	require.Equal(t, second, got.GetTurn().GetTurnId())
	require.Equal(t, numbers(1, 1001), a.read(&v1.ReadTranscriptRequest{PageToken: got.GetTranscript().GetNextPageToken()}))
	require.False(t, call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: got.GetClaim(), TurnId: second, Run: got.GetRun()}).GetInputWaiting())
	a.same(new(v1.ClaimNextResponse), call(b, b.ClaimNext, request))
}

func aStartBringsWhatTheWorkerLacks(t *testing.T, a, b peer) {
	type start interface {
		GetTurn() *v1.Turn
		GetRecord() *v1.SessionRecord
		GetTranscript() *v1.TranscriptPage
	}
	claim := a.claim()
	older := a.append(claim, "1").GetVersion()
	record := call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"2"}, State: new("s")}).GetRecord()
	turnID := a.submitWith(&v1.SubmitRequest{IdempotencyKey: "key"})

	for known, lacks := range map[*int64]bool{nil: false, new(record.GetVersion()): false, &older: true, new(int64(-1)): true} {
		for _, got := range []start{
			call(b, b.NextTurn, &v1.NextTurnRequest{Claim: claim, KnownVersion: known}),
			call(b, b.BeginTurn, &v1.BeginTurnRequest{Claim: claim, IdempotencyKey: "key", KnownVersion: known}),
		} {
			require.Equal(t, turnID, got.GetTurn().GetTurnId())
			if lacks {
				a.same(a.record(), got.GetRecord())
				require.Equal(t, numbers(1, 2), each(got.GetTranscript().GetEntries(), (*v1.TranscriptEntry).GetMessage))
			} else {
				require.Nil(t, got.GetRecord())
				require.Nil(t, got.GetTranscript())
			}
		}
	}
}
