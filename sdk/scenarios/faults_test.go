//go:build scenarios

package scenarios

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

var faultScenarios = []scenario{
	gatewayKilledAndRestarted, gatewayKilledBesideAnother, lostLeaseWhileFrozen, lostLeaseByForce,
	unconfirmedLease, lostRequestsAndReplies, noGateway, idleWorkerFrozen, lostCommitReplyThenFrozen,
	lostCommitReplyThenKilled, outageLongerThanTheLease, lostClaimReply, uncheckedHeartbeats, unreachableShard, lostEvents,
	databaseOutageLongerThanTheLease,
}

// No scenario can wait for such a lease to run out.
const longLeaseMs = 600_000

func gatewayKilledAndRestarted(s *scene) {
	dir := s.TempDir()
	only := process.StartServer(s.T, s.binary, dir, "")
	s.use(only)
	surviveMidTurn(s, only.Kill, func() { process.StartServer(s.T, s.binary, dir, only.Address) })
}

func gatewayKilledBesideAnother(s *scene) {
	dir := s.TempDir()
	first := process.StartServer(s.T, s.binary, dir, "")
	s.use(first, process.StartServer(s.T, s.binary, dir, ""))
	surviveMidTurn(s, first.Kill, func() {})
}

// surviveMidTurn has a worker, a reader and a waiting caller under way at the kill. The handler goes on before the repair.
func surviveMidTurn(s *scene, kill, repair func()) {
	before, early := emitNumbers(1, 20)
	after, late := emitNumbers(21, 40)
	d := s.startWorker(nil)
	turn := d.call("submit", fields{"input": script(slices.Concat(
		before, []fields{add("1"), checkpoint, pause("g")}, after, []fields{add("2"), checkpoint, add("3"), answer("done")},
	)...)}).turn()
	events, ended := d.send("events", fields{"turnId": turn.TurnId}), d.send("wait", fields{"turnId": turn.TurnId})
	d.note("paused")
	for range 1 + len(early) {
		d.note("event")
	}
	kill()
	d.open("g")
	repair()

	require.Equal(s, "done", ended().turn().Answer)
	require.Equal(s, slices.Concat(early, late), dataOf(listOf[client.Event](events())))
	require.Equal(s, 1, d.unreadStarts())
	s.transcriptIs("1", "2", "3")
}

func lostLeaseWhileFrozen(s *scene) {
	frozen := s.startWorker(fields{"leaseMs": 2000})
	turn := s.submitAs(client.Submission{SessionID: s.session, MaxAttempts: 2},
		add(`"saved"`), checkpoint, add(`"late"`), fields{"do": "pause", "gate": "g", "keepChanges": true})
	frozen.note("paused")
	frozen.freeze()

	next := s.startWorker(nil)
	started := next.note("started")
	require.Equal(s, 2, started.Attempt)
	require.Equal(s, []string{`"saved"`}, started.History)
	next.note("paused")

	require.NoError(s, frozen.Process.Signal(syscall.SIGCONT))
	require.Contains(s, []string{"LEASE_LOST", "LEASE_UNCONFIRMED"}, frozen.note("cancelled").Cause)
	frozen.call("close", nil).ok()
	s.transcriptIs(`"saved"`, `"saved"`)

	next.open("g")
	s.ends(turn, client.TurnSucceeded)
	s.transcriptIs(`"saved"`, `"saved"`, `"late"`)
}

func lostLeaseByForce(s *scene) {
	d := s.startWorker(fields{"leaseMs": 6000})
	turn := s.submit(add("1"), fields{"do": "pause", "gate": "g", "keepChanges": true})
	d.note("paused")
	require.NoError(s, s.witness.RequestYield(s.ctx, s.session, client.YieldOptions{Force: true}))
	require.Equal(s, "LEASE_LOST", d.note("cancelled").Cause)
	s.ends(turn, client.TurnHolderLost)

	s.ends(s.submit(add("2")), client.TurnSucceeded)
	s.transcriptIs("2")
}

func unconfirmedLease(s *scene) {
	only := process.StartServer(s.T, s.binary, s.TempDir(), "")
	s.use(only)
	d := s.startWorker(fields{"leaseMs": 2000})
	s.submit(pause("g"))
	d.note("paused")
	only.Kill()
	require.Equal(s, "LEASE_UNCONFIRMED", d.note("cancelled").Cause)
}

