package e2e

import (
	"cmp"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// A gapCase prepares a session. It returns the request to break off, what the world does meanwhile
// through another gateway, and what must hold when the request has died or gone on.
type gapCase func(t *testing.T, b peer) (request func(a peer), meanwhile, afterwards func())

// Gaps are found by counting a request's inner calls, so none is missed when the protocol changes.
// Which gap comes where is the gateway's business alone, so one backend will do.
func TestEveryGap(t *testing.T) {
	t.Parallel()
	d := layout{store: testdb.SQLite(t)}.start(t, setup{})
	for name, prepare := range map[string]gapCase{
		"claim": gapInClaim, "claim next": gapInClaimNext, "submit": gapInSubmit,
		"next turn": gapInNextTurn, "next turn after a lost holder": gapInRecovery, "complete and settle": gapInComplete,
		"interrupt a queued turn": gapInCancel, "interrupt a running turn": gapInInterrupt, "hand back": gapInHandBack, "delete": gapInDelete,
		"reclaim": gapInReclaim, "recovery and a reclaim": gapInRecoveryRacedByReclaim,
		"export": gapInExport, "import and its retry": gapInImport(true), "import and another": gapInImport(false),
		"import and a delete": gapInImportRacedByDelete, "import and a submit": gapInImportRacedBySubmit, "delete and an import": gapInDeleteBeforeImport,
		"fork and its repeat": gapInFork, "fork and DeleteOwner": gapInForkRacedByDeleteOwner, "fork and a submit": gapInForkRacedBySubmit,
	} {
		for _, how := range []string{"crash", "pause"} {
			t.Run(name+"/"+how, func(t *testing.T) {
				t.Parallel()
				gaps := 0
				for reached := true; reached && !t.Failed(); gaps++ {
					t.Run(fmt.Sprint("before call ", gaps+1), func(t *testing.T) { reached = breakOff(t, d, prepare, gaps+1, how == "crash") })
				}
				require.Greater(t, gaps, 1, "the request made no inner call")
			})
		}
	}
}

// breakOff holds a request up from its nth inner call on, and reports whether it made so many.
// A gateway that has crashed is one whose calls, from there on, never arrive.
func breakOff(t *testing.T, d *deployment, prepare gapCase, nth int, crash bool) (reached bool) {
	a, b := d.peers(t)
	request, meanwhile, afterwards := prepare(t, b)
	stopped, gate, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()

	var counting sync.Mutex
	calls := 0
	broken := a.tampered(func(e exchange) error {
		counting.Lock()
		calls++
		n := calls
		counting.Unlock()
		if n == nth {
			t.Log("the gap is before", e.name)
			close(stopped)
		}
		if n >= nth {
			if <-gate; crash {
				return errDropped
			}
		}
		return e.forward()
	})
	go func() {
		defer close(done)
		request(broken)
	}()
	select {
	case <-stopped:
	case <-done:
	}
	meanwhile()
	open()
	<-done
	afterwards()
	counting.Lock()
	defer counting.Unlock()
	return calls >= nth
}

// takeOver ends the session's lease, as its running out would, and claims the session.
// It is for a holder whose claim the test may not have.
func (p peer) takeOver() string {
	p.t.Helper()
	p.endLease()
	return p.claim()
}

// results returns the endings that a session's stream has, by way of a last turn that shows where it ends.
func (p peer) results(claim string) (turnIDs []string) {
	p.t.Helper()
	last := p.submitWith(&v1.SubmitRequest{Input: "last", Priority: v1.Priority_PRIORITY_LATER})
	p.must.Equal([]string{"last"}, p.runAll(claim), "a turn was left waiting")
	for events := p.follow("", ""); ; {
		if event := events.take(1)[0]; event.GetKind() == v1.EventKind_EVENT_KIND_TURN_RESULT {
			if event.GetTurnId() == last {
				return turnIDs
			}
			turnIDs = append(turnIDs, event.GetTurnId())
		}
	}
}

func gapInClaim(t *testing.T, b peer) (func(peer), func(), func()) {
	return overtakenClaim(t, b, func(a peer) string {
		reply, _ := a.Claim(a.ctx, a.claimRequest())
		return reply.GetClaim()
	})
}

func gapInClaimNext(t *testing.T, b peer) (func(peer), func(), func()) {
	return overtakenClaim(t, b, func(a peer) string {
		reply, _ := a.ClaimNext(a.ctx, a.claimNextRequest(nil))
		return reply.GetClaim()
	})
}

// The slow claim neither gets to write, nor fences off the one that has overtaken it.
func overtakenClaim(t *testing.T, b peer, claim func(peer) string) (func(peer), func(), func()) {
	var slow, successor string
	turnID := b.submit("x")
	return func(a peer) { slow = claim(a) },
		func() {
			successor = b.takeOver()
			b.nextIs(successor, turnID)
		},
		func() {
			if slow != "" {
				refused(b, "LEASE_LOST", b.Append, &v1.AppendRequest{Claim: slow, Messages: []string{`"stale"`}})
			}
			b.complete(successor, turnID, "1")
			require.Equal(t, []string{"1"}, b.transcript())
			require.Equal(t, []string{turnID}, b.results(successor))
		}
}

// The retry's turn runs to its end before the first try goes on.
func gapInSubmit(t *testing.T, b peer) (func(peer), func(), func()) {
	var first *v1.SubmitResponse
	var turnID, claim string
	request := b.submission(&v1.SubmitRequest{Input: "x", IdempotencyKey: "key", MaxAttempts: 3})
	return func(a peer) { first, _ = a.Submit(a.ctx, request) },
		func() {
			turnID, claim = call(b, b.Submit, request).GetTurn().GetTurnId(), b.claim()
			require.Equal(t, []string{"x"}, b.runAll(claim))
		},
		func() {
			require.Equal(t, turnID, cmp.Or(first.GetTurn().GetTurnId(), turnID))
			require.Equal(t, []string{turnID}, b.results(claim))
			require.EqualValues(t, 1, b.turnIs(turnID, succeeded).GetAttempt())
		}
}

func gapInNextTurn(t *testing.T, b peer) (func(peer), func(), func()) {
	return overtakenNextTurn(t, b, b.submitWith(&v1.SubmitRequest{Input: "first", MaxAttempts: 3}))
}

func gapInRecovery(t *testing.T, b peer) (func(peer), func(), func()) {
	first := b.submitWith(&v1.SubmitRequest{Input: "first", MaxAttempts: 3})
	b.nextIs(b.claim(), first)
	return overtakenNextTurn(t, b, first)
}

// The successor has committed the first turn, and is running the second, when the old claim's call goes on.
func overtakenNextTurn(t *testing.T, b peer, first string) (func(peer), func(), func()) {
	var successor string
	second, old := b.submit("second"), b.takeOver()
	return func(a peer) { _, _ = a.NextTurn(a.ctx, &v1.NextTurnRequest{Claim: old}) },
		func() {
			successor = b.takeOver()
			b.nextIs(successor, first)
			b.complete(successor, first, "1")
			b.nextIs(successor, second)
		},
		func() {
			refused(b, "LEASE_LOST", b.CompleteTurn, &v1.CompleteTurnRequest{Claim: old, TurnId: second})
			b.complete(successor, second, "2")
			require.Equal(t, numbers(1, 2), b.transcript())
			require.Equal(t, []string{first, second}, b.results(successor))
			require.Equal(t, []string{startedMark, resultMark(succeeded)}, b.story(second))
		}
}

// Either the old commit stands and the turn is not run again, or the successor's does and the old one is refused.
func gapInComplete(t *testing.T, b peer) (func(peer), func(), func()) {
	var acknowledged bool
	var successor string
	first, old := b.submitWith(&v1.SubmitRequest{Input: "first", MaxAttempts: 3}), b.claim()
	b.nextIs(old, first)
	second, winner := b.submit("second"), `"old"`
	return func(a peer) {
			_, err := a.CompleteTurn(a.ctx, &v1.CompleteTurnRequest{Claim: old, TurnId: first, Answer: `"old"`, Messages: []string{`"old"`}})
			acknowledged = err == nil
		},
		func() {
			if successor = b.takeOver(); b.next(successor).GetTurnId() == first {
				winner = `"new"`
				call(b, b.CompleteTurn, &v1.CompleteTurnRequest{Claim: successor, TurnId: first, Answer: winner, Messages: []string{winner}})
			}
			b.nextIs(successor, second)
			b.complete(successor, second, "2")
		},
		func() {
			require.False(t, acknowledged && winner != `"old"`, "a commit that lost was acknowledged")
			require.Equal(t, winner, b.turnIs(first, succeeded).GetAnswer())
			require.Equal(t, []string{winner, "2"}, b.transcript())
			require.Equal(t, []string{first, second}, b.results(successor))
		}
}

func gapInCancel(t *testing.T, b peer) (func(peer), func(), func()) {
	return overtakenInterrupt(t, b, b.submit("first"), b.claim())
}

func gapInInterrupt(t *testing.T, b peer) (func(peer), func(), func()) {
	claim, first := b.startTurn()
	return overtakenInterrupt(t, b, first, claim)
}

// The next turn is running when the interrupt goes on, and is not hit.
func overtakenInterrupt(t *testing.T, b peer, first, claim string) (func(peer), func(), func()) {
	var reply *v1.InterruptResponse
	var told bool
	second, ending := b.submit("second"), interrupted
	return func(a peer) { reply, _ = a.Interrupt(a.ctx, &v1.InterruptRequest{SessionId: a.id, TurnId: first}) },
		func() {
			if b.next(claim).GetTurnId() == first {
				told, ending = b.news(claim).GetInterruptTurnId() == first, succeeded
				b.complete(claim, first)
			}
			b.nextIs(claim, second)
		},
		func() {
			if state := reply.GetTurn().GetState(); state == running {
				require.True(t, told, "the worker was not told of an acknowledged interrupt")
			} else {
				require.Equal(t, ending, cmp.Or(state, ending))
			}
			require.Empty(t, b.news(claim).GetInterruptTurnId())
			b.complete(claim, second)
			b.turnIs(first, ending)
			require.Equal(t, []string{first, second}, b.results(claim))
		}
}

// The late release leaves the successor's claim and attempt alone.
func gapInHandBack(t *testing.T, b peer) (func(peer), func(), func()) {
	var successor string
	turnID, old := b.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2}), b.claim()
	b.nextIs(old, turnID)
	return func(a peer) { _, _ = a.Release(a.ctx, &v1.ReleaseRequest{Claim: old, Requeue: true}) },
		func() {
			successor = b.takeOver()
			b.nextIs(successor, turnID)
		},
		func() {
			b.complete(successor, turnID, "1")
			require.EqualValues(t, 2, b.turnIs(turnID, succeeded).GetAttempt())
			require.Equal(t, []string{turnID}, b.results(successor))
		}
}

// A retry finishes the delete, and a new session has the id when the first try goes on.
func gapInDelete(t *testing.T, b peer) (func(peer), func(), func()) {
	var fresh content
	old, request := b.fill(), &v1.DeleteRecordRequest{SessionId: b.id, IfGeneration: new(int64(0))}
	return func(a peer) { _, _ = a.DeleteRecord(a.ctx, request) },
		func() {
			call(b, b.DeleteRecord, request)
			b.nothingIsLeft(old)
			fresh = b.fill()
		},
		func() {
			b.complete(fresh.claim, fresh.runningTurn)
			require.Len(t, b.transcript(), 1)
			require.Len(t, b.tasks(), 1)
			require.Equal(t, []string{"old"}, b.runAll(fresh.claim))
			require.Equal(t, []string{fresh.runningTurn, fresh.queuedTurn}, b.results(fresh.claim))
		}
}
