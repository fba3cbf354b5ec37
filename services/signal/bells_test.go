package signal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/libs/sessionmodel"
	"aimon.example/sessiond.git/services/signal/internal/bells"
)

// onEachBackendAlone is onEachBackend with no other test's bells, which schemas of one database share.
func onEachBackendAlone(t *testing.T, test func(*testing.T, replica)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		if servicetest.Open(t, url).Postgres != nil {
			url = testdb.PostgresDatabase(t)
		}
		test(t, start(t, url))
	})
}

func TestEveryWatcherGetsEachBellOnce(t *testing.T) {
	onEachBackendAlone(t, func(t *testing.T, r replica) {
		watchers := []watcher{r.watch(), r.watch()}
		r.publish("A", 1, "publishing rings nothing")
		r.ring(append([]string{"a"}, servicetest.OddIDs...)...)
		for _, w := range watchers {
			require.Equal(t, servicetest.OddIDs, w.keysThrough(servicetest.OddIDs[len(servicetest.OddIDs)-1]))
		}
		r.ring("a")
		require.Equal(t, []string{"a"}, watchers[0].keysThrough("a"), "a bell that was taken can ring again")
	})
}

func TestBellsForDifferentWorkersOrClaimsAreAllKept(t *testing.T) {
	t.Parallel()
	hub := bells.NewHub()
	queue, _ := hub.Watch()
	distinct := []*signalv1.Bell{{Key: "s"}, {Key: "s", WorkerKey: "w"}, {Key: "s", WorkerKey: "w", ClaimId: 1}}
	hub.Ring(slices.Concat(distinct, distinct))
	require.Equal(t, fmt.Sprint(distinct), fmt.Sprint(queue.Take().GetBells()))
}

func TestAFullQueueOfTheLargestBellsIsUnder4MiB(t *testing.T) {
	t.Parallel()
	id := strings.Repeat("x", sessionmodel.MaxIDBytes)
	bell := &signalv1.Bell{Kind: signalv1.BellKind_BELL_KIND_EVENT, Key: keys.Scope(id, id), Origin: 1, WorkerKey: keys.Scope(id, id), ClaimId: -1}
	require.Less(t, proto.Size(&signalv1.WatchResponse{Missed: true, Bells: slices.Repeat([]*signalv1.Bell{bell}, bells.QueueLimit)}), 4<<20)
}

func TestABellAloneWakesWatchersOnAnotherReplica(t *testing.T) {
	onEachBackendAlone(t, func(t *testing.T, r replica) {
		other := start(t, r.url)
		w := other.watch()
		for range 3 {
			r.ring(r.key)
			batch := w.next()
			require.True(t, batch.GetMissed() || batch.GetBells()[0].GetKey() == r.key)
		}
	})
}

func TestASlowWatcherBlocksNobodyAndIsToldWhatItMissed(t *testing.T) {
	onEachBackendAlone(t, func(t *testing.T, r replica) {
		slow, quick := r.watch(), r.watch()
		const rounds, perRound = 15, 1000
		for round := range rounds {
			rung := make([]string, perRound)
			for i := range rung {
				rung[i] = fmt.Sprint(round, "-", i)
			}
			r.ring(rung...)
			require.Equal(t, rung, quick.keysThrough(rung[perRound-1]))
		}
		heard := 0
		for missed := false; !missed; {
			batch := slow.next()
			heard += len(batch.GetBells())
			// A listener that connects also reports a miss, but not with a full queue.
			missed = batch.GetMissed() && len(batch.GetBells()) == bells.QueueLimit
		}
		require.Less(t, heard, rounds*perRound)
	})
}

func TestDrainingEndsWatches(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		w := r.watch()
		r.host.Loops.Drain()
		var err error
		for err == nil {
			_, err = w.stream.Receive()
		}
		servicetest.RequireReason(t, fault.Draining, err)
		_, err = r.rpc.Ring(t.Context(), &signalv1.RingRequest{Bells: []*signalv1.Bell{eventBell("s")}})
		require.NoError(t, err, "calls that are finishing still ring")
	})
}
