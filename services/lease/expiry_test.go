package lease_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/services/lease"
)

func TestWhatHasExpiredIsTakenUntilItIsForgotten(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("live", "dead")
		l.acquireFor("of live", "a", "live")
		named := l.acquireFor("of dead", "b", "dead")
		l.acquire("extended", "c", long)
		l.acquire("released", "d", brief)
		l.release("released", "d")
		l.requireNoneExpired()

		own := l.acquire("own", "e", brief)
		require.True(t, l.extendWorker("dead", brief))
		l.awaitExpiry("own")
		l.awaitExpiry("of dead")
		l.awaitTaken(2, brief)
		workers, expired := l.awaitTaken(2, long)
		require.Equal(t, []string{"dead"}, workers)
		require.Len(t, expired, 1)
		require.Equal(t, []any{"own", "e", own.GetToken()}, []any{expired[0].GetSessionKey(), expired[0].GetHolderId(), expired[0].GetToken()})
		l.requireNoneExpired()

		l.forget(workers, expired...)
		require.Empty(t, l.held("dead"))
		require.Equal(t, []string{"of live"}, l.held("live"))
		require.Greater(t, l.acquire("own", "f", long).GetToken(), own.GetToken())
		require.Greater(t, l.acquire("of dead", "g", long).GetToken(), named.GetToken())
	})
}

func TestWhatIsForgottenIsNotTakenAgain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("w")
		l.acquireFor("named", "a", "w")
		l.runOut("w")
		own := l.acquire("own", "b", brief)
		l.awaitExpiry("own")
		l.forget([]string{"w"}, own)
		l.requireNoneExpired()
	})
}

func TestAWorkerThatNobodyAsksAboutIsTaken(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.openFor("w", brief)
		workers, _ := l.awaitTaken(1, long)
		require.Equal(t, []string{"w"}, workers)
		require.False(t, l.extendWorker("w", long))
	})
}

func TestForgetSparesWhatIsLiveOrAcquiredSince(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("w")
		named, own := l.acquireFor("named", "a", "w"), l.acquire("own", "b", long)
		l.acquire("again", "c", brief)
		_, earlier := l.awaitTaken(1, long)
		later := l.acquire("again", "c", brief)
		l.awaitExpiry("again")

		l.forget([]string{"w"}, named, own, earlier[0])
		require.NotNil(t, l.holder("named"))
		require.NotNil(t, l.holder("own"))
		_, expired := l.awaitTaken(1, long)
		require.Equal(t, later.GetToken(), expired[0].GetToken(), "it must not inherit the earlier lease's hiding")
	})
}

func TestRivalTakersShareWhatHasExpired(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		var want []string
		for i := range 8 {
			l.openFor(fmt.Sprint("worker ", i), brief)
			l.acquire(fmt.Sprint("session ", i), "a", brief)
			want = append(want, fmt.Sprint("worker ", i), fmt.Sprint("session ", i))
		}
		replicas := []leases{l, start(t, l.url)}
		var taken []string
		l.await(func() bool {
			replies := make([]*leasev1.TakeExpiredResponse, 4)
			var takers sync.WaitGroup
			for i := range replies {
				takers.Go(func() { replies[i] = replicas[i%2].take(2, long) })
			}
			takers.Wait()
			for _, reply := range replies {
				if max(len(reply.GetWorkerKeys()), len(reply.GetLeases())) > 2 {
					t.Errorf("over the limit: %v", reply)
				}
				taken = append(taken, reply.GetWorkerKeys()...)
				for _, lease := range reply.GetLeases() {
					taken = append(taken, lease.GetSessionKey())
				}
			}
			return len(taken) >= len(want)
		})
		require.ElementsMatch(t, want, taken)
	})
}

func TestAWorkerWithMoreLeasesThanOneStatementRemovesIsForgotten(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		const callers, each = 21, 50
		l.open("w")
		var acquiring sync.WaitGroup
		for caller := range callers {
			acquiring.Go(func() {
				for i := range each {
					l.acquireFor(fmt.Sprint(caller, " ", i), fmt.Sprint(caller, " ", i), "w")
				}
			})
		}
		acquiring.Wait()
		require.Len(t, l.held("w"), callers*each)
		l.runOut("w")
		l.forget([]string{"w"})
		require.Empty(t, l.held("w"))
		l.requireNoneExpired()
	})
}

func TestALeaseThatOutlivesItsForgottenWorkerIsTaken(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		l.open("a live", "b forgotten", "c live")
		l.acquireFor("first", "a", "a live")
		l.acquireFor("last", "a", "c live")
		l.runOut("b forgotten")
		l.forget([]string{"b forgotten"})
		l.acquireFor("late", "b", "b forgotten")

		startWith(t, l.url, lease.Config{ExpiryInterval: brief})
		workers, _ := l.awaitTaken(1, long)
		require.Equal(t, []string{"b forgotten"}, workers)
		require.Equal(t, []string{"late"}, l.held("b forgotten"))
	})
}
