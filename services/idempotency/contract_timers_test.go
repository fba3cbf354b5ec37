package idempotency_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/libs/sessionmodel"
	"aimon.example/sessiond.git/services/idempotency"
)

const (
	grace      = 30 * time.Second
	oldWaitAge = 72 * time.Hour
	month      = 30 * 24 * time.Hour
)

func TestWaitsTimeOutOneByOneAndTheLastResumes(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		asked := l.ask(timer("month", month), timer("hour", time.Hour), timer("minute", time.Minute))
		clock.isDueIn(t, time.Minute)
		l.answer(asked, "minute", "")
		clock.isDueIn(t, time.Hour)

		clock.pass(time.Hour - time.Microsecond)
		l.fire()
		l.waitsAre(asked, open, open, answered)
		clock.pass(time.Microsecond)
		l.fire()
		l.waitsAre(asked, open, timedOut, answered)
		require.Contains(t, l.refusesAnswer(fault.AlreadyAnswered, asked, &sessionv1.Wait{Name: "hour"}), "timed out")
		clock.isDueIn(t, month-time.Hour)

		clock.pass(month)
		l.fire()
		l.fire()
		l.waitsAre(asked, timedOut, timedOut, answered)
		require.Zero(t, clock.dueAt)
		require.Equal(t, []string{l.turn(asked).GetContinuedBy()}, l.drain(1))
	})
}

func TestAWaitWithNoTimeoutIsDueOnceAndStaysOpen(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		asked := l.ask(question("approve"))
		clock.isDueIn(t, oldWaitAge)
		clock.pass(month)
		l.fire()
		require.Zero(t, clock.dueAt)
		require.Nil(t, l.startFirst(1))
		l.start(l.answer(asked, "approve", "yes"), 1)
	})
}

func TestAScheduledTurnJoinsTheQueueAtItsTime(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		last := l.put(&pb.PutRequest{NotBefore: clock.in(month)})
		second := l.put(&pb.PutRequest{NotBefore: clock.in(time.Hour)})
		first := l.put(&pb.PutRequest{NotBefore: clock.in(time.Hour + time.Nanosecond), Priority: urgent})
		clock.isDueIn(t, time.Hour)
		waiting, _ := l.list(&pb.ListRequest{State: queued})
		require.Equal(t, []string{last, second, first}, waiting)
		require.False(t, l.isSwept())
		require.False(t, l.closesIfIdle())

		past := l.put(&pb.PutRequest{NotBefore: clock.in(-time.Hour), OnBusy: sessionv1.OnBusy_ON_BUSY_REJECT})
		l.fire()
		require.Equal(t, []string{past}, l.drain(1))

		clock.pass(time.Hour)
		require.EqualValues(t, 1, l.fire().GetHead().GetQueued())
		clock.pass(time.Microsecond)
		l.fire()
		l.fire()
		require.Equal(t, []string{first, second}, l.drain(1))

		l.interrupt(last)
		require.Equal(t, interrupted, l.state(last))
		require.Zero(t, clock.dueAt)
		require.Zero(t, l.head().GetQueued())
		require.True(t, l.closesIfIdle())
	})
}

func TestScheduledTurnsHaveALimitOfTheirOwnAndWaitForAChain(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		asked := l.ask(question("approve"))
		held := l.put(&pb.PutRequest{})
		scheduled := l.put(&pb.PutRequest{NotBefore: clock.in(time.Hour), Priority: later})
		l.refusesPut(fault.QueueFull, &pb.PutRequest{NotBefore: clock.in(time.Hour)})
		clock.pass(time.Hour)
		l.fire()
		require.Nil(t, l.startFirst(1))
		require.Equal(t, []string{l.answer(asked, "approve", ""), held, scheduled}, l.drain(1))
	}, func(c *idempotency.Config) { c.MaxQueuedTurns = 1 })
}

func TestATurnThatHasTimedOutIsNotHandedBack(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		run := l.start(l.put(&pb.PutRequest{Timeout: durationpb.New(time.Hour)}), 1)
		clock.pass(time.Hour)
		l.fire()
		l.handBack(1)
		l.recover(run, 2)
		require.Equal(t, failed, l.state(run.GetTurnId()))
		require.Equal(t, "DEADLINE_EXCEEDED", l.turn(run.GetTurnId()).GetError().GetReason())
	})
}

