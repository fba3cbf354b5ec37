package lease_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

func TestALeaseThatNamesAWorkerLivesAsLongAsIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.openFor("w", 10*time.Minute)
		won := l.acquireFor("s", "a", "w")
		require.Equal(t, "w", won.GetWorkerKey())
		require.InDelta(t, 10*time.Minute, won.GetRemaining().AsDuration(), float64(time.Minute))
		require.Nil(t, l.acquireFor("s", "a", "w"))
		require.Nil(t, l.acquire("s", "b", long))
		require.Equal(t, "s", l.heldBy("a"))

		require.True(t, l.extend("s", "a", time.Millisecond))
		require.False(t, l.extend("s", "b", long))
		l.openFor("w", time.Millisecond)
		require.Equal(t, won.GetExpiresAt().AsTime(), l.holder("s").GetExpiresAt().AsTime(), "neither call changes the expiry")
		require.True(t, l.extendWorker("w", long))
		require.InDelta(t, long, l.holder("s").GetRemaining().AsDuration(), float64(time.Minute))

		require.True(t, l.extendWorker("w", brief))
		l.awaitExpiry("s")
		l.open("w")
		require.False(t, l.extendWorker("w", long))
		require.False(t, l.extend("s", "a", long))
		require.Empty(t, l.heldBy("a"))
		require.Equal(t, []string{"s"}, l.held("w"))
	})
}

func TestAWorkerThatWasNeverOpenedHasExpired(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		require.Zero(t, l.acquireFor("s", "a", "missing").GetRemaining().AsDuration())
		require.Nil(t, l.holder("s"))
		l.open("missing")
		require.Nil(t, l.holder("s"))
		require.False(t, l.extendWorker("missing", long))
		require.NotNil(t, l.acquire("s", "b", long))
	})
}

func TestARefusedExtensionMarksAWorkerButStoresNoNewOne(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		stored := store.New(servicetest.Open(t, l.url))
		require.False(t, l.extendWorker("unknown", long))
		expired, err := stored.TakeExpired(t.Context(), 10, long)
		require.NoError(t, err)
		require.Empty(t, expired.WorkerKeys)

		l.open("w")
		l.acquireFor("s", "a", "w")
		require.True(t, l.extendWorker("w", time.Millisecond))
		find := func() *store.TimedLease {
			lease, err := stored.Find(t.Context(), "s")
			require.NoError(t, err)
			return lease
		}
		for lease := find(); lease.ExpiresAt.After(lease.Now); {
			lease = find()
		}
		require.False(t, l.extendWorker("w", long))
		require.True(t, find().WorkerExpired)
	})
}

func TestALateTakeoverSparesTheSameHoldersNextLease(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("old", "new")
		first := l.acquireFor("s", "a", "old")
		l.runOut("old")
		require.Greater(t, l.acquireFor("s", "a", "new").GetToken(), first.GetToken())

		late, err := store.New(servicetest.Open(t, l.url)).Acquire(t.Context(), store.Grant{
			SessionKey: "s", HolderID: "b", TTL: long,
			Replaces: store.Lease{SessionKey: "s", HolderID: "a", Token: first.GetToken(), WorkerKey: "old"},
		})
		require.NoError(t, err)
		require.Nil(t, late)
		require.Empty(t, l.held("old"))
		l.forget([]string{"old"})
		require.Equal(t, "new", l.holder("s").GetWorkerKey())
		require.Equal(t, "s", l.heldBy("a"))
	})
}

func TestRivalsTakeOverEachSessionOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		replicas := []leases{l, start(t, l.url)}
		l.open("dead", "0", "1")
		winners := make([]atomic.Int32, 6)
		for session := range winners {
			l.acquireFor(fmt.Sprint(session), "old", "dead")
		}
		require.True(t, l.extendWorker("dead", time.Millisecond))
		l.awaitExpiry("0")
		var rivals sync.WaitGroup
		rivals.Go(func() { l.forget([]string{"dead"}) })
		for i := range 4 * len(winners) {
			rivals.Go(func() {
				if replicas[i%2].acquireFor(fmt.Sprint(i/4), fmt.Sprint("rival ", i), fmt.Sprint(i%2)) != nil {
					winners[i/4].Add(1)
				}
			})
		}
		rivals.Wait()
		for session := range winners {
			require.EqualValues(t, 1, winners[session].Load())
			require.NotNil(t, l.holder(fmt.Sprint(session)))
		}
		require.Len(t, append(l.held("0"), l.held("1")...), len(winners))
	})
}

// The lease is about as long as a call, so the extension is often under way when it ends.
func TestAWorkerThatWasSeenExpiredStaysSo(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		peer := start(t, l.url)
		for round := range 8 {
			name := fmt.Sprint(round)
			l.open(name)
			l.acquireFor(name, name, name)
			require.True(t, l.extendWorker(name, time.Duration(1+round)*time.Millisecond))
			extension := make(chan bool, 1)
			go func() { extension <- l.extendWorker(name, long) }()
			seenExpired := false
			for len(extension) == 0 {
				seenExpired = peer.holder(name) == nil || seenExpired
			}
			extended := <-extension
			require.False(t, extended && seenExpired)
			require.Equal(t, extended, peer.holder(name) != nil)
		}
	})
}

func TestListHeldPagesInByteOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("w", "other")
		l.acquireFor("elsewhere", "a", "other")
		l.acquire("own", "a", long)
		l.acquireFor("released", "a", "w")
		l.release("released", "a")
		for _, id := range servicetest.OddIDs {
			l.acquireFor(id, "a", "w")
		}
		for _, limit := range []int{1, 3, len(servicetest.OddIDs)} {
			after := ""
			for want := range slices.Chunk(slices.Sorted(slices.Values(servicetest.OddIDs)), limit) {
				var got []string
				got, after = l.page("w", after, int32(limit))
				require.Equal(t, want, got)
			}
			require.Empty(t, after)
		}
	})
}

func TestALeaseAcquiredDuringItsReleaseIsListed(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("w")
		l.acquireFor("s", "a", "w")
		for range 10 {
			var releasing sync.WaitGroup
			releasing.Go(func() { l.release("s", "a") })
			for won := false; !won && !t.Failed(); {
				won = l.acquireFor("s", "a", "w") != nil
			}
			releasing.Wait()
			require.Equal(t, []string{"s"}, l.held("w"))
			require.Equal(t, "s", l.heldBy("a"))
		}
	})
}
