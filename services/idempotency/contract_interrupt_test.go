package idempotency_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
)

// stopAll returns the latest turn of the chain that it stopped, and the queued turns that it ended.
func (l ledger) stopAll(turnID, requestID string) (stopped string, ended []string) {
	l.t.Helper()
	res, err := l.rpc.Interrupt(l.t.Context(), &pb.InterruptRequest{SessionKey: l.key, TurnId: turnID, Queued: true, RequestId: requestID})
	require.NoError(l.t, err)
	all := l.all()
	return res.GetView().GetEntry().GetTurn().GetTurnId(), each(res.GetEndedSeqs(), func(seq int64) string { return all[seq-1] })
}

func TestInterruptWithQueuedEndsAllButTheScheduledTurns(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.put(&pb.PutRequest{StartFence: 1})
		scheduled := l.put(&pb.PutRequest{NotBefore: timestamppb.New(time.Now().Add(time.Hour))})
		behind := []string{l.put(&pb.PutRequest{Input: "0", Priority: later}), l.put(&pb.PutRequest{Input: "1"}), l.steer("2")}
		_, ended := l.stopAll("unknown", "")
		require.Empty(t, ended)

		stopped, ended := l.stopAll("", "request")
		require.Equal(t, first, stopped)
		require.Equal(t, behind, ended)
		require.True(t, l.head().GetRunning().GetInterrupted())
		for i, id := range behind {
			require.Equal(t, interrupted, l.state(id))
			require.Equal(t, fmt.Sprint(i), l.turn(id).GetInput())
		}
		require.Equal(t, queued, l.state(scheduled))
		l.end(first, interrupted, "")
		require.Nil(t, l.startFirst(1))

		l.put(&pb.PutRequest{StartFence: 1})
		spared := l.put(&pb.PutRequest{})
		stopped, ended = l.stopAll("", "request")
		require.Equal(t, first, stopped)
		require.Equal(t, behind, ended)
		require.False(t, l.head().GetRunning().GetInterrupted())
		require.Equal(t, queued, l.state(spared))
	})
}

func TestInterruptWithQueuedEndsAChainAndWhatItHoldsBack(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		asked := l.ask(question("approve"))
		held := l.put(&pb.PutRequest{})
		stopped, ended := l.stopAll("", "")
		require.Equal(t, asked, stopped)
		require.Equal(t, []string{held}, ended)
		l.waitsAre(asked, cancelled)
		require.False(t, l.isSwept())
	})
}

func TestInterruptWithQueuedKeepsWhatAnEarlierAttemptEmitted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{MaxAttempts: 2})
		l.viewOf(l.rpc.Recover(t.Context(), &pb.RecoverRequest{
			SessionKey: l.key, TurnId: id, RunNumber: l.start(id, 1).GetNumber(), Fence: 2, Attempt: &pb.Attempt{Events: []string{"Monday: "}},
		}))
		_, ended := l.stopAll("", "")
		require.Equal(t, []string{id}, ended)
		require.Equal(t, []string{"Monday: "}, l.turn(id).GetPartial())
	})
}

func TestInterruptWithQueuedStopsATurnThatStartsWhileItReads(t *testing.T) {
	onEachSteeredBackend(t, func(t *testing.T, l ledger, s *steered) {
		// After this, another call that finds nothing to stop has nothing to save.
		l.run(&pb.PutRequest{}, succeeded)
		l.stopAll("", "")

		id, other := l.put(&pb.PutRequest{}), start(t, l.url)
		s.beforeList = func() {
			_, err := other.tryStart(1)
			assert.NoError(t, err)
		}
		stopped, _ := l.stopAll("", "")
		require.Equal(t, id, stopped)
		require.True(t, l.head().GetRunning().GetInterrupted())
	})
}