func lostRequestsAndReplies(s *scene) {
	s.loseCalls("Register", "Heartbeat", "Attach",
		"Submit", "ClaimNext", "NextTurn", "Emit", "Append", "Rewrite", "CompleteTurn", "Release", "Claim", "BeginTurn")
	d := s.startDriver()
	d.call("newWorker", fields{"concurrency": 1}).ok() // So it makes one claim at a time.
	inRequest := d.call("runTurn", fields{"input": script(add("1"), checkpoint, add("2"), spend(1))}).turn()
	require.Equal(s, client.TurnSucceeded, inRequest.State)
	require.EqualValues(s, 1, s.status().Fence, "the retries made no other claim")

	// The turn is queued before the worker runs, so that the claim whose reply is lost wins the session.
	turn := d.call("submit", fields{"input": script(emit("a"), truncate(1), add("3"), checkpoint, emit("b"), add("4"))}).turn()
	d.send("run", nil)
	require.Equal(s, []string{"a", "b"}, dataOf(listOf[client.Event](d.call("events", fields{"turnId": turn.TurnId}))))
	require.EqualValues(s, 2, s.ends(turn, client.TurnSucceeded).Attempt, "the start whose reply was lost was handed back")
	d.call("close", nil).ok()

	// A worker with one slot gives its session up if a slow claim has that slot, so NextTurn needs one with more.
	keeper := s.startWorker(nil)
	s.ends(s.submit(), client.TurnSucceeded)
	fence := s.status().Fence
	require.EqualValues(s, 1, s.ends(s.submit(), client.TurnSucceeded).Attempt)
	require.Equal(s, fence, s.status().Fence, "the session was kept")
	keeper.call("close", nil).ok()

	require.Equal(s, 2, d.unreadStarts())
	require.Equal(s, 2, keeper.unreadStarts())
	require.EqualValues(s, 4, s.record().Totals.TurnCount)
	require.EqualValues(s, 1, s.record().Totals.TotalTokens)
	s.transcriptIs("1", "3", "4")
}

func noGateway(s *scene) {
	gone := process.StartServer(s.T, s.binary, s.TempDir(), "")
	s.use(gone)
	gone.Kill()
	d := s.startDriver()
	d.call("newWorker", nil).ok()
	run := d.send("run", nil)
	d.call("submit", fields{"input": script()}).refused(client.ErrUnavailable)
	run().refused(client.ErrUnavailable)
}

func idleWorkerFrozen(s *scene) {
	submitToEach := func() (turns []*client.Turn) {
		for n := range 8 {
			turns = append(turns, s.submitAs(client.Submission{SessionID: s.session + strconv.Itoa(n)}))
		}
		return turns
	}
	frozen := s.startWorker(fields{"leaseMs": 5000})
	for _, turn := range submitToEach() {
		s.ends(turn, client.TurnSucceeded)
	}
	frozen.freeze()
	turns := submitToEach()
	s.startWorker(nil)
	for _, turn := range turns {
		require.EqualValues(s, 1, s.ends(turn, client.TurnSucceeded).Attempt)
	}
}

func lostCommitReplyThenFrozen(s *scene) { loseCommitReply(s, (*driver).freeze) }

func lostCommitReplyThenKilled(s *scene) {
	loseCommitReply(s, func(d *driver) { require.NoError(s, d.Process.Kill()) })
}

// loseCommitReply stops a worker that has not heard of its commit, while another turn is queued in the session.
func loseCommitReply(s *scene, stop func(*driver)) {
	direct := s.url
	s.behindWire().On("CompleteTurn", wiretest.HoldReply(make(chan struct{}), nil))
	first, second := s.submit(add("1")), s.submit(add("2"))
	d := s.startWorker(fields{"leaseMs": 5000})
	s.ends(first, client.TurnSucceeded)
	stop(d)

	s.url = direct
	require.Equal(s, second.TurnId, s.startWorker(nil).note("started").TurnID)
	require.EqualValues(s, 1, s.ends(second, client.TurnSucceeded).Attempt)
	s.transcriptIs("1", "2")
}

func outageLongerThanTheLease(s *scene) {
	dir := s.TempDir()
	only := process.StartServer(s.T, s.binary, dir, "")
	s.use(only)
	commitAfterOutage(s, only.Kill, func() { process.StartServer(s.T, s.binary, dir, only.Address) })
}

// The server stays up, so the worker gets its errors instead of broken connections.
func databaseOutageLongerThanTheLease(s *scene) {
	database := s.useOwnPostgres()
	commitAfterOutage(s, database.Stop, database.Start)
}

// commitAfterOutage begins an outage just before a turn's commit arrives, and ends it once the lease has run out.
func commitAfterOutage(s *scene, stop, repair func()) {
	const lease = 4 * time.Second
	committing, down := make(chan struct{}), make(chan struct{})
	noteCommit := sync.OnceFunc(func() { close(committing) })
	wire := s.behindWire()
	wire.On("CompleteTurn", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		noteCommit()
		select {
		case <-down:
			return send()
		case <-s.ctx.Done():
			return wiretest.DropRequest(request, send)
		}
	})
	d := s.startWorker(fields{"leaseMs": lease.Milliseconds()})
	turn := s.submit(add("1"), checkpoint, emit("a"), add("2"), spend(1), answer("done"))
	s.await("the commit", committing)
	stop()
	close(down)
	time.Sleep(lease + time.Second) // the outage
	repair()

	ended := s.ends(turn, client.TurnSucceeded)
	require.Equal(s, "done", ended.Answer)
	require.EqualValues(s, 1, ended.Attempt)
	require.EqualValues(s, 1, s.record().Totals.TotalTokens)
	s.ends(s.submit(add("3")), client.TurnSucceeded)
	s.transcriptIs("1", "2", "3")
	d.call("close", nil).ok()
	require.Equal(s, 2, d.unreadStarts())
	require.Greater(s, wire.Count("Register"), 1, "the first lease ran out")
}

