package lease_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
)

func (l leases) openWith(worker string, report *leasev1.WorkerReport) {
	_, err := l.rpc.OpenWorker(l.t.Context(), &leasev1.OpenWorkerRequest{WorkerKey: worker, Ttl: durationpb.New(long), Report: report})
	require.NoError(l.t, err)
}

func (l leases) workers(tenant string) []*leasev1.LiveWorker {
	res, err := l.rpc.ListWorkers(l.t.Context(), &leasev1.ListWorkersRequest{Tenant: tenant})
	require.NoError(l.t, err)
	return res.GetWorkers()
}

func TestAWorkerIsListedWithItsLastReport(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		peer := start(t, l.url)
		first := &leasev1.WorkerReport{Agent: "$agent", Holder: "host", FreeSlots: 200}
		l.openWith("w", first)
		l.openWith("w", &leasev1.WorkerReport{Agent: "repeated"})
		listed := peer.workers("")
		require.Len(t, listed, 1)
		require.True(t, proto.Equal(first, listed[0].GetReport()))
		openedAt := listed[0].GetOpenedAt().AsTime()
		require.WithinDuration(t, time.Now(), openedAt, time.Minute)
		require.Equal(t, openedAt, listed[0].GetReportedAt().AsTime())

		second := &leasev1.WorkerReport{Agent: "$agent", Holder: "host", RunningTurns: 200, Leaving: true}
		for !listed[0].GetReportedAt().AsTime().After(openedAt) {
			_, err := l.rpc.ExtendWorker(t.Context(), &leasev1.ExtendWorkerRequest{WorkerKey: "w", Ttl: durationpb.New(long), Report: second})
			require.NoError(t, err)
			listed = peer.workers("")
			require.True(t, proto.Equal(second, listed[0].GetReport()))
			require.Equal(t, openedAt, listed[0].GetOpenedAt().AsTime())
		}
	})
}

func TestOnlyATenantsLiveWorkersAreListed(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l leases) {
		tenants := []string{keys.DefaultTenant, "acme", "acme2", "$acme"}
		for _, tenant := range tenants {
			l.openWith(keys.Scope(tenant, "w"), &leasev1.WorkerReport{Holder: tenant})
		}
		l.open("lapsed", "taken")
		l.acquireFor("s", "a", "lapsed")
		l.acquireFor("other", "a", "never opened")
		l.runOut("taken")
		_, err := l.rpc.TakeExpired(t.Context(), &leasev1.TakeExpiredRequest{Limit: 10, HideFor: durationpb.New(long)})
		require.NoError(t, err)
		require.True(t, l.extendWorker("lapsed", time.Millisecond))
		l.awaitExpiry("s")

		for _, tenant := range tenants {
			listed := l.workers(tenant)
			require.Len(t, listed, 1, tenant)
			require.Equal(t, tenant, listed[0].GetReport().GetHolder())
		}
		require.Empty(t, l.workers("ac"))
	})
}
