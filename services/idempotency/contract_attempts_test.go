package idempotency_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/holderid"
)

func (l ledger) startAs(holder string, fence int64) *pb.Run {
	return l.viewOf(l.rpc.Start(l.t.Context(), &pb.StartRequest{SessionKey: l.key, Fence: fence, HolderId: holderid.New(holder, "secret")})).GetHead().GetRunning()
}

func TestATurnListsTheAttemptsAfterWhichItWasQueuedAgain(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, clock *steered) {
		id, began := l.put(&pb.PutRequest{MaxAttempts: 3}), clock.now
		for i, leave := range []func(fence int64){
			func(int64) {},
			l.handBack,
			func(fence int64) {
				_, err := l.rpc.HandBack(t.Context(), &pb.HandBackRequest{SessionKey: l.key, Fence: fence, BegunTurnId: id})
				require.NoError(t, err)
			},
			func(int64) {},
		} {
			run := l.startAs(fmt.Sprint("w#", i), int64(i+1))
			clock.pass(time.Second)
			leave(run.GetFence())
			l.recover(run, run.GetFence()+1)
			l.recover(run, run.GetFence()+1)
		}
		require.Equal(t, holderLost, l.state(id))
		require.Equal(t, []string{"1 w#0 HOLDER_LOST 0s 1s", "2 w#1 HANDED_BACK 1s 2s", "3 w#2 SHUTDOWN 2s 3s"},
			each(l.turn(id).GetEarlierAttempts(), func(a *sessionv1.Attempt) string {
				return fmt.Sprint(a.GetNumber(), " ", a.GetHolder(), " ", a.GetReason(), " ", a.GetStartedAt().AsTime().Sub(began), " ", a.GetEndedAt().AsTime().Sub(began))
			}))
		require.Empty(t, l.turn(l.put(&pb.PutRequest{Retries: id})).GetEarlierAttempts())
	})
}

func TestATurnKeepsItsLastTenAttemptsAndAnExportThoseOfItsSnapshot(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		numbers := func(turn *sessionv1.Turn) []int32 {
			return each(turn.GetEarlierAttempts(), (*sessionv1.Attempt).GetNumber)
		}
		id := l.put(&pb.PutRequest{MaxAttempts: 20})
		l.recover(l.start(id, 1), 2)
		whileQueued := l.snapshot("")
		run := l.start(id, 2)
		whileRunning := l.snapshot("")
		l.recover(run, 3)
		require.Equal(t, []int32{1}, numbers(l.export(whileQueued)[0].GetTurn()))
		l.recover(l.start(id, 3), 4)
		require.Equal(t, []int32{1, 2}, numbers(l.export(whileRunning)[0].GetTurn()))

		for fence := int64(4); fence <= 12; fence++ {
			l.recover(l.start(id, fence), fence+1)
		}
		require.Equal(t, []int32{3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, numbers(l.turn(id)))
	})
}
