package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var timerScenarios = []scenario{scheduledTurnRunsAtItsTime, scheduledTurnIsNotBusy, timeoutStopsATurn, wallClockStopsATurn, badTimes}

func in(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(time.Now().Add(d)) }

func scheduledTurnRunsAtItsTime(t *testing.T, a, b peer) {
	at := in(700 * time.Millisecond)
	turnID := a.submitWith(&v1.SubmitRequest{Input: "remind me", NotBefore: at})
	turn := b.nextIs(call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim(), turnID)
	require.False(t, turn.GetStartedAt().AsTime().Before(at.AsTime()))
}

func scheduledTurnIsNotBusy(t *testing.T, a, b peer) {
	later := a.submitWith(&v1.SubmitRequest{Input: "later", NotBefore: in(30 * 24 * time.Hour)})
	status := b.status()
	require.EqualValues(t, []int32{1, 0}, []int32{status.GetScheduled(), status.GetQueueDepth()})
	b.submitWith(&v1.SubmitRequest{Input: "now", OnBusy: v1.OnBusy_ON_BUSY_REJECT})
	require.Equal(t, []string{"now"}, b.runAll(b.claim()))
	require.Empty(t, call(b, b.Interrupt, &v1.InterruptRequest{SessionId: b.id, Queued: true}).GetTurns())
	b.turnIs(later, queued)
	require.Equal(t, interrupted, b.interrupt(later).GetState())
	require.Zero(t, b.status().GetScheduled())
}

func (p peer) awaitInterrupt(claim string) *v1.RenewResponse {
	p.t.Helper()
	return call(p, p.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
}

func timeoutStopsATurn(t *testing.T, a, b peer) {
	a.submitWith(&v1.SubmitRequest{Input: "question", Timeout: brief})
	run := b.run(b.claim())
	require.Equal(t, "DEADLINE_EXCEEDED", a.awaitInterrupt(run.claim).GetInterruptReason())
	ended := run.end(&v1.CompleteTurnRequest{Outcome: interrupted})
	require.Equal(t, failed, ended.GetState())
	require.Equal(t, "DEADLINE_EXCEEDED", ended.GetError().GetReason())
	require.Equal(t, failed, a.record().GetLastTurnState())
}

func wallClockStopsATurn(t *testing.T, a, b peer) {
	claim := a.claim()
	for _, workersDefault := range []*durationpb.Duration{brief, long} {
		turnID := a.submit("question")
		call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim, MaxWallClock: workersDefault})
		require.Equal(t, "WALL_CLOCK_EXCEEDED", b.awaitInterrupt(claim).GetInterruptReason())
		a.complete(claim, turnID)
		call(a, a.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{Claim: claim, BudgetOverride: &v1.ExecutionBudget{MaxWallClock: brief}})
	}
	require.EqualValues(t, 2, b.record().GetTotals().GetTurnCount())
}

func badTimes(t *testing.T, a, _ peer) {
	const sixYears = 6 * 365 * 24 * time.Hour
	for says, request := range map[string]*v1.SubmitRequest{
		"notBefore is more than 1830 days": {NotBefore: in(sixYears)},
		"at most 1830 days":                {Timeout: durationpb.New(sixYears)},
		"more than 0":                      {Timeout: durationpb.New(0)},
		"notBefore cannot go with":         {NotBefore: in(time.Hour), OnBusy: v1.OnBusy_ON_BUSY_INTERRUPT},
	} {
		require.Contains(t, refused(a, "INVALID_FIELD", a.Submit, a.submission(request)), says)
	}
	refused(a, "SESSION_NOT_FOUND", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})
}

// The worker here keeps its lease, and never acts on the interrupt.
func TestADeafHandlerLosesItsSession(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		a, b := layout{store: store}.start(t, setup{flags: []string{"--interrupt-grace", "1ms"}}).peers(t)
		deafHandler(t, a, b)
	})
}

