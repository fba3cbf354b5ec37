package lease_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/lease"
)

const (
	long  = time.Hour
	brief = 20 * time.Millisecond
)

var anyReport = &leasev1.WorkerReport{Agent: "agent"}

// leases is one replica of the service.
type leases struct {
	t   *testing.T
	rpc leasev1.LeaseServiceClient
	url string
}

func start(t *testing.T, url string) leases {
	t.Helper()
	return startWith(t, url, servicetest.Defaults[lease.Config](t))
}

func startWith(t *testing.T, url string, config lease.Config) leases {
	t.Helper()
	client := servicetest.Start(t, lease.Define(config), url)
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
	assert.NoError(l.t, err)
	return res.GetLease().GetSessionKey()
}

func (l leases) extend(key, holder string, ttl time.Duration) bool {
	res, err := l.rpc.Extend(l.t.Context(), &leasev1.ExtendRequest{SessionKey: key, HolderId: holder, Ttl: durationpb.New(ttl)})
	assert.NoError(l.t, err)
	return res.GetExtended()
}

func (l leases) release(key, holder string) {
	_, err := l.rpc.Release(l.t.Context(), &leasev1.ReleaseRequest{SessionKey: key, HolderId: holder})
	assert.NoError(l.t, err)
}

func (l leases) awaitExpiry(key string) {
	l.await(func() bool { return l.holder(key) == nil })
}

func (l leases) await(condition func() bool) {
	l.t.Helper()
	require.Eventually(l.t, condition, 30*time.Second, 5*time.Millisecond)
}

func (l leases) openFor(worker string, ttl time.Duration) {
	_, err := l.rpc.OpenWorker(l.t.Context(), &leasev1.OpenWorkerRequest{WorkerKey: worker, Ttl: durationpb.New(ttl), Report: anyReport})
	assert.NoError(l.t, err)
}

func (l leases) open(workers ...string) {
	for _, worker := range workers {
		l.openFor(worker, long)
	}
}

func (l leases) extendWorker(worker string, ttl time.Duration) bool {
	res, err := l.rpc.ExtendWorker(l.t.Context(), &leasev1.ExtendWorkerRequest{WorkerKey: worker, Ttl: durationpb.New(ttl), Report: anyReport})
	assert.NoError(l.t, err)
	return res.GetExtended()
}

// runOut returns once the worker's lease has expired.
func (l leases) runOut(worker string) {
	l.await(func() bool { return !l.extendWorker(worker, time.Millisecond) })
}

func (l leases) acquireFor(key, holder, worker string) *leasev1.Lease {
	res, err := l.rpc.TryAcquire(l.t.Context(), &leasev1.TryAcquireRequest{SessionKey: key, HolderId: holder, WorkerKey: worker})
	assert.NoError(l.t, err)
	return res.GetLease()
}

func (l leases) page(worker, after string, limit int32) (keys []string, next string) {
	res, err := l.rpc.ListHeld(l.t.Context(), &leasev1.ListHeldRequest{WorkerKey: worker, After: after, Limit: limit})
	assert.NoError(l.t, err)
	for _, lease := range res.GetLeases() {
		keys = append(keys, lease.GetSessionKey())
	}
	return keys, res.GetNext()
}

func (l leases) held(worker string) []string {
	keys, _ := l.page(worker, "", 10_000)
	return keys
}

func (l leases) take(limit int32, hideFor time.Duration) *leasev1.TakeExpiredResponse {
	res, err := l.rpc.TakeExpired(l.t.Context(), &leasev1.TakeExpiredRequest{Limit: limit, HideFor: durationpb.New(hideFor)})
	assert.NoError(l.t, err)
	return res
}

// awaitTaken takes what has expired until it has that many workers and leases in all.
func (l leases) awaitTaken(count int, hideFor time.Duration) (workers []string, leases []*leasev1.Lease) {
	l.await(func() bool {
		res := l.take(100, hideFor)
		workers, leases = append(workers, res.GetWorkerKeys()...), append(leases, res.GetLeases()...)
		return len(workers)+len(leases) >= count
	})
	return workers, leases
}

func (l leases) requireNoneExpired() {
	l.t.Helper()
	res := l.take(100, long)
	require.Empty(l.t, res.GetWorkerKeys())
	require.Empty(l.t, res.GetLeases())
}

func (l leases) forget(workers []string, leases ...*leasev1.Lease) {
	_, err := l.rpc.Forget(l.t.Context(), &leasev1.ForgetRequest{WorkerKeys: workers, Leases: leases})
	assert.NoError(l.t, err)
}
