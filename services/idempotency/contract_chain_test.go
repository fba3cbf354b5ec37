package idempotency_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

var durable = &pb.Handler{Durable: true}

func TestARetryRunsTheSameInputOnceAndAheadOfTheQueue(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.run(&pb.PutRequest{Input: "refund", Priority: later, MaxAttempts: 4}, failed)
		held := l.put(&pb.PutRequest{Priority: urgent})
		l.refusesPut(fault.InvalidField, &pb.PutRequest{Retries: first, Input: "other"})

		second := l.put(&pb.PutRequest{Retries: first, IdempotencyKey: "k"})
		require.Equal(t, second, l.put(&pb.PutRequest{Retries: first, IdempotencyKey: "k"}))
		l.refusesPut(fault.KeyReused, &pb.PutRequest{Input: "refund", IdempotencyKey: "k"})
		l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: first})
		require.Equal(t, second, l.turn(first).GetContinuedBy())
		l.recover(l.start(second, 1), 2)
		l.start(second, 2)
		l.end(second, interrupted, "")

		third := l.put(&pb.PutRequest{Retries: second})
		entry := l.find(third).GetEntry()
		require.Equal(t, "refund", entry.GetTurn().GetInput())
		require.Equal(t, second, entry.GetTurn().GetRetries())
		require.Equal(t, first, entry.GetTurn().GetChainId())
		require.EqualValues(t, 4, entry.GetTurn().GetMaxAttempts())
		require.EqualValues(t, 2, entry.GetRetry())
		require.Equal(t, []string{third, held}, l.drain(2))
	}, func(c *idempotency.Config) { c.MaxQueuedTurns = 1 })
}

func TestOnlyTheLastTurnThatStartedAndFailedIsRetried(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.refusesPut(fault.TurnNotFound, &pb.PutRequest{Retries: "unknown"})
		for _, state := range []sessionv1.TurnState{succeeded, suspended} {
			l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: l.run(&pb.PutRequest{}, state)})
		}
		earlier, lost := l.run(&pb.PutRequest{}, failed), l.put(&pb.PutRequest{})
		run := l.start(lost, 1)
		l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: lost})
		l.recover(run, 2)
		neverStarted := l.put(&pb.PutRequest{})
		l.interrupt(neverStarted)

		l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: earlier})
		l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: neverStarted})
		l.start(l.put(&pb.PutRequest{Retries: lost}), 2)
	})
}

func TestOfRivalRetriesOneIsAccepted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		replicas, id := []ledger{l, start(t, l.url)}, l.run(&pb.PutRequest{}, failed)
		var rivals sync.WaitGroup
		reasons := make([]string, 6)
		for i := range reasons {
			rivals.Go(func() {
				_, err := replicas[i%2].tryPut(&pb.PutRequest{Retries: id})
				reasons[i] = fault.ReasonOf(err)
			})
		}
		rivals.Wait()
		require.ElementsMatch(t, append(slices.Repeat([]string{fault.NotRetryable.Name}, 5), ""), reasons)
		require.Len(t, l.drain(1), 1)
	})
}

func TestARetryOfAResumingTurnKeepsItsAnswers(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(question("approve"))
		resuming := l.answer(asked, "approve", "yes")
		l.interrupt(asked)
		require.Equal(t, interrupted, l.state(resuming))

		again := l.put(&pb.PutRequest{Retries: resuming})
		require.Equal(t, asked, l.turn(again).GetResumes())
		require.Equal(t, asked, l.start(again, 1).GetFirstTurnId())
		l.interrupt(asked)
		require.True(t, l.head().GetRunning().GetInterrupted())
	})
}

func TestOnlyADurableTurnGetsMoreAttemptsAndKeepsItsPlace(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{Priority: later})
		var held []string
		for fence := range int64(limits.DurableAttempts) {
			run := l.startWith(id, fence+1, durable)
			held = append(held, l.put(&pb.PutRequest{Priority: urgent}))
			l.recover(run, fence+2)
		}
		require.Equal(t, holderLost, l.state(id))

		l.recover(l.start(held[0], 5), 6)
		require.Equal(t, holderLost, l.state(held[0]))
		require.Equal(t, held[1:], l.drain(6))

		once := l.put(&pb.PutRequest{MaxAttempts: 1})
		l.recover(l.startWith(once, 6, durable), 7)
		require.Equal(t, holderLost, l.state(once))
	})
}

func TestATurnSumsItsAttemptsAndKeepsWhatTheLastEmitted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		attempt := func(events ...string) *pb.Attempt {
			return &pb.Attempt{Usage: &sessionv1.TurnUsage{TotalTokens: 10}, UnendedSteps: 1, Events: events}
		}
		id := l.put(&pb.PutRequest{MaxAttempts: 2})
		run := l.start(id, 1)
		for range 2 {
			l.viewOf(l.rpc.Recover(t.Context(), &pb.RecoverRequest{SessionKey: l.key, TurnId: id, RunNumber: run.GetNumber(), Fence: 2, Attempt: attempt("void")}))
		}
		l.start(id, 2)
		require.Empty(t, l.turn(id).GetPartial())
		for range 2 {
			l.commit(&pb.EndRequest{TurnId: id, State: interrupted, Attempt: attempt("Monday: ", servicetest.OddText)})
		}
		turn := l.turn(id)
		require.EqualValues(t, 20, turn.GetUsage().GetTotalTokens())
		require.EqualValues(t, 2, turn.GetStepsInDoubt())
		require.Equal(t, []string{"Monday: ", servicetest.OddText}, turn.GetPartial())
	})
}

func TestTheLatestTurnsThatDidNotSucceedAreListedUntilOneDoes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		var ids []string
		for range limits.UnfinishedTurns + 1 {
			ids = append(ids, l.put(&pb.PutRequest{StartFence: 1}))
			l.end(ids[len(ids)-1], failed, "")
		}
		l.interrupt(l.put(&pb.PutRequest{}))
		require.Equal(t, ids[1:], l.unfinished())

		again := l.run(&pb.PutRequest{Retries: ids[len(ids)-1]}, failed)
		require.Equal(t, append(ids[1:len(ids)-1], again), l.unfinished())
		l.run(&pb.PutRequest{}, succeeded)
		require.Empty(t, l.unfinished())
	})
}
