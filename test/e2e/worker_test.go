package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var workerScenarios = []scenario{
	theStreamBringsHints, aNewerStreamEndsTheOlder, waitingSessionsAreOffered, aHeartbeatReleasesUnknownClaims, anExpiredWorkersSessionsGoToAnother,
}

// A worker is a registered one. It keeps count of its claims, as a client does.
type worker struct {
	p      peer
	token  string
	number int64
	claims []int64
}

func (p peer) register() *worker {
	p.t.Helper()
	return p.registerAs("registered", 0)
}

func (w *worker) nextClaim() *v1.WorkerClaim {
	w.number++
	return &v1.WorkerClaim{Worker: w.token, Number: w.number}
}

func (w *worker) claim(session peer) (claim string, id int64) {
	w.p.t.Helper()
	got := call(w.p, w.p.Claim, &v1.ClaimRequest{SessionId: session.id, Agent: w.p.agent, Worker: w.nextClaim()})
	w.claims = append(w.claims, got.GetClaimId())
	return got.GetClaim(), got.GetClaimId()
}

// startNext waits for a session, and starts its turn.
func (w *worker) startNext() *v1.ClaimNextResponse {
	w.p.t.Helper()
	got := call(w.p, w.p.ClaimNext, &v1.ClaimNextRequest{Agent: w.p.agent, Worker: w.nextClaim(), Start: true, Wait: long})
	w.claims = append(w.claims, got.GetClaimId())
	return got
}

// send repeats a heartbeat until the gateway has checked the claims in time for its reply.
func (w *worker) send(request *v1.HeartbeatRequest) []*v1.Hint {
	w.p.t.Helper()
	request.Worker = w.token
	var reply *v1.HeartbeatResponse
	w.p.eventually("a heartbeat has checked the claims", func() bool {
		reply = call(w.p, w.p.workers.Heartbeat, request)
		return reply.GetChecked()
	})
	return reply.GetHints()
}

func (w *worker) heartbeat() []*v1.Hint {
	w.p.t.Helper()
	return w.send(&v1.HeartbeatRequest{Claims: w.claims, LastClaimNumber: w.number})
}

// expire lets the lease run out, as if the worker had died, and returns once its session has no holder.
func (w *worker) expire() {
	w.p.t.Helper()
	call(w.p.cutShort(), w.p.workers.Heartbeat, &v1.HeartbeatRequest{Worker: w.token})
	w.p.eventually("the lease has run out", func() bool { return w.p.status().GetHolder() == "" })
}

// An attachment is an open Attach stream.
type attachment struct {
	v1.WorkerServiceAttachClientStream
	p peer
}

// attach returns once the gateway knows of the stream.
func (w *worker) attach(takesSessions bool) attachment {
	w.p.t.Helper()
	a := attachment{call(w.p, w.p.workers.Attach, &v1.AttachRequest{Worker: w.token, TakesSessions: takesSessions}), w.p}
	w.p.t.Cleanup(func() { _ = a.Close() })
	a.next()
	return a
}

func (a attachment) next() *v1.AttachResponse {
	a.p.t.Helper()
	message, err := a.Receive()
	a.p.must.NoError(err)
	return message
}

// await passes over other hints, since any may be late or repeated.
func (a attachment) await(want *v1.Hint) {
	a.p.t.Helper()
	for heard := false; !heard; {
		heard = hasHint(a.next().GetHints(), want)
	}
}

func (a attachment) endsWith(reason string) {
	a.p.t.Helper()
	var err error
	for err == nil {
		_, err = a.Receive()
	}
	a.p.hasReason(err, reason)
}

// hasHint does not compare the session of a lost claim, which may be missing.
func hasHint(hints []*v1.Hint, want *v1.Hint) bool {
	return slices.ContainsFunc(hints, func(hint *v1.Hint) bool {
		if hint.GetKind() == v1.HintKind_HINT_KIND_LOST {
			hint = lostHint(hint.GetClaimId())
		}
		return proto.Equal(want, hint)
	})
}

func (p peer) inputHint() *v1.Hint {
	return &v1.Hint{Kind: v1.HintKind_HINT_KIND_INPUT_WAITING, SessionId: p.id}
}

func (p peer) interruptHint(turnID string) *v1.Hint {
	return &v1.Hint{Kind: v1.HintKind_HINT_KIND_INTERRUPT, SessionId: p.id, TurnId: turnID}
}

func (p peer) yieldHint(claimID int64) *v1.Hint {
	return &v1.Hint{Kind: v1.HintKind_HINT_KIND_YIELD, SessionId: p.id, ClaimId: claimID}
}

func lostHint(claimID int64) *v1.Hint {
	return &v1.Hint{Kind: v1.HintKind_HINT_KIND_LOST, ClaimId: claimID}
}

