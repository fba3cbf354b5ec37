package records_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// stalledStore is a real store that lets a rival act just after the first load.
type stalledStore struct {
	store.Store
	rival func()
}

func (s stalledStore) Load(ctx context.Context, key string, detail store.Detail) (store.Snapshot, error) {
	defer s.rival()
	return s.Store.Load(ctx, key, detail)
}

func (s stalledStore) LoadWithValue(ctx context.Context, key, group, name string) (store.Snapshot, *store.Value, error) {
	defer s.rival()
	return s.Store.LoadWithValue(ctx, key, group, name)
}

// overtakenBy returns another replica, whose first call is overtaken by rival.
func (r replica) overtakenBy(rival func()) recordsv1.RecordStoreServiceHandler {
	return records.NewHandler(servicetest.Defaults[records.Config](r.t), stalledStore{r.store(), sync.OnceFunc(rival)})
}

func TestAWriteThatPassedItsFenceCheckLosesToANewClaim(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for key, stale := range map[string]*change{"commit": committing("t1", "", "stale", "a", "b"), "rewrite": keeping(0)} {
			fence := r.claim(key)
			r.write(key, fence, appending("1"))
			var won *recordsv1.Head
			slow := r.overtakenBy(func() {
				r.claim(key)
				won = r.load(key)
			})
			_, err := slow.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: key, HolderId: holder, Fence: fence, Change: stale})
			servicetest.RequireReason(t, fault.LeaseLost, err)
			requireSame(t, won, r.load(key))
			require.Equal(t, []string{"1"}, r.transcript(key))
			requireStoredMessages(t, r.store(), key, 1)
		}
	})
}

func TestAnOvertakenCallDecidesAgain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		var fence int64
		_, err := r.overtakenBy(func() { fence = r.claim("s") }).Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: "s", Agent: "other"})
		servicetest.RequireReason(t, fault.AgentMismatch, err)

		slow := r.overtakenBy(func() { r.provision(&recordsv1.ProvisionRequest{SessionKey: "s", Labels: labels{"a": "1"}}) })
		res, err := slow.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, IfVersion: new(int64(0)), Change: appending("1", "2", "3")})
		require.NoError(t, err)
		require.Equal(t, labels{"a": "1"}, res.GetHead().GetRecord().GetLabels())

		slow = r.overtakenBy(func() { r.write("s", fence, keeping(2)) })
		_, err = slow.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: keeping(2, "a")})
		require.NoError(t, err)
		require.Equal(t, []string{"1", "2", "a"}, r.transcript("s"))

		page, err := r.overtakenBy(func() { r.write("s", fence, keeping(0, numbers(5, 9)...)) }).ReadMessages(t.Context(), &read{SessionKey: "s"})
		require.NoError(t, err)
		require.Equal(t, numbers(5, 9), bodies(page))
		require.EqualValues(t, 4, page.GetVersion())

		_, err = r.overtakenBy(func() { r.write("s", fence, appending("10")) }).Erase(t.Context(), &recordsv1.EraseRequest{SessionKey: "s"})
		require.NoError(t, err)
		requireStoredMessages(t, r.store(), "s", 0)
	})
}

func TestRivalsOnTwoReplicasGetOneStampEach(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		replicas := []replica{r, start(t, r.url)}
		for fence := range int64(10) {
			var winners atomic.Int32
			var rivals sync.WaitGroup
			for i := range 6 {
				rivals.Go(func() {
					_, err := replicas[i%2].rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", IfFence: fence, Agent: "chat"})
					if !fault.VersionMismatch.Is(err) && assert.NoError(t, err) {
						winners.Add(1)
					}
				})
			}
			rivals.Wait()
			require.EqualValues(t, 1, winners.Load())
			require.Equal(t, fence+1, r.load("s").GetFence())
		}
	})
}

func TestNothingLandsAfterTheNextStampHasReturned(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		other, fence := start(t, r.url), r.claim("s")
		var acknowledged []string
		for round := range 20 {
			var writer sync.WaitGroup
			writer.Go(func() {
				for i := range 3 {
					message := fmt.Sprint(round, ".", i)
					_, err := other.rpc.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, Change: appending(message)})
					if !fault.LeaseLost.Is(err) && assert.NoError(t, err) {
						acknowledged = append(acknowledged, message)
					}
				}
			})
			res, err := r.rpc.RaiseFence(t.Context(), &recordsv1.RaiseFenceRequest{SessionKey: "s", IfFence: fence, HolderId: holder})
			writer.Wait()
			require.NoError(t, err)
			requireSame(t, res.GetHead(), r.load("s"))
			fence++
		}
		require.Equal(t, acknowledged, r.transcript("s"))
	})
}

func TestCopiesOfAWriteOnTwoReplicasApplyOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		replicas, fence := []replica{r, start(t, r.url)}, r.claim("s")
		var writers sync.WaitGroup
		for _, message := range numbers(1, 12) {
			for _, through := range replicas {
				writers.Go(func() {
					_, err := through.rpc.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: "s", HolderId: holder, Fence: fence, WriteId: message, Change: appending(message)})
					assert.NoError(t, err)
				})
			}
		}
		writers.Wait()
		require.ElementsMatch(t, numbers(1, 12), r.transcript("s"))
	})
}
