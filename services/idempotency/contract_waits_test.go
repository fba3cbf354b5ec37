package idempotency_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

func TestTheLastAnswerQueuesTheTurnThatResumes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.put(&pb.PutRequest{
			Input: "refund", Priority: later, MaxAttempts: 7, Timeout: durationpb.New(time.Hour), Traceparent: "trace",
			Labels: map[string]string{"a": "b"}, KnowsLabels: true, StartFence: 1,
		})
		for range 2 {
			l.suspend(asked, question("one"), question("two"))
			l.waitsAre(asked, open, open)
		}
		for range 2 {
			require.Empty(t, l.answer(asked, "two", servicetest.OddText))
			l.waitsAre(asked, open, answered)
		}
		next := l.answer(asked, "one", "yes")
		require.Equal(t, next, l.answer(asked, "two", servicetest.OddText), "a repeat gets the same turn")
		require.Equal(t, []string{asked, next}, l.all())

		before, after := l.turn(asked), l.turn(next)
		require.Equal(t, suspended, before.GetState())
		require.Equal(t, next, before.GetContinuedBy())
		require.Equal(t, []string{"yes", servicetest.OddText}, each(before.GetWaits(), (*sessionv1.Wait).GetAnswer))
		want := &sessionv1.Turn{
			TurnId: next, SessionId: l.key, State: queued, CreatedAt: before.GetWaits()[0].GetEndedAt(), Resumes: asked, ChainId: asked,
			Priority: later, MaxAttempts: 7, Timeout: durationpb.New(time.Hour), Traceparent: "trace", Labels: map[string]string{"a": "b"},
		}
		require.True(t, proto.Equal(want, after), "got %v", after)
		require.Equal(t, asked, l.start(next, 1).GetFirstTurnId())
	})
}

func TestAWaitingChainHoldsOtherInputBackAndThenGoesFirst(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(question("approve"))
		l.refusesPut(fault.Busy, &pb.PutRequest{OnBusy: sessionv1.OnBusy_ON_BUSY_REJECT})
		l.refusesPut(fault.Busy, &pb.PutRequest{StartFence: 1})
		l.refusesPut(fault.NotResumable, &pb.PutRequest{Resumes: asked, SuspendedTurnId: asked})
		require.False(t, l.closesIfIdle())

		report := l.put(&pb.PutRequest{Priority: urgent})
		l.refusesPut(fault.QueueFull, &pb.PutRequest{})
		require.Nil(t, l.startFirst(1))
		require.Nil(t, l.head().GetRunnableSince())
		require.False(t, l.isSwept())

		next := l.answer(asked, "approve", "yes")
		require.True(t, l.isSwept())
		require.Equal(t, []string{next, report}, l.drain(1))
	}, func(c *idempotency.Config) { c.MaxQueuedTurns = 1 })
}

func TestOfRivalAnswersOneIsTakenAndOneTurnResumes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		replicas, names := []ledger{l, start(t, l.url)}, []string{"a", "b", "c"}
		asked := l.ask(each(names, question)...)
		var rivals sync.WaitGroup
		var results [3][4]error
		for w := range results {
			for i := range results[w] {
				rivals.Go(func() {
					_, results[w][i] = replicas[i%2].tryAnswer(asked, &sessionv1.Wait{Name: names[w], Answer: fmt.Sprint(i), AnsweredBy: fmt.Sprint("person ", i)})
				})
			}
		}
		rivals.Wait()
		for w, wait := range l.turn(asked).GetWaits() {
			require.Equal(t, answered, wait.GetState())
			for i, err := range results[w] {
				if wait.GetAnswer() == fmt.Sprint(i) {
					require.NoError(t, err)
					continue
				}
				servicetest.RequireReason(t, fault.AlreadyAnswered, err)
				require.ErrorContains(t, err, "by person "+wait.GetAnswer())
			}
		}
		require.Equal(t, []string{l.turn(asked).GetContinuedBy()}, l.drain(1))
	})
}

func TestAnAnswerThatRacesAnInterruptLeavesNothingToRun(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		other := start(t, l.url)
		for range 10 {
			asked := l.ask(question("approve"))
			var rival sync.WaitGroup
			rival.Go(func() {
				_, err := other.rpc.Interrupt(t.Context(), &pb.InterruptRequest{SessionKey: l.key, TurnId: asked})
				assert.NoError(t, err)
			})
			next, err := l.tryAnswer(asked, &sessionv1.Wait{Name: "approve"})
			if rival.Wait(); err == nil {
				require.Equal(t, interrupted, l.state(next))
			} else {
				servicetest.RequireReason(t, fault.WaitCancelled, err)
			}
			require.Nil(t, l.startFirst(1))
		}
	})
}