// causeEveryHint expects each hint before it goes on.
func causeEveryHint(w *worker, caller, revoker peer, expect func(*v1.Hint)) {
	claim, id := w.claim(caller)
	turnID := caller.submit("x")
	expect(caller.inputHint())
	caller.turnIs(turnID, queued)

	w.p.nextIs(claim, turnID)
	caller.interrupt(turnID)
	expect(caller.interruptHint(turnID))
	call(caller, caller.RequestYield, &v1.RequestYieldRequest{SessionId: caller.id})
	expect(caller.yieldHint(id))
	call(revoker, revoker.RequestYield, &v1.RequestYieldRequest{SessionId: caller.id, Force: true})
	expect(lostHint(id))

	idle := caller.on(unique("idle"))
	_, id = w.claim(idle)
	call(idle, idle.RequestYield, &v1.RequestYieldRequest{SessionId: idle.id})
	expect(idle.yieldHint(id))
	revoker.on(idle.id).delete()
	expect(lostHint(id))
}

func theStreamBringsHints(_ *testing.T, a, b peer) {
	w, earlier := a.register(), b.on(unique("earlier"))
	w.claim(earlier)
	earlier.submit("x")
	stream := w.attach(false)
	stream.await(earlier.inputHint())
	// The stream has now read what was due, so the rest can only come from bells.
	revoker := b
	if strings.HasPrefix(a.deployment.store, "sqlite:") {
		revoker = a // Processes that share a file only tell each other to look again, and a lost claim leaves nothing to find.
	}
	causeEveryHint(w, b, revoker, stream.await)
}

// The older may be the one that the worker is reading, if the request of a stream that it has given up comes late.
func aNewerStreamEndsTheOlder(_ *testing.T, a, _ peer) {
	w := a.register()
	older := w.attach(true)
	w.attach(true)
	older.endsWith("SERVICE_UNAVAILABLE")
}

func heartbeatsBringHints(t *testing.T, a, b peer) {
	w := a.register()
	w.claim(a.on(unique("quiet")))
	require.Empty(t, w.heartbeat())
	causeEveryHint(w, b, b, func(want *v1.Hint) {
		hints := w.heartbeat()
		require.True(t, hasHint(hints, want), "want %v, got %v", want, hints)
	})
}

func waitingSessionsAreOffered(t *testing.T, a, b peer) {
	frozen, w := a.register(), a.register()
	frozen.attach(true)
	stream := w.attach(true)
	turnID := b.submit("x")
	a.eventually("the worker that calls has had an offer", func() bool { return stream.next().GetSessionsWaiting() > 0 })

	got := w.startNext()
	require.Equal(t, turnID, got.GetTurn().GetTurnId())
	require.EqualValues(t, 1, got.GetTurn().GetAttempt(), "an offer starts nothing")
	require.Equal(t, "registered", b.status().GetHolder())
}

func aHeartbeatReleasesUnknownClaims(_ *testing.T, a, _ peer) {
	for name, c := range map[string]struct {
		heartbeat *v1.HeartbeatRequest
		after     v1.TurnState
	}{
		"a later number": {&v1.HeartbeatRequest{}, running},
		"still asking":   {&v1.HeartbeatRequest{LastClaimNumber: 1, Claims: []int64{1}}, running},
		"dropped":        {&v1.HeartbeatRequest{LastClaimNumber: 2, UnansweredClaims: []int64{2}}, holderLost},
		"unanswered":     {&v1.HeartbeatRequest{LastClaimNumber: 1, UnansweredClaims: []int64{1}}, queued},
	} {
		a.subtest(name, func(t *testing.T, a, b peer) {
			turnID, w := b.submit("x"), a.register()
			claim := w.startNext().GetClaim()
			w.heartbeat()
			b.turnIs(turnID, running)

			w.send(c.heartbeat)
			b.eventually("the turn is "+c.after.String(), func() bool { return b.turn(turnID).GetState() == c.after })
			if c.after == running {
				b.complete(claim, turnID)
				return
			}
			require.Empty(t, b.status().GetHolder())
			b.refusesEverythingUnder(claim, turnID)
			if c.after == queued {
				require.Equal(t, turnID, b.register().startNext().GetTurn().GetTurnId())
			}
		})
	}
}

