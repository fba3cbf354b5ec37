package signal_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func TestPublishOpensNoRun(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryEmit(1, nil, "a"))
		require.Nil(t, r.cursor())
		r.open("A", 1)
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryEmit(2, nil, "b"))
		require.NoError(t, r.tryEmit(1, nil, "a"))
		r.requireKept("start A", "a")
	})
}

func TestARepeatedOpenRunOnlySetsTheKey(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publishAt("A", 1, 0, "a")
		again := r.openRequest("A", 1)
		again.RunKey = keyOf(7)
		_, err := r.rpc.OpenRun(t.Context(), again)
		require.NoError(t, err)
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryEmit(1, new(int64(1)), "old key"))
		require.NoError(t, r.tryEmit(7, new(int64(0)), "a", "b"))
		r.requireKept("start A", "a", "b")
	})
}

func TestAClosedRunStaysClosed(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publishAt("A", 1, 0, "a")
		r.closeRun("A", 1)
		r.open("A", 1)
		require.NoError(t, r.tryEmit(1, new(int64(0)), "a"), "a repeat")
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryEmit(1, new(int64(1)), "late"))

		r.closeRun("A", 2)
		r.open("A", 2)
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryEmit(2, nil, "late"))

		r.open("A", 3)
		r.closeRun("A", 2)
		r.open("A", 2)
		require.NoError(t, r.tryEmit(3, nil, "b"))
		r.requireKept("start A", "a", "start A", "start A", "b")

		r.evict()
		r.closeRun("A", 4)
		r.requireKept("evict")
	})
}

func TestACallThatIsBehindAnEndingDoesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		open := func(run, after int64) *signalv1.Behind {
			req := r.openRequest("B", run)
			req.AfterEnding = after
			res, err := r.rpc.OpenRun(t.Context(), req)
			require.NoError(t, err)
			return res.GetBehind()
		}
		end := func(ending, after int64) *signalv1.Behind {
			req := r.endRequest("B", 5, ending)
			req.AfterEnding = after
			res, err := r.rpc.PublishResult(t.Context(), req)
			require.NoError(t, err)
			return res.GetBehind()
		}
		require.NotNil(t, open(5, 4))
		require.Nil(t, r.cursor())
		r.end("first", 0, 2)
		require.EqualValues(t, 2, open(5, 4).GetLastEnding())
		require.EqualValues(t, 2, end(6, 4).GetLastEnding())
		r.requireKept("end first")

		r.end("second", 0, 4)
		require.Nil(t, open(5, 4))
		require.Nil(t, open(5, 4), "a repeat")
		require.EqualValues(t, 4, open(5, 99).GetLastEnding(), "a repeat that names a later ending")
		require.Nil(t, end(6, 4))
		require.Nil(t, end(6, 99), "a repeat")
		r.requireKept("end first", "end second", "start B", "end B")

		r.evict()
		require.Nil(t, open(100, 99))
		require.Nil(t, end(100, 99))
		r.requireKept("evict")
	})
}
