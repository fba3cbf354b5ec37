package idempotency_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func TestARunNamesItsClaimAndItsStart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.put(&pb.PutRequest{Input: "hello"})
		res, err := l.tryStart(3)
		require.NoError(t, err)
		run, turn := l.head().GetRunning(), res.GetView().GetEntry().GetTurn()
		require.Equal(t, "hello", turn.GetInput())
		require.Equal(t, l.key, turn.GetSessionId())
		require.EqualValues(t, 3, run.GetFence())
		require.Equal(t, "holder 3", run.GetHolderId())
		require.Equal(t, turn.GetStartedAt().AsTime(), run.GetStartedAt().AsTime())
		require.Nil(t, l.startFirst(3), "a repeat starts nothing")
	})
}

func TestAPutThatStartsItsTurnMayBeRepeated(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for range 2 {
			view := l.viewOf(l.tryPut(&pb.PutRequest{IdempotencyKey: "k", StartFence: 1, HolderId: "holder"}))
			require.Equal(t, running, view.GetEntry().GetTurn().GetState())
			require.EqualValues(t, 1, view.GetEntry().GetTurn().GetAttempt())
			require.Equal(t, "holder", view.GetHead().GetRunning().GetHolderId())
			require.Zero(t, view.GetHead().GetQueued())
		}
	})
}

func TestAClaimOfADeletedGenerationIsNotToldOfAnImport(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.importer("i", 1, 5).begin(1, queuedTurn(1, "k"))
		require.Nil(t, l.startFirst(1))
	})
}

func TestEndFinishesATurnWhoseStartWasLost(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		ids := l.putWith(normal, normal, normal, normal)
		commit := func(turnID string) *pb.Entry {
			return l.viewOf(l.rpc.End(t.Context(), &pb.EndRequest{SessionKey: l.key, TurnId: turnID, State: succeeded, Answer: "done", Fence: 4})).GetEntry()
		}
		taken := l.snapshot("")
		before := l.export(taken)
		for range 2 {
			entry := commit(ids[0])
			require.Equal(t, succeeded, entry.GetTurn().GetState())
			require.Equal(t, "done", entry.GetTurn().GetAnswer())
			require.EqualValues(t, 1, entry.GetTurn().GetAttempt())
			require.EqualValues(t, 4, entry.GetFence())
			require.True(t, entry.GetCommitted())
		}
		require.Equal(t, ids[0], l.head().GetCommittedTurnId())
		require.Len(t, l.head().GetUnsettled(), 1)
		requireSameTurns(t, before, l.export(taken))

		run := l.start(ids[1], 5)
		require.Less(t, commit(ids[2]).GetRunNumber(), run.GetNumber())
		require.Equal(t, running, l.state(ids[1]))
		l.end(ids[1], succeeded, "")
		require.Equal(t, ids[3:], l.drain(5))
	})
}

func TestAYieldNamesTheNewestClaimUntilANewerOneStartsATurn(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		l.askYield(2, "first")
		l.askYield(1, "older")
		require.Equal(t, "first", l.head().GetYieldHolderId())
		l.askYield(2, "after a restore")
		l.put(&pb.PutRequest{})
		require.Len(t, l.drain(2), 1)
		require.Equal(t, "after a restore", l.head().GetYieldHolderId())

		l.start(l.put(&pb.PutRequest{}), 3)
		require.Empty(t, l.head().GetYieldHolderId())
	})
}

func TestAFinalStateNeverChanges(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{MaxAttempts: 5})
		run := l.start(id, 1)
		l.interrupt(id)
		l.end(id, succeeded, "done")
		l.end(id, failed, "again")
		l.interrupt(id)
		l.recover(run, 2)
		require.Nil(t, l.startFirst(2))

		entry := l.find(id).GetEntry()
		require.Equal(t, succeeded, entry.GetTurn().GetState())
		require.Equal(t, "done", entry.GetTurn().GetAnswer())
		require.True(t, entry.GetCommitted())
		require.Len(t, l.head().GetUnsettled(), 1)
	})
}

func TestRecoveryCountsAttemptsButNotHandBacks(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{MaxAttempts: 2})
		first := l.start(id, 1)
		l.recover(first, 1)
		require.Equal(t, running, l.state(id), "a run's own fence cannot recover it")
		l.recover(first, 2)
		require.Equal(t, queued, l.state(id))

		second := l.start(id, 2)
		l.recover(first, 9)
		require.Equal(t, running, l.state(id), "a late recovery spares the next attempt")
		l.handBack(2)
		l.recover(second, 3)

		third := l.start(id, 3)
		require.EqualValues(t, 3, third.GetAttempt())
		require.Greater(t, third.GetNumber(), second.GetNumber())
		l.handBack(2)
		l.recover(third, 4)
		require.Equal(t, holderLost, l.state(id))
		require.Zero(t, l.head().GetQueued())
	})
}

func TestAStartThatArrivesAfterItsHandBackSpendsNoAttempt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{IdempotencyKey: "k"})
		l.handBack(2)
		for _, fence := range []int64{1, 2} {
			require.Nil(t, l.startFirst(fence))
			_, err := l.tryPut(&pb.PutRequest{IdempotencyKey: "k", StartFence: fence})
			servicetest.RequireReason(t, fault.LeaseLost, err)
		}
		require.EqualValues(t, 1, l.start(id, 3).GetAttempt())
	})
}

func TestAStoredInterruptBeatsAHandBack(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id, waiting := l.put(&pb.PutRequest{MaxAttempts: 3}), l.put(&pb.PutRequest{})
		run := l.start(id, 1)
		l.interrupt(waiting)
		require.Equal(t, interrupted, l.state(waiting))
		require.False(t, l.head().GetRunning().GetInterrupted())

		l.interrupt(id)
		l.handBack(1)
		l.recover(run, 2)
		require.Equal(t, interrupted, l.state(id))
	})
}
