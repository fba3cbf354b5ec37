package e2e

import (
	"testing"
	"time"

	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var recoveryScenarios = []scenario{
	poison, handBacksAreNotAttempts, releaseWithoutRequeue, checkpointsOutliveAnAttempt, interruptedTurnIsNotRetried,
	unsettledCommit, commitRacesItsHandBack, stalledStart, stalledClaimCannotFenceItsSuccessor,
	aStoppedTurnSpendsItsAttempt, aStopHandsBackTheTurnThatFollowed, aLostTurnIsTheLastTurn, aLateNoteOfALostTurnIsIgnored,
}

func poison(t *testing.T, a, b peer) {
	poisoned := a.submitWith(&v1.SubmitRequest{Input: "poison", MaxAttempts: 3})
	a.submit("behind it")
	for attempt, p := range []peer{a, b, a} {
		claim := call(p, p.ClaimNext, p.claimNextRequest(long)).GetClaim()
		require.EqualValues(t, attempt+1, p.nextIs(claim, poisoned).GetAttempt())
		p.expire(claim)
	}
	require.Equal(t, []string{"behind it"}, b.runAll(call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()))
	require.Equal(t, []string{startedMark, startedMark, startedMark, resultMark(holderLost)}, a.story(poisoned))
}

func handBacksAreNotAttempts(t *testing.T, a, b peer) {
	turnID := a.submit("x")
	for _, p := range []peer{a, b, a} {
		claim := call(p, p.ClaimNext, p.claimNextRequest(long)).GetClaim()
		p.nextIs(claim, turnID)
		call(p, p.Release, &v1.ReleaseRequest{Claim: claim, Requeue: true})
		p.turnIs(turnID, queued)
	}
	claim := b.claim()
	require.EqualValues(t, 4, b.nextIs(claim, turnID).GetAttempt())
	b.expire(claim)
	require.Nil(t, a.next(a.claim()))
	a.turnIs(turnID, holderLost)
}

func aStoppedTurnSpendsItsAttempt(t *testing.T, a, b peer) {
	turnID := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2})
	for _, after := range []v1.TurnState{queued, holderLost} {
		claim := call(a, a.ClaimNext, a.claimNextRequest(long)).GetClaim()
		a.nextIs(claim, turnID)
		call(b, b.Release, &v1.ReleaseRequest{Claim: claim, BegunTurnId: turnID, Requeue: true})
		b.turnIs(turnID, after)
	}
	require.Equal(t, "SHUTDOWN", a.turn(turnID).GetError().GetReason())
}

// The worker never had the reply to its commit, which started the next turn.
func aStopHandsBackTheTurnThatFollowed(_ *testing.T, a, b peer) {
	claim, first := a.startTurn()
	second := a.submit("second")
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: first, NextTurnWait: brief})
	a.turnIs(second, running)
	call(b, b.Release, &v1.ReleaseRequest{Claim: claim, BegunTurnId: first})
	b.turnIs(first, succeeded)
	b.turnIs(second, queued)
}

func (p peer) lastTurnIs(turnID string, state v1.TurnState) {
	p.t.Helper()
	page := call(p, p.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: p.id, WithRecord: true})
	listed := call(p, p.ListRecords, &v1.ListRecordsRequest{Agent: p.agent}).GetRecords()[0]
	for _, record := range []*v1.SessionRecord{p.record(), page.GetRecord(), listed} {
		p.must.Equal(turnID+" "+state.String(), record.GetLastTurnId()+" "+record.GetLastTurnState().String())
	}
	p.must.Equal(turnID, page.GetLastTurn().GetTurnId())
	p.must.Equal(state, page.GetLastTurn().GetState())
}

func aLostTurnIsTheLastTurn(_ *testing.T, a, b peer) {
	claim, asked := a.startTurn()
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: asked, Outcome: suspended})
	a.interrupt(a.submit("never started"))
	b.lastTurnIs(asked, suspended)

	answered := a.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: asked})
	a.nextIs(claim, answered)
	// The gateway dies between the ledger and the record, so the caller's own look has to mend it.
	_, _ = a.Release(a.dyingAt("records.NoteLostTurn").ctx, &v1.ReleaseRequest{Claim: claim})
	b.turnIs(answered, holderLost)
	b.lastTurnIs(answered, holderLost)

	claim, stopped := b.startTurn()
	b.interrupt(stopped)
	b.release(claim)
	a.lastTurnIs(stopped, interrupted)

	claim, last := a.startTurn()
	a.complete(claim, last)
	b.lastTurnIs(last, succeeded)
}

func aLateNoteOfALostTurnIsIgnored(_ *testing.T, a, b peer) {
	claim, _ := a.startTurn()
	release, resume := stall(a, "records.NoteLostTurn", a.Release, &v1.ReleaseRequest{Claim: claim})
	claim, last := b.startTurn()
	b.complete(claim, last)
	resume()
	release.get()
	a.lastTurnIs(last, succeeded)
}

func releaseWithoutRequeue(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	caller := b.parkOnTurn(turnID)
	a.release(claim)
	require.Equal(t, holderLost, caller.get().GetTurn().GetState())
}

