package lease_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/lease"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

const (
	long  = time.Hour
	brief = 20 * time.Millisecond
)

// leases is one replica of the service.
type leases struct {
	t   *testing.T
	rpc leasev1.LeaseServiceClient
	url string
}

func start(t *testing.T, url string) leases {
	t.Helper()
	client := servicetest.Start(t, lease.Define(servicetest.Defaults[lease.Config](t)), url)
	return leases{t: t, rpc: leasev1.NewLeaseServiceClient(client), url: url}
}

func onEachBackend(t *testing.T, test func(*testing.T, leases)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, start(t, url)) })
}

func (l leases) acquire(key, holder string, ttl time.Duration) *leasev1.Lease {
	res, err := l.rpc.TryAcquire(l.t.Context(), &leasev1.TryAcquireRequest{SessionKey: key, HolderId: holder, Ttl: durationpb.New(ttl)})
	assert.NoError(l.t, err)
	return res.GetLease()
}

func (l leases) holder(key string) *leasev1.Lease {
	res, err := l.rpc.FindHolder(l.t.Context(), &leasev1.FindHolderRequest{SessionKey: key})
	assert.NoError(l.t, err)
	return res.GetLease()
}

func (l leases) heldBy(holder string) string {
	res, err := l.rpc.FindHeld(l.t.Context(), &leasev1.FindHeldRequest{HolderId: holder})
	require.NoError(l.t, err)
	return res.GetLease().GetSessionKey()
}

func (l leases) extend(key, holder string, ttl time.Duration) bool {
	res, err := l.rpc.Extend(l.t.Context(), &leasev1.ExtendRequest{SessionKey: key, HolderId: holder, Ttl: durationpb.New(ttl)})
	require.NoError(l.t, err)
	return res.GetExtended()
}

func (l leases) release(key, holder string) {
	_, err := l.rpc.Release(l.t.Context(), &leasev1.ReleaseRequest{SessionKey: key, HolderId: holder})
	require.NoError(l.t, err)
}

func (l leases) awaitExpiry(key string) {
	require.Eventually(l.t, func() bool { return l.holder(key) == nil }, 30*time.Second, 5*time.Millisecond)
}

func TestALeaseExcludesEveryoneUntilReleased(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		require.Nil(t, l.holder("s"))
		first := l.acquire("s", "a:#1", long)
		require.EqualValues(t, 1, first.GetToken())
		require.InDelta(t, long, first.GetRemaining().AsDuration(), float64(time.Minute))
		require.Nil(t, l.acquire("s", "b", long))
		require.Nil(t, l.acquire("s", "a:#1", long), "a lease is not re-entrant")

		l.release("s", "b")
		require.Equal(t, "a:#1", l.holder("s").GetHolderId())
		require.Equal(t, "s", l.heldBy("a:#1"))
		require.Empty(t, l.heldBy("b"))

		l.release("s", "a:#1")
		require.Nil(t, l.holder("s"))
		require.Empty(t, l.heldBy("a:#1"))
		require.False(t, l.extend("s", "a:#1", long))
		require.Greater(t, l.acquire("s", "b", long).GetToken(), first.GetToken())
	})
}

func TestOnlyTheHolderExtends(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		first := l.acquire("s", "a", time.Minute)
		require.False(t, l.extend("s", "b", long))
		require.False(t, l.extend("other", "a", long))
		require.True(t, l.extend("s", "a", long))
		extended := l.holder("s")
		require.Equal(t, first.GetToken(), extended.GetToken())
		require.Greater(t, extended.GetRemaining().AsDuration(), time.Minute)
	})
}

func TestAnExpiredLeaseNeverComesBack(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		first := l.acquire("s", "a", brief)
		l.awaitExpiry("s")
		require.False(t, l.extend("s", "a", long))
		require.Empty(t, l.heldBy("a"))

		require.Greater(t, l.acquire("s", "b", long).GetToken(), first.GetToken())
		l.release("s", "a")
		require.Equal(t, "b", l.holder("s").GetHolderId())
	})
}

func TestRemovingExpiredLeasesKeepsCountersAndLiveLeases(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		first := l.acquire("expired", "a", brief)
		l.acquire("live", "b", long)
		l.awaitExpiry("expired")

		direct := store.New(servicetest.Open(t, l.url))
		_, err := direct.RemoveExpired(t.Context(), 10)
		require.NoError(t, err)
		left, err := direct.RemoveExpired(t.Context(), 10)
		require.NoError(t, err)
		require.Zero(t, left)
		require.Equal(t, "b", l.holder("live").GetHolderId())
		require.Greater(t, l.acquire("expired", "c", long).GetToken(), first.GetToken())
	})
}

func TestRivalsOnTwoReplicasElectOneHolder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		replicas := []leases{l, start(t, l.url)}
		var lastToken int64
		for round := range 5 {
			var winners atomic.Int32
			var rivals sync.WaitGroup
			for i := range 8 {
				rivals.Go(func() {
					if replicas[i%2].acquire("s", fmt.Sprint(round, "-", i), long) != nil {
						winners.Add(1)
					}
				})
			}
			rivals.Wait()
			require.EqualValues(t, 1, winners.Load())
			won := l.holder("s")
			require.Greater(t, won.GetToken(), lastToken)
			lastToken = won.GetToken()
			l.release("s", won.GetHolderId())
		}
	})
}

func TestOddIDsAreSeparateSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		for _, id := range servicetest.OddIDs {
			require.NotNil(t, l.acquire(id, "holder of "+id, long), id)
		}
		for _, id := range servicetest.OddIDs {
			require.Equal(t, "holder of "+id, l.holder(id).GetHolderId())
			require.Equal(t, id, l.heldBy("holder of "+id))
		}
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		for field, req := range map[string]*leasev1.TryAcquireRequest{
			"sessionKey": {SessionKey: "a\x00", HolderId: "a", Ttl: durationpb.New(long)},
			"holderId":   {SessionKey: "s", Ttl: durationpb.New(long)},
			"ttl":        {SessionKey: "s", HolderId: "a"},
		} {
			_, err := l.rpc.TryAcquire(t.Context(), req)
			servicetest.RequireReason(t, fault.InvalidField, err)
			require.ErrorContains(t, err, field)
		}
		require.Nil(t, l.holder("s"))
	})
}