func anExpiredWorkersSessionsGoToAnother(t *testing.T, a, b peer) {
	dead, waiting, idle := a.register(), a.on(unique("waiting")), a.on(unique("idle"))
	begun := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2})
	claim := dead.startNext().GetClaim()
	dead.claim(waiting)
	dead.claim(idle)
	notBegun := waiting.submit("x")
	require.Empty(t, call(b, b.ClaimNext, b.claimNextRequest(nil)).GetClaim())

	dead.expire()
	for _, p := range []peer{a, b} {
		refused(p, "LEASE_LOST", p.workers.Heartbeat, &v1.HeartbeatRequest{Worker: dead.token})
		refused(p, "LEASE_LOST", p.Claim, &v1.ClaimRequest{SessionId: idle.id, Agent: p.agent, Worker: dead.nextClaim()})
		refused(p, "LEASE_LOST", p.Reclaim, &v1.ReclaimRequest{Claim: claim, Worker: dead.token})
		p.refusesEverythingUnder(claim, begun)
	}

	successor, attempts := b.register(), map[string]int32{}
	for range 2 {
		turn := successor.startNext().GetTurn()
		attempts[turn.GetTurnId()] = turn.GetAttempt()
	}
	require.Equal(t, map[string]int32{begun: 2, notBegun: 1}, attempts)
	require.Empty(t, call(b, b.ClaimNext, b.claimNextRequest(nil)).GetClaim(), "an idle session needs no worker")
	successor.claim(idle)
}

// The reply to ClaimNext was lost in an outage that outlasted the lease. The worker is back before any gateway has seen that.
func TestAnExpiredWorkersHeartbeatStillHandsBack(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	p.node.tamperInBackground(losingAll("lease.Forget"))
	turnID, w := p.submit("x"), p.register()
	w.startNext()
	stream := w.attach(false)
	w.expire()
	stream.endsWith("LEASE_LOST")
	refused(p, "LEASE_LOST", p.workers.Heartbeat, &v1.HeartbeatRequest{Worker: w.token, LastClaimNumber: 1, UnansweredClaims: []int64{1}})
	p.eventually("the turn is handed back", func() bool { return p.turn(turnID).GetState() == queued })
}

func TestHeartbeatsGoRoundAWorkersSessions(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	w := p.register()
	for _, id := range numbers(1000, 1255) {
		w.claim(p.on(id))
	}
	// These two come after the first page.
	waiting, busy := p.on("waiting"), p.on("busy")
	w.claim(waiting)
	waiting.submit("x")
	claim, id := w.claim(busy)
	turnID := busy.submit("x")
	busy.nextIs(claim, turnID)
	busy.interrupt(turnID)

	request := &v1.HeartbeatRequest{Claims: w.claims, LastClaimNumber: w.number, RunningSessionIds: []string{busy.id}}
	hints := w.send(request)
	require.Len(t, hints, 1, "no claim of a later page is taken for lost")
	p.same(busy.interruptHint(turnID), hints[0])
	request.CheckAll = true
	require.True(t, hasHint(w.send(request), waiting.inputHint()))

	request.CheckAll = false
	p.eventually("a heartbeat has reached the second page", func() bool {
		reply := call(p, p.workers.Heartbeat, request)
		request.PageToken = reply.GetPageToken()
		return hasHint(reply.GetHints(), waiting.inputHint())
	})

	// A running turn is checked at every heartbeat, whichever page it is on.
	call(p, p.RequestYield, &v1.RequestYieldRequest{SessionId: busy.id, Force: true})
	request.PageToken = ""
	require.True(t, hasHint(w.send(request), lostHint(id)))
}

func TestACheckOfVeryManyClaimsSpansHeartbeats(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	w := p.register()
	w.claim(p)
	p.submit("x")
	// The first pages are full of claims with later numbers, which a heartbeat leaves alone.
	crowded := p.tampered(func(e exchange) error {
		if list, ok := e.request.(*leasev1.ListHeldRequest); ok && list.GetAfter() == "" {
			page := e.reply.(*leasev1.ListHeldResponse)
			page.Leases, page.Next = slices.Repeat([]*leasev1.Lease{{SessionKey: "a", HolderId: "other#x.2"}}, 10_000), "a"
			return nil
		}
		return e.forward()
	})
	request := &v1.HeartbeatRequest{Worker: w.token, Claims: w.claims, LastClaimNumber: w.number, CheckAll: true}
	var reply *v1.HeartbeatResponse
	var replies int
	p.eventually("the check is complete", func() bool {
		reply = call(crowded, crowded.workers.Heartbeat, request)
		request.PageToken, request.CheckAll, replies = reply.GetPageToken(), false, replies+1
		return reply.GetChecked()
	})
	require.Greater(t, replies, 1)
	require.True(t, hasHint(reply.GetHints(), p.inputHint()))
}

func TestAStalledHeartbeatSparesTheNextClaim(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	token, request := p.register().token, p.claimRequest()
	request.Worker = &v1.WorkerClaim{Worker: token, Number: 1}
	unheard := call(p, p.Claim, request).GetClaim()
	heartbeat, resume := stall(p, "records.Load", p.workers.Heartbeat, &v1.HeartbeatRequest{Worker: token, LastClaimNumber: 1, UnansweredClaims: []int64{1}})
	p.release(unheard)
	next := p.claim()
	resume()
	heartbeat.get()
	p.append(next, "1")
}