func TestALateAnswerDoesNotReachTheChainsNextWait(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.ask(question("approve"))
		second, err := l.tryAnswer(first, &sessionv1.Wait{Name: "approve", Answer: "yes", AnsweredBy: "desk", OnBehalfOf: "ann"})
		require.NoError(t, err)
		l.start(second, 1)
		l.suspend(second, question("approve"))

		require.Contains(t, l.refusesAnswer(fault.AlreadyAnswered, first, &sessionv1.Wait{Name: "approve", Answer: "no"}), "desk on behalf of ann")
		l.refusesAnswer(fault.AlreadyAnswered, first, &sessionv1.Wait{Name: "approve", Answer: "yes", AnsweredBy: "desk", OnBehalfOf: "bob"})
		l.waitsAre(second, open)
		third := l.answer(second, "approve", "no")
		require.Equal(t, first, l.turn(third).GetChainId())
		require.Equal(t, first, l.start(third, 1).GetFirstTurnId())
	})
}

func TestARefusedAnswerLeavesItsWaitOpen(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(question("plain"), &sessionv1.Wait{Name: "granted", Grant: "refunds"})
		l.refusesAnswer(fault.TurnNotFound, asked+"x", &sessionv1.Wait{Name: "plain"})
		l.refusesAnswer(fault.WaitNotFound, asked, &sessionv1.Wait{Name: "other"})
		l.refusesAnswer(fault.TooLarge, asked, &sessionv1.Wait{Name: "plain", Answer: strings.Repeat("x", limits.AnswerBytes/2+1)})
		l.refusesAnswer(fault.InvalidField, asked, &sessionv1.Wait{Name: "plain", Remember: sessionv1.Scope_SCOPE_SESSION})
		l.refusesAnswer(fault.TooLarge, asked, &sessionv1.Wait{Name: "granted", Answer: strings.Repeat("x", limits.GrantBytes+1), Remember: sessionv1.Scope_SCOPE_AGENT})
		l.close(0)
		l.refusesAnswer(fault.Deleting, asked, &sessionv1.Wait{Name: "plain"})
		l.waitsAre(asked, open, open)
	})
}

func TestEachWayToStopAChainCancelsItsOpenWaits(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for _, name := range []string{"no turn", "first turn", "waiting turn", "new input"} {
			l := l.of(name)
			first := l.ask(question("a"))
			waiting := l.start(l.answer(first, "a", ""), 1).GetTurnId()
			l.suspend(waiting, question("b"), question("c"))
			l.answer(waiting, "b", "")
			held := l.put(&pb.PutRequest{})

			var added []string
			if named, ok := map[string]string{"no turn": "", "first turn": first, "waiting turn": waiting}[name]; ok {
				l.interrupt(named)
			} else {
				added = []string{l.put(&pb.PutRequest{OnBusy: sessionv1.OnBusy_ON_BUSY_INTERRUPT})}
			}
			l.waitsAre(waiting, answered, cancelled)
			l.refusesAnswer(fault.WaitCancelled, waiting, &sessionv1.Wait{Name: "c"})
			require.Equal(t, []string{waiting}, l.unfinished(), name)
			require.Equal(t, append([]string{held}, added...), l.drain(1), name)
		}
	})
}

func TestAStoredInterruptCancelsWaitsAsTheyOpen(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{StartFence: 1})
		l.interrupt(id)
		l.suspend(id, question("approve"), subAgent("help"))
		l.waitsAre(id, cancelled, cancelled)
		l.outboxIs()
		l.refusesPut(fault.NotResumable, &pb.PutRequest{Resumes: id, SuspendedTurnId: id})
		l.put(&pb.PutRequest{OnBusy: sessionv1.OnBusy_ON_BUSY_REJECT})
	})
}

func TestARememberedAnswerGoesToTheOutboxAndAGrantedOneResumesAtOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(&sessionv1.Wait{Name: "approve", Grant: "refunds"})
		for range 2 {
			_, err := l.tryAnswer(asked, &sessionv1.Wait{Name: "approve", Answer: "yes", Remember: sessionv1.Scope_SCOPE_SESSION})
			require.NoError(t, err)
		}
		require.Equal(t, "approve", l.outboxIs(remember)[0].GetWait())

		second := l.startFirst(1).GetTurnId()
		l.suspend(second, &sessionv1.Wait{Name: "again", Grant: "refunds", State: answered, Answer: "yes", GrantedIn: sessionv1.Scope_SCOPE_SESSION})
		l.refusesAnswer(fault.AlreadyAnswered, second, &sessionv1.Wait{Name: "again", Answer: "yes"})
		l.outboxIs(remember)
		require.Equal(t, []string{l.turn(second).GetContinuedBy()}, l.drain(1))
	})
}