func checkpointsOutliveAnAttempt(t *testing.T, a, b peer) {
	turnID, claim := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2}), a.claim()
	a.nextIs(claim, turnID)
	call(a, a.Append, &v1.AppendRequest{Claim: claim, TurnId: turnID, Messages: []string{"1"}, State: new("step 1 is done")})
	a.expire(claim)

	successor := call(b, b.ClaimNext, b.claimNextRequest(long))
	require.Equal(t, "step 1 is done", successor.GetRecord().GetState())
	b.nextIs(successor.GetClaim(), turnID)
	b.complete(successor.GetClaim(), turnID, "2")
	require.Equal(t, numbers(1, 2), a.transcript())
	refused(a, "LEASE_LOST", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
}

func interruptedTurnIsNotRetried(t *testing.T, a, b peer) {
	turnID, claim := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 5}), a.claim()
	a.nextIs(claim, turnID)
	a.expire(claim)
	b.interrupt(turnID)
	require.Nil(t, b.next(b.claim()))
	b.turnIs(turnID, interrupted)
}

func unsettledCommit(_ *testing.T, a, _ peer) {
	for _, step := range []string{"idempotency.End", "signal.PublishResult", "idempotency.MarkSettled"} {
		a.subtest("dies at "+step, func(t *testing.T, a, b peer) {
			if step == "idempotency.MarkSettled" {
				a = a.throughNewGateway()
				a.node.tamperInBackground(losingAll(step))
			}
			first, claim := a.submitWith(&v1.SubmitRequest{Input: "first", MaxAttempts: 3}), a.claim()
			a.nextIs(claim, first)
			_, _ = a.CompleteTurn(a.dyingAt(step).ctx, &v1.CompleteTurnRequest{Claim: claim, TurnId: first, Answer: "kept", Messages: []string{"1"}})
			b.submitWith(&v1.SubmitRequest{Input: "urgent", Priority: v1.Priority_PRIORITY_NOW})
			b.expire(claim)

			require.Equal(t, []string{"urgent"}, b.runAll(call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()))
			require.Equal(t, "kept", b.turnIs(first, succeeded).GetAnswer())
			require.Equal(t, []string{"1"}, b.transcript())
			require.Equal(t, []string{startedMark, resultMark(succeeded), startedMark, resultMark(succeeded)}, outline(b.follow("", "").take(4)))
		})
	}
}

// Whichever of the commit and the new fence reaches the record first decides, and the turn runs to its end once.
func commitRacesItsHandBack(_ *testing.T, a, _ peer) {
	race := func(a, b peer, commitFirst bool) (turnID string, commit *future[*v1.CompleteTurnResponse]) {
		claim, turnID := a.startTurn()
		commit, resumeCommit := stall(a, "records.Write", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"1"}})
		release, resumeRelease := stall(b, "records.RaiseFence", b.Release, &v1.ReleaseRequest{Claim: claim, Requeue: true})
		if commitFirst {
			resumeCommit()
			<-commit.done
		}
		resumeRelease()
		release.get()
		resumeCommit()
		return turnID, commit
	}
	a.subtest("commit first", func(t *testing.T, a, b peer) {
		_, commit := race(a, b, true)
		require.Equal(t, succeeded, commit.get().GetTurn().GetState())
		require.Nil(t, b.next(b.claim()))
	})
	a.subtest("fence first", func(t *testing.T, a, b peer) {
		turnID, commit := race(a, b, false)
		commit.refused("LEASE_LOST")
		b.nextIs(b.claim(), turnID)
		require.Empty(t, b.transcript())
	})
}

func stalledStart(t *testing.T, a, b peer) {
	turnID, old := a.submit("x"), a.claim()
	start, resume := stall(a, "idempotency.Start", a.NextTurn, &v1.NextTurnRequest{Claim: old})
	a.expire(old)
	claim := b.claim()
	b.nextIs(claim, turnID)
	resume()
	start.refused("LEASE_LOST")
	b.complete(claim, turnID)
	require.EqualValues(t, 1, b.turn(turnID).GetAttempt())
}

func stalledClaimCannotFenceItsSuccessor(_ *testing.T, a, b peer) {
	a.submit("x")
	request := a.claimRequest()
	request.Lease = durationpb.New(time.Second)
	slow, resume := stall(a, "records.Load", a.Claim, request)
	request = b.claimRequest()
	request.Wait = long
	claim := call(b, b.Claim, request).GetClaim()
	resume()
	slow.refused("HELD")
	b.append(claim, "1")
}

// Every process stops. The new ones get the same store, apart from an empty one for the leases.
func TestRestartWithLostCounters(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, where layout) {
		before := where.start(t, setup{})
		a, _ := before.peers(t)
		for range 3 {
			a.release(a.claim())
		}
		old, turnID := a.startTurn()
		a.append(old, fragileJSON)
		a.emit(old, turnID, "before")
		cursor := a.follow(turnID, "").take(1)[0].GetCursor()
		a.submit("waiting")
		before.stop()

		after := where.start(t, setup{flags: []string{"--lease-store", testdb.SQLite(t)}})
		a, b := a.through(after.gateways[0]), a.through(after.gateways[1], connecthttp.WithProtoJSON())
		a.refusesEverythingUnder(old, turnID)
		claim := b.claim()
		b.append(claim, "2")
		a.refusesEverythingUnder(old, turnID)
		require.Equal(t, []string{"waiting"}, b.runAll(claim))
		require.Equal(t, []string{"before", resultMark(holderLost)}, outline(a.follow(turnID, cursor).rest()))
		require.Equal(t, []string{fragileJSON, "2"}, a.transcript())
		require.Equal(t, []string{fragileJSON, "2"}, b.transcript())
	})
}
