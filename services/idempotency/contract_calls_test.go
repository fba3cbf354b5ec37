package idempotency_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

var parent = &sessionv1.Parent{SessionId: "parent", TurnId: "turn", Wait: "help"}

func (l ledger) answerAsSubAgent(turnID string, given *sessionv1.Wait) error {
	_, err := l.rpc.Answer(l.t.Context(), &pb.AnswerRequest{SessionKey: l.key, TurnId: turnID, Wait: given, FromCall: true})
	return err
}

func (l ledger) cancelCall() {
	_, err := l.rpc.CancelCall(l.t.Context(), &pb.CancelCallRequest{SessionKey: l.key, Parent: parent})
	require.NoError(l.t, err)
}

func TestTheOutboxKeepsASessionSweptUntilEachItemIsSent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(subAgent("a"), question("approve"), subAgent("b"))
		items := l.outboxIs(startCall, startCall)
		require.Equal(t, []string{"a", "b"}, each(items, (*pb.OutboxItem).GetWait))
		require.Equal(t, asked, items[0].GetTurnId())
		_, brief := l.list(&pb.ListRequest{Brief: true})
		require.Equal(t, []string{"a", "b"}, brief.GetEntries()[0].GetCalls())
		require.True(t, l.head().GetHasCalls())

		l.markSent(items[1])
		require.Equal(t, "a", l.outboxIs(startCall)[0].GetWait())
		require.True(t, l.isSwept())
		l.markSent(items...)
		require.False(t, l.isSwept())

		require.NoError(t, l.answerAsSubAgent(asked, &sessionv1.Wait{Name: "a"}))
		l.interrupt("")
		l.markSent(items...)
		left := l.outboxIs(cancelCall)
		require.Equal(t, "b", left[0].GetWait())
		require.False(t, l.closesIfIdle())
		l.markSent(left...)
		require.True(t, l.closesIfIdle())
	})
}

func TestOnlyItsSubAgentAnswersACallAndIsNeverRefusedForSize(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(subAgent("long"), subAgent("failed"), question("approve"))
		l.refusesAnswer(fault.InvalidField, asked, &sessionv1.Wait{Name: "long"})
		servicetest.RequireReason(t, fault.InvalidField, l.answerAsSubAgent(asked, &sessionv1.Wait{Name: "approve"}))

		long := strings.Repeat("세", limits.AnswerBytes/3)
		require.NoError(t, l.answerAsSubAgent(asked, &sessionv1.Wait{Name: "long", Answer: long}))
		require.NoError(t, l.answerAsSubAgent(asked, &sessionv1.Wait{Name: "failed", Error: &sessionv1.TurnError{Reason: "WHY", Message: long}}))
		waits := l.turn(asked).GetWaits()
		require.Empty(t, waits[0].GetAnswer())
		require.Equal(t, fault.TooLarge.Name, waits[0].GetError().GetReason())
		require.Equal(t, "WHY", waits[1].GetError().GetReason())
		require.InDelta(t, limits.AnswerBytes/3, len(waits[1].GetError().GetMessage()), 2)
	})
}

func TestACallThatTimesOutIsCancelled(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		wait := subAgent("help")
		wait.Timeout = durationpb.New(time.Minute)
		asked := l.ask(wait)
		clock.pass(time.Minute)
		l.fire()
		l.outboxIs(startCall, cancelCall)
		servicetest.RequireReason(t, fault.AlreadyAnswered, l.answerAsSubAgent(asked, &sessionv1.Wait{Name: "help"}))
		require.Len(t, l.drain(1), 1)
	})
}

func TestTheEndOfASubAgentsFirstChainAnswersItsParentOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.put(&pb.PutRequest{Parent: parent})
		require.Empty(t, l.put(&pb.PutRequest{Parent: parent}))
		l.run(&pb.PutRequest{Priority: urgent}, succeeded)
		l.recover(l.startWith(first, 1, durable), 2)
		l.start(first, 2)
		l.suspend(first, question("approve"))
		last := l.answer(first, "approve", "")
		l.start(last, 2)
		l.outboxIs()

		l.end(last, failed, "")
		l.run(&pb.PutRequest{Retries: last}, succeeded)
		require.Equal(t, last, l.outboxIs(answerParent)[0].GetTurnId())
	})
}

func TestEveryOtherEndOfASubAgentAnswersItsParent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for name, end := range map[string]func(l ledger, id string){
			"interrupted in the queue": func(l ledger, id string) { l.interrupt(id) },
			"lost":                     func(l ledger, id string) { l.recover(l.start(id, 1), 2) },
			"waits cancelled": func(l ledger, id string) {
				l.suspend(l.start(id, 1).GetTurnId(), question("approve"))
				l.interrupt("")
			},
			"suspended and passed": func(l ledger, id string) {
				l.suspend(l.start(id, 1).GetTurnId())
				l.outboxIs()
				l.put(&pb.PutRequest{StartFence: 1})
			},
		} {
			l := l.of(name)
			id := l.put(&pb.PutRequest{Parent: parent})
			end(l, id)
			require.Equal(t, id, l.outboxIs(answerParent)[0].GetTurnId(), name)
		}
	})
}

func TestCancellingACallStopsItsChainWhereverThatIs(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.cancelCall()
		require.Empty(t, l.put(&pb.PutRequest{Parent: parent}), "the gateway that puts the turn had stalled")

		l = l.of("queued")
		id, other := l.put(&pb.PutRequest{Parent: parent}), l.put(&pb.PutRequest{})
		l.cancelCall()
		require.Equal(t, interrupted, l.state(id))
		require.Equal(t, []string{other}, l.drain(1))
		l.outboxIs()

		l = l.of("running")
		l.put(&pb.PutRequest{Parent: parent, StartFence: 1})
		l.cancelCall()
		require.True(t, l.head().GetRunning().GetInterrupted())

		l = l.of("waiting for its own sub-agent")
		id = l.put(&pb.PutRequest{Parent: parent, StartFence: 1})
		l.suspend(id, question("approve"))
		l.suspend(l.start(l.answer(id, "approve", ""), 1).GetTurnId(), subAgent("deeper"))
		l.cancelCall()
		l.cancelCall()
		l.outboxIs(startCall, cancelCall)

		l = l.of("overtaken")
		id = l.run(&pb.PutRequest{Parent: parent}, suspended)
		resuming := l.put(&pb.PutRequest{Resumes: id, SuspendedTurnId: id})
		l.start(l.put(&pb.PutRequest{Priority: urgent}), 1)
		l.cancelCall()
		require.Equal(t, interrupted, l.state(resuming))
		require.False(t, l.head().GetRunning().GetInterrupted())
	})
}