func deafHandler(t *testing.T, a, b peer) {
	deaf := a.startDurable()
	a.emit(deaf.claim, deaf.GetTurnId(), "Monday: ")
	b.submitWith(&v1.SubmitRequest{Input: "second", Timeout: brief})
	b.interrupt(deaf.GetTurnId())

	second := b.run(call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim())
	require.Equal(t, "second", second.GetInput())
	require.Equal(t, []string{"Monday: "}, b.turnIs(deaf.GetTurnId(), interrupted).GetPartial())
	refused(a, "LEASE_LOST", a.EndStep, deaf.ending("late", ""))
	refused(a, "LEASE_LOST", a.Append, &v1.AppendRequest{Claim: deaf.claim, Messages: []string{"1"}})
	refused(a, "LEASE_LOST", a.CompleteTurn, deaf.commit(new(v1.CompleteTurnRequest)))

	timedOut := call(a, a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: second.GetTurnId(), Wait: long}).GetTurn()
	require.Equal(t, "DEADLINE_EXCEEDED", timedOut.GetError().GetReason())
	require.EqualValues(t, 1, timedOut.GetAttempt())
}

func TestWaitsAndTimersOutliveRestartsAndRetention(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		where := layout{store: store}
		before := where.start(t, setup{})
		a, _ := before.peers(t)
		parent := a.startDurable()
		parent.refund()
		waiting := parent.waitFor(question("approve"), a.calling("research"))
		child := a.child(waiting, 1)
		helper := child.run(child.claim())
		helper.succeed("found it")
		scheduled, idle := a.on(unique("scheduled")), a.on(unique("idle"))
		scheduled.submitWith(&v1.SubmitRequest{NotBefore: in(30 * 24 * time.Hour)})
		// This parent is done, but its sub-agent has a turn to come.
		delegator := a.on(unique("delegator")).startDurable()
		delegate := delegator.delegate()
		delegate.succeed("")
		delegate.p.submitWith(&v1.SubmitRequest{NotBefore: in(30 * 24 * time.Hour)})
		delegator.next().succeed("")
		a.release(delegator.claim)
		a.release(parent.claim)
		child.release(helper.claim)
		idle.release(idle.claim())
		before.stop()

		after := where.start(t, setup{flags: []string{"--session-retention", "500ms", "--turn-retention", "1ms", "--turn-expiry-interval", "100ms"}})
		b, _ := after.peers(t)
		isGone := func(p peer) func() bool {
			return func() bool {
				_, err := b.GetRecord(b.ctx, &v1.GetRecordRequest{SessionId: p.id})
				return err != nil
			}
		}
		b.eventually("retention has taken the idle session", isGone(idle))
		idle = b.on(unique("idle"))
		idle.release(idle.claim())
		b.eventually("retention has made another pass", isGone(idle))
		require.EqualValues(t, 1, b.on(scheduled.id).status().GetScheduled())
		require.NotNil(t, b.on(child.id).record())
		require.EqualValues(t, 1, b.on(delegate.p.id).status().GetScheduled())

		b = b.on(a.id).forAgent(a.agent)
		b.answer(parent.GetTurnId(), "approve", "yes")
		resumed := b.run(call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim())
		require.Equal(t, "question", resumed.GetInput())
		require.Equal(t, []string{"refund=refunded", "approve=yes", "research=found it"}, outlineSteps(resumed.GetJournal().GetSteps()))
		resumed.succeed("")
		b.release(resumed.claim)
		b.eventually("the sub-agent has gone with its parent", isGone(child))
	})
}

func TestScheduledTurnsDoNotGetRoundTheQueuesLimit(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--max-queued-turns", "1")
	p.submit("queued")
	p.eventually("a turn has been scheduled", func() bool {
		// On a busy machine its time may pass before the ledger sees it, and the queue is full.
		_, err := p.Submit(p.ctx, p.submission(&v1.SubmitRequest{NotBefore: in(300 * time.Millisecond)}))
		return err == nil
	})
	p.eventually("its time has come", func() bool { return p.status().GetQueueDepth() == 2 })
	refused(p, "QUEUE_FULL", p.Submit, p.submission(&v1.SubmitRequest{NotBefore: in(time.Hour)}))
}
