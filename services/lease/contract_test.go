package lease_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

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
			l.release(id, "holder of "+id)
			l.open(id)
			require.NotNil(t, l.acquireFor(id, id, id), id)
		}
		for _, id := range servicetest.OddIDs {
			require.Equal(t, id, l.holder(id).GetWorkerKey())
			require.Equal(t, []string{id}, l.held(id))
		}
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		refused := func(field string) func(any, error) {
			return func(_ any, err error) {
				t.Helper()
				servicetest.RequireReason(t, fault.InvalidField, err)
				require.ErrorContains(t, err, field)
			}
		}
		ctx, ttl := t.Context(), durationpb.New(long)
		for field, req := range map[string]*leasev1.TryAcquireRequest{
			"sessionKey":         {SessionKey: "a\x00", HolderId: "a", Ttl: ttl},
			"holderId is empty":  {SessionKey: "s", Ttl: ttl},
			"holderId has a NUL": {SessionKey: "s", HolderId: "a\x00", Ttl: ttl},
			"ttl":                {SessionKey: "s", HolderId: "a"},
			"workerKey":          {SessionKey: "s", HolderId: "a", WorkerKey: "w\x00"},
		} {
			refused(field)(l.rpc.TryAcquire(ctx, req))
		}
		refused("workerKey")(l.rpc.OpenWorker(ctx, &leasev1.OpenWorkerRequest{Ttl: ttl}))
		refused("ttl")(l.rpc.ExtendWorker(ctx, &leasev1.ExtendWorkerRequest{WorkerKey: "w"}))
		refused("limit")(l.rpc.ListHeld(ctx, &leasev1.ListHeldRequest{WorkerKey: "w"}))
		refused("after")(l.rpc.ListHeld(ctx, &leasev1.ListHeldRequest{WorkerKey: "w", After: "\x00", Limit: 1}))
		refused("limit")(l.rpc.TakeExpired(ctx, &leasev1.TakeExpiredRequest{HideFor: ttl}))
		refused("hideFor")(l.rpc.TakeExpired(ctx, &leasev1.TakeExpiredRequest{Limit: 1}))
		refused("workerKeys")(l.rpc.Forget(ctx, &leasev1.ForgetRequest{WorkerKeys: []string{""}}))
		refused("sessionKey")(l.rpc.Forget(ctx, &leasev1.ForgetRequest{Leases: []*leasev1.Lease{{HolderId: "a"}}}))
		require.Nil(t, l.holder("s"))
	})
}