func TestADeadlineStopsATurnAndCountsAllItsAttempts(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		id := l.put(&pb.PutRequest{Timeout: durationpb.New(time.Hour), MaxAttempts: 9})
		require.Zero(t, clock.dueAt)
		run := l.start(id, 1)
		clock.pass(20 * time.Minute)
		l.recover(run, 2)
		require.Zero(t, clock.dueAt)

		clock.pass(month)
		run = l.start(id, 2)
		clock.pass(5 * time.Minute)
		l.handBack(2)
		l.recover(run, 3)
		run = l.start(id, 3)
		clock.isDueIn(t, 40*time.Minute)

		clock.pass(40 * time.Minute)
		fired := l.fire()
		require.True(t, fired.GetHead().GetRunning().GetInterrupted())
		require.False(t, fired.GetOverdue())
		clock.isDueIn(t, grace)
		clock.pass(grace)
		require.True(t, l.fire().GetOverdue())

		l.recover(run, 4)
		require.Equal(t, failed, l.state(id))
		require.Equal(t, "DEADLINE_EXCEEDED", l.turn(id).GetError().GetReason())
		require.Zero(t, clock.dueAt)
	})
}

func TestTheSoonerOfATimeoutAndABudgetGivesTheReason(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		for budget, reason := range map[time.Duration]string{time.Minute: string(sessionmodel.CompletionWallClockExceeded), month: "DEADLINE_EXCEEDED"} {
			id := l.put(&pb.PutRequest{Timeout: durationpb.New(time.Hour)})
			run := l.startWith(id, 1, &pb.Handler{MaxWallClock: durationpb.New(budget)})
			clock.isDueIn(t, min(budget, time.Hour))
			clock.pass(time.Hour)
			l.fire()
			l.recover(run, 2)
			require.Equal(t, reason, l.turn(id).GetError().GetReason())
		}
	})
}

func TestAnInterruptAfterADeadlineKeepsTheGraceAndDecidesTheState(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		run := l.start(l.put(&pb.PutRequest{Timeout: durationpb.New(time.Minute)}), 1)
		clock.pass(time.Minute)
		l.fire()
		clock.pass(time.Second)
		l.interrupt("")
		clock.isDueIn(t, grace-time.Second)
		l.recover(run, 2)
		require.Equal(t, interrupted, l.state(run.GetTurnId()))
	})
}

func TestATurnThatSuspendsJustAfterItsDeadlineStillWaits(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		id := l.put(&pb.PutRequest{Timeout: durationpb.New(time.Minute), StartFence: 1})
		clock.pass(time.Minute)
		l.fire()
		l.suspend(id, question("approve"))
		l.start(l.answer(id, "approve", ""), 1)
		clock.isDueIn(t, time.Minute)
	})
}

func TestADeletedSessionHasNoTimer(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		l.put(&pb.PutRequest{NotBefore: clock.in(time.Hour)})
		l.ask(timer("sleep", time.Minute))
		l.close(0)
		require.Zero(t, clock.dueAt)
		clock.pass(month)
		require.Zero(t, l.fire().GetHead().GetQueued())
		l.reopen(0)
		require.Zero(t, clock.dueAt)
		l.in(1).start(l.put(&pb.PutRequest{Generation: 1}), 2)
	})
}

func TestTakeDueFindsEachKindOfTimerByTheDatabasesClock(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.of("not due").ask(timer("sleep", month))
		l.of("wait").ask(timer("sleep", time.Millisecond))
		l.of("deadline").put(&pb.PutRequest{StartFence: 1, Timeout: durationpb.New(time.Millisecond)})
		l.of("grace").interrupt(l.of("grace").put(&pb.PutRequest{StartFence: 1}))

		var taken []string
		require.Eventually(t, func() bool {
			taken = append(taken, l.takeDue()...)
			return len(taken) >= 3
		}, time.Minute, time.Millisecond)
		require.ElementsMatch(t, []string{"wait", "deadline", "grace"}, taken)
		require.EqualValues(t, 1, l.of("wait").fire().GetHead().GetQueued())
		require.True(t, l.of("grace").fire().GetOverdue())
		require.Empty(t, l.takeDue())
		require.True(t, l.of("deadline").fire().GetHead().GetRunning().GetTimedOut())
	}, func(c *idempotency.Config) { c.InterruptGrace = time.Millisecond })
}