func lostClaimReply(s *scene) {
	s.behindWire().On("ClaimNext", wiretest.InTurn(wiretest.DropReply))
	turn := s.submit(add("1"))
	d := s.startWorker(fields{"leaseMs": longLeaseMs})
	require.Equal(s, 2, d.note("started").Attempt, "the start whose reply was lost was handed back")
	s.ends(turn, client.TurnSucceeded)
	s.ends(s.submit(add("2")), client.TurnSucceeded)
	s.transcriptIs("1", "2")
}

// acknowledge answers a call with an empty message, and keeps it from the server.
func acknowledge(request *http.Request, _ wiretest.Sender) (*http.Response, error) {
	header := http.Header{"Content-Type": request.Header["Content-Type"]}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: http.NoBody, Request: request}, nil
}

// The claim that has started the turn is the oldest of many unanswered ones, and nothing is checked before the worker closes.
func uncheckedHeartbeats(s *scene) {
	direct := s.url
	wire := s.behindWire()
	var claimed, closing, refusedLast atomic.Bool
	var longLists atomic.Int32
	wire.On("ClaimNext", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		if claimed.Swap(true) {
			return wiretest.DropRequest(request, send)
		}
		return wiretest.DropReply(request, send)
	})
	wire.On("Attach", wiretest.OnHints(func(message *sessionv1.AttachResponse, deliver func()) {
		message.SessionsWaiting = 64
		deliver()
	}))
	wire.On("Heartbeat", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		if len(wiretest.Decode(s, request, new(sessionv1.HeartbeatRequest)).UnansweredClaims) > 64 {
			longLists.Add(1)
		}
		if closing.Load() && refusedLast.Swap(true) {
			return send()
		}
		return acknowledge(request, send)
	})
	turn := s.submit()
	d := s.startWorker(fields{"leaseMs": longLeaseMs})
	s.until("two heartbeats have listed over 64 unanswered claims", func() bool { return longLists.Load() >= 2 })
	closing.Store(true)
	d.call("close", nil).ok()

	s.url = direct
	s.startWorker(nil)
	require.EqualValues(s, 2, s.ends(turn, client.TurnSucceeded).Attempt, "the start whose reply was lost was handed back")
}

func unreachableShard(s *scene) {
	var repaired, passed atomic.Bool
	var failures, sharedFailures atomic.Int32
	s.behindWire().On("Emit", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		emits := wiretest.Decode(s, request, new(sessionv1.WorkerServiceEmitRequest)).Emits
		carries := func(event string) bool {
			return slices.ContainsFunc(emits, func(e *sessionv1.EmitRequest) bool { return slices.Contains(e.Events, event) })
		}
		if carries("stuck") && !repaired.Load() {
			if failures.Add(1); len(emits) > 1 {
				sharedFailures.Add(1)
			}
			return nil, fault.StoreUnavailable.Errorf("the shard is unreachable")
		}
		passed.CompareAndSwap(false, carries("fine"))
		return send()
	})
	d := s.startWorker(nil)
	stuck := s.submit(emit("first"), pause("g"), emit("stuck"), pause("h"))
	fine := s.submitAs(client.Submission{SessionID: s.session + "-fine"}, emit("first"), pause("g"), emit("fine"), pause("h"))
	d.note("paused")
	d.note("paused")
	d.open("g")
	s.until("one turn's event has passed while the other's is retried", func() bool { return passed.Load() && failures.Load() > 2 })
	d.open("h")
	s.ends(fine, client.TurnSucceeded)
	require.LessOrEqual(s, sharedFailures.Load(), int32(1))

	repaired.Store(true)
	require.Equal(s, []string{"first", "stuck"}, dataOf(listOf[client.Event](d.call("events", fields{"turnId": stuck.TurnId}))))
	s.ends(stuck, client.TurnSucceeded)
}

// The second event is acknowledged and not stored, so the server refuses the third with SEQ_GAP.
func lostEvents(s *scene) {
	const warning = "dropping the rest"
	wire := s.behindWire()
	wire.On("Emit", wiretest.InTurn(wiretest.Pass, acknowledge))
	d := s.startWorker(nil)
	turn := s.submit(emit("a"), pause("1"), emit("b"), pause("2"), emit("c"), pause("3"), emit("d"), add("1"), answer("abcd"))
	for n := 1; n <= 2; n++ {
		s.until("the event is sent", func() bool { return wire.Count("Emit") == n })
		d.open(strconv.Itoa(n))
	}
	s.until("the gap is logged", func() bool { return strings.Contains(d.Stderr.String(), warning) })
	d.open("3")

	require.Equal(s, "abcd", s.ends(turn, client.TurnSucceeded).Answer)
	s.transcriptIs("1")
	require.Equal(s, []string{"a"}, dataOf(listOf[client.Event](d.call("events", fields{"turnId": turn.TurnId}))))
	require.Equal(s, 3, wire.Count("Emit"))
	require.Equal(s, 1, strings.Count(d.Stderr.String(), warning))
}
