package e2e

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var reclaimScenarios = []scenario{aReclaimedTurnCommits, aNewWorkerLeaseTakesTheClaim, reclaimIsRefused, reclaimRacesRecovery}

func aReclaimedTurnCommits(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	fence, request := a.status().GetFence(), &v1.ReclaimRequest{Claim: claim}
	a.emit(claim, turnID, "before")
	a.expire(claim)
	a.refusesEverythingUnder(claim, turnID)

	require.Equal(t, claim, call(b, b.Reclaim, request).GetClaim())
	require.Equal(t, fence, b.status().GetFence())
	require.Empty(t, call(a, a.ClaimNext, a.claimNextRequest(nil)).GetClaim())
	b.emit(claim, turnID, "after")
	b.complete(claim, turnID, "1")
	require.Equal(t, []string{startedMark, "before", "after", resultMark(succeeded)}, a.story(turnID))

	// A late copy finds the turn over, and leaves the claim alone.
	call(a, a.Reclaim, request)
	a.append(claim, "2")
}

func aNewWorkerLeaseTakesTheClaim(t *testing.T, a, b peer) {
	turnID, old := a.submit("x"), a.register()
	got := old.startNext()
	old.expire()

	w := b.register()
	w.claims, w.number = old.claims, old.number
	call(b, b.Reclaim, &v1.ReclaimRequest{Claim: got.GetClaim(), Worker: w.token})
	running := &v1.HeartbeatRequest{Claims: w.claims, LastClaimNumber: w.number, RunningSessionIds: []string{got.GetRecord().GetSessionId()}}
	require.Empty(t, w.send(running), "the claim has kept its id")
	require.Len(t, w.heartbeat(), 1, "a turn that the worker does not know to be running counts as input")
	// A late heartbeat of the old lease lists no claim, and has none to release.
	refused(a, "LEASE_LOST", a.workers.Heartbeat, &v1.HeartbeatRequest{Worker: old.token, LastClaimNumber: old.number})
	done := call(b, b.CompleteTurn, &v1.CompleteTurnRequest{Claim: got.GetClaim(), TurnId: turnID, Run: got.GetRun()})
	require.EqualValues(t, 1, done.GetTurn().GetAttempt())
	w.expire()
}

func reclaimIsRefused(_ *testing.T, a, _ peer) {
	for name, end := range map[string]func(p peer, claim, turnID string){
		"no turn": func(p peer, claim, turnID string) {
			p.complete(claim, turnID)
			p.expire(claim)
		},
		"a takeover": func(p peer, claim, _ string) {
			p.expire(claim)
			p.expire(p.claim())
		},
		"a recovery": func(p peer, claim, _ string) { p.release(claim) },
		"half a hand-back": func(p peer, claim, _ string) {
			_, _ = p.Release(p.dyingAt("idempotency.Find").ctx, &v1.ReleaseRequest{Claim: claim, Requeue: true})
		},
		"a forced yield": func(p peer, _, _ string) {
			call(p, p.RequestYield, &v1.RequestYieldRequest{SessionId: p.id, Force: true})
		},
		"half a delete": func(p peer, _, _ string) {
			_, _ = p.DeleteRecord(p.dyingAt("records.Erase").ctx, &v1.DeleteRecordRequest{SessionId: p.id})
		},
		"a delete": func(p peer, _, _ string) { p.delete() },
	} {
		a.subtest(name, func(_ *testing.T, a, b peer) {
			claim, turnID := a.startTurn()
			end(a, claim, turnID)
			refused(b, "LEASE_LOST", b.Reclaim, &v1.ReclaimRequest{Claim: claim})
			refused(b, "LEASE_LOST", b.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}})
			b.claim() // The refusal has left no lease.
		})
	}
}

// A Release recovers its turn by the sweeper's steps, and unlike the sweeper it can be stalled.
func reclaimRacesRecovery(_ *testing.T, a, _ peer) {
	isOver := func(p peer, claim, turnID string) {
		p.turnIs(turnID, holderLost)
		p.must.Empty(p.status().GetHolder())
		p.refusesEverythingUnder(claim, turnID)
	}
	a.subtest("the reclaim stalls", func(_ *testing.T, a, b peer) {
		claim, turnID := a.startTurn()
		a.expire(claim)
		reclaim, resume := stall(a, "lease.TryAcquire", a.Reclaim, &v1.ReclaimRequest{Claim: claim})
		b.release(claim)
		resume()
		reclaim.refused("LEASE_LOST")
		isOver(b, claim, turnID)
	})
	a.subtest("the recovery stalls", func(_ *testing.T, a, b peer) {
		claim, turnID := a.startTurn()
		recovery, resume := stall(b, "records.RaiseFence", b.Release, &v1.ReleaseRequest{Claim: claim})
		call(a, a.Reclaim, &v1.ReclaimRequest{Claim: claim})
		resume()
		recovery.get()
		isOver(b, claim, turnID)
	})
}

