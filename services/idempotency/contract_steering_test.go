package idempotency_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func (l ledger) steer(input string) string {
	return l.put(&pb.PutRequest{Input: input, OnBusy: sessionv1.OnBusy_ON_BUSY_STEER})
}

func (l ledger) tryReserve(run *pb.Run) ([]string, error) {
	res, err := l.rpc.Reserve(l.t.Context(), &pb.ReserveRequest{SessionKey: l.key, TurnId: run.GetTurnId(), Fence: run.GetFence(), HolderId: run.GetHolderId()})
	return each(res.GetTurns(), (*sessionv1.Turn).GetTurnId), err
}

func (l ledger) reserve(run *pb.Run) []string {
	l.t.Helper()
	turnIDs, err := l.tryReserve(run)
	require.NoError(l.t, err)
	return turnIDs
}

func TestASteeringTurnIsUsedOrRunsButNeverBoth(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		run := l.start(l.put(&pb.PutRequest{}), 1)
		require.Empty(t, l.reserve(run))
		used, plain := l.steer("in French"), l.put(&pb.PutRequest{})
		require.Equal(t, []string{used}, l.reserve(run))
		unused := l.steer("briefly")
		require.Equal(t, []string{used, unused}, l.reserve(run), "the first reply may have been lost")
		late := l.steer("too late")

		l.commit(&pb.EndRequest{TurnId: run.GetTurnId(), State: succeeded, Answer: "bonjour", UsedTurnIds: []string{used, used, plain, "unknown"}})
		turn := l.turn(used)
		require.Equal(t, succeeded, turn.GetState())
		require.Equal(t, run.GetTurnId(), turn.GetJoined())
		require.Equal(t, "in French", turn.GetInput())
		require.Equal(t, "bonjour", turn.GetAnswer())
		require.Equal(t, []string{run.GetTurnId(), used}, each(l.head().GetUnsettled(), (*pb.Ending).GetTurnId))
		require.Equal(t, []string{plain, unused, late}, l.drain(1))
		require.Empty(t, l.head().GetSteering())
	})
}

func TestOnlyTheRunningClaimReserves(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.startWith(l.put(&pb.PutRequest{}), 1, durable)
		steering := l.steer("")
		l.reserve(first)
		l.recover(first, 2)
		second := l.startWith(first.GetTurnId(), 2, durable)
		for _, stale := range []*pb.Run{first, {TurnId: steering, Fence: 2, HolderId: second.GetHolderId()}, {TurnId: second.GetTurnId(), Fence: 2}} {
			_, err := l.tryReserve(stale)
			servicetest.RequireReason(t, fault.TurnNotRunning, err)
		}

		// A replay uses what the first attempt took, and does not ask again.
		l.commit(&pb.EndRequest{TurnId: second.GetTurnId(), State: failed, Error: &sessionv1.TurnError{Reason: "WHY"}, UsedTurnIds: []string{steering}})
		require.Equal(t, failed, l.state(steering))
		require.Equal(t, "WHY", l.turn(steering).GetError().GetReason())
		require.ElementsMatch(t, []string{first.GetTurnId(), steering}, l.unfinished())
		l.refusesPut(fault.NotRetryable, &pb.PutRequest{Retries: steering})
	})
}

func TestInterruptingAReservedTurnWaitsForTheCommit(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		run := l.start(l.put(&pb.PutRequest{}), 1)
		used, unused := l.steer(""), l.steer("")
		l.reserve(run)
		for _, id := range []string{used, unused, unused} {
			l.interrupt(id)
			require.Equal(t, queued, l.state(id))
		}
		require.Empty(t, l.reserve(run))
		require.False(t, l.head().GetRunning().GetInterrupted())
		l.commit(&pb.EndRequest{TurnId: run.GetTurnId(), State: succeeded, UsedTurnIds: []string{used}})
		require.Equal(t, succeeded, l.state(used))
		require.Equal(t, interrupted, l.state(unused))

		run = l.start(l.put(&pb.PutRequest{}), 1)
		withdrawn, kept := l.steer(""), l.steer("")
		l.reserve(run)
		l.interrupt(withdrawn)
		l.recover(run, 2)
		require.Equal(t, interrupted, l.state(withdrawn))
		require.Equal(t, []string{kept}, l.drain(2))
	})
}

func TestAReservationOutlastsADurableAttempt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		run := l.startWith(l.put(&pb.PutRequest{}), 1, durable)
		before, between, during, unused := l.steer(""), l.steer(""), l.steer(""), l.steer("")
		l.reserve(run)
		l.interrupt(before)
		l.recover(run, 2)
		l.interrupt(between)
		l.interrupt(unused)
		l.startWith(run.GetTurnId(), 2, durable)
		l.interrupt(during)
		l.commit(&pb.EndRequest{TurnId: run.GetTurnId(), State: succeeded, UsedTurnIds: []string{before, between, during}})
		for _, id := range []string{before, between, during} {
			require.Equal(t, run.GetTurnId(), l.turn(id).GetJoined())
		}
		require.Equal(t, interrupted, l.state(unused))

		run = l.startWith(l.put(&pb.PutRequest{}), 2, durable)
		withdrawn, kept := l.steer(""), l.steer("")
		l.reserve(run)
		l.recover(run, 3)
		l.interrupt(withdrawn)
		l.interrupt(run.GetTurnId())
		require.Equal(t, interrupted, l.state(withdrawn))
		require.Equal(t, []string{kept}, l.drain(3))
	})
}

func TestARunReservesNothingPastItsLimitOrItsInterrupt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		run := l.start(l.put(&pb.PutRequest{}), 1)
		fits := l.steer(strings.Repeat("x", limits.TakenBytes-1))
		tooLarge, behind := l.steer("xx"), l.steer("")
		require.Equal(t, []string{fits}, l.reserve(run))

		l.interrupt(tooLarge)
		l.interrupt("")
		require.Equal(t, []string{fits}, l.reserve(run))
		require.Equal(t, queued, l.state(behind))
	})
}

func TestInterruptingAJoinedTurnStopsItsTakersChain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		taker := l.put(&pb.PutRequest{StartFence: 1})
		joined := l.steer("")
		l.commit(&pb.EndRequest{TurnId: taker, State: suspended, Waits: []*sessionv1.Wait{question("approve")}, UsedTurnIds: []string{joined}})
		require.Equal(t, suspended, l.state(joined))
		l.interrupt(joined)
		l.waitsAre(taker, cancelled)
	})
}