// The slow reclaim neither gets to write, nor harms the claim that has overtaken it.
func gapInReclaim(t *testing.T, b peer) (func(peer), func(), func()) {
	var successor string
	turnID, old := b.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2}), b.claim()
	b.nextIs(old, turnID)
	b.endLease()
	return func(a peer) { _, _ = a.Reclaim(a.ctx, &v1.ReclaimRequest{Claim: old}) },
		func() {
			successor = b.takeOver()
			b.nextIs(successor, turnID)
		},
		func() {
			b.refusesEverythingUnder(old, turnID)
			b.complete(successor, turnID, "1")
			require.Equal(t, []string{turnID}, b.results(successor))
		}
}

// Either the reclaimed turn commits and that stands, or it is refused and the turn is lost.
func gapInRecoveryRacedByReclaim(t *testing.T, b peer) (func(peer), func(), func()) {
	claim, turnID := b.startTurn()
	ending, transcript := holderLost, []string(nil)
	return func(a peer) { _, _ = a.Release(a.ctx, &v1.ReleaseRequest{Claim: claim}) },
		func() {
			if _, err := b.Reclaim(b.ctx, &v1.ReclaimRequest{Claim: claim}); err != nil {
				b.hasReason(err, "LEASE_LOST")
				return
			}
			ending, transcript = succeeded, []string{"1"}
			b.complete(claim, turnID, transcript...)
		},
		func() {
			require.Equal(t, []string{turnID}, b.results(b.takeOver()))
			b.turnIs(turnID, ending)
			require.Equal(t, transcript, b.transcript())
		}
}

// An outage lets a running turn's lease run out. It returns the gateway that is there afterwards, and a time from before that was so.
type outage func(t *testing.T, flags []string) (p peer, turnID string, ended time.Time)

func outageOfTheGateways(t *testing.T, flags []string) (peer, string, time.Time) {
	p := alone(t, t.Output(), testdb.SQLite(t))
	claim, turnID := p.startTurn()
	p.expire(claim)
	p.node.Stop()
	ended := time.Now()
	return p.throughNewGateway(slices.Concat(baseFlags, flags)...), turnID, ended
}

func outageOfTheLeases(t *testing.T, flags []string) (peer, string, time.Time) {
	p := alone(t, t.Output(), inMemory, flags...)
	claim, turnID := p.startTurn()
	var failures atomic.Int32
	p.node.tamperInBackground(func(e exchange) error {
		if e.name == "lease.TakeExpired" {
			failures.Add(1)
			return errDropped
		}
		return e.forward()
	})
	p.eventually("the gateway has noticed", func() bool { return failures.Load() > 1 })
	p.expire(claim)
	ended := time.Now()
	p.node.tamperInBackground(func(e exchange) error { return e.forward() })
	return p, turnID, ended
}

// Only the least time is checked, which a stall cannot shorten.
func TestAfterAnOutageRunningTurnsAreLeftToTheirWorkers(t *testing.T) {
	t.Parallel()
	const grace = 5 * time.Second
	for name, endure := range map[string]outage{"gateways": outageOfTheGateways, "leases": outageOfTheLeases} {
		t.Run(name+"/not offered", func(t *testing.T) {
			t.Parallel()
			p, _, ended := endure(t, nil)
			require.NotEmpty(t, call(p, p.ClaimNext, p.claimNextRequest(long)).GetClaim())
			require.GreaterOrEqual(t, time.Since(ended), grace)
		})
		t.Run(name+"/not swept", func(t *testing.T) {
			t.Parallel()
			p, turnID, ended := endure(t, []string{"--sweep-interval", "200ms"})
			require.Equal(t, holderLost, call(p, p.GetTurn, &v1.GetTurnRequest{SessionId: p.id, TurnId: turnID, Wait: long}).GetTurn().GetState())
			require.GreaterOrEqual(t, time.Since(ended), grace)
		})
	}
}
