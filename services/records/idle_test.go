package records_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/records/internal/store"
	"aimon.example/sessiond.git/services/records/recordstest"
)

func TestListIdleCoversEveryTenantButNoTombstone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		idle := func(idleFor time.Duration) map[string]int64 {
			res, err := r.rpc.ListIdle(t.Context(), &recordsv1.ListIdleRequest{IdleFor: durationpb.New(idleFor)})
			require.NoError(t, err)
			require.Empty(t, res.GetNext())
			fences := map[string]int64{}
			for _, record := range res.GetRecords() {
				fences[record.GetSessionKey()] = record.GetFence()
			}
			return fences
		}
		scoped := keys.Scope("tenant", "s")
		want := map[string]int64{"s": r.claim("s"), scoped: r.claim(scoped)}
		r.claim("erased")
		r.erase("erased", 0)
		require.Empty(t, idle(time.Hour))
		require.Equal(t, want, idle(0))
	})
}

// idleKeys follows ListIdle to its last page.
func idleKeys(t *testing.T, list func(*recordsv1.ListIdleRequest) (*recordsv1.ListIdleResponse, error)) (found []string, pages int) {
	t.Helper()
	for req := (&recordsv1.ListIdleRequest{IdleFor: durationpb.New(time.Hour)}); pages == 0 || req.GetAfter() != ""; pages++ {
		res, err := list(req)
		require.NoError(t, err)
		for _, record := range res.GetRecords() {
			found = append(found, record.GetSessionKey())
		}
		req.After = res.GetNext()
	}
	return found, pages
}

func (r replica) idle() []string {
	r.t.Helper()
	found, _ := idleKeys(r.t, func(req *recordsv1.ListIdleRequest) (*recordsv1.ListIdleResponse, error) {
		return r.rpc.ListIdle(r.t.Context(), req)
	})
	return found
}

func TestASessionIsIdleOnlyIfItHasNotChangedEither(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		want := []string{"old", keys.Scope("a", "old"), keys.Scope("b", "old"), keys.Scope("c", "old")}
		for _, key := range want {
			r.save(key, store.Update{}, func(row *store.Row) { row.UpdatedAt = longAgo })
		}
		r.save("renamed", store.Update{}, func(row *store.Row) { row.ActiveAt, row.UpdatedAt = longAgo, time.Now() })
		r.claim(keys.Scope("busy", "s"))
		require.ElementsMatch(t, want, r.idle())
	})
}

func TestListIdleGoesOnWithinATenantAndPastMany(t *testing.T) {
	t.Parallel()
	now := longAgo
	rpc := recordstest.New(&memdb.DB{Now: func() time.Time { return now }})
	var want []string
	for i := range limits.PageSize + 150 {
		want = append(want, keys.Scope(fmt.Sprint(max(i, limits.PageSize+10)), fmt.Sprint(i)))
		_, err := rpc.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: want[i]})
		require.NoError(t, err)
	}
	now = now.Add(time.Hour)
	found, pages := idleKeys(t, func(req *recordsv1.ListIdleRequest) (*recordsv1.ListIdleResponse, error) {
		return rpc.ListIdle(t.Context(), req)
	})
	require.ElementsMatch(t, want, found)
	require.Equal(t, 3, pages)
}
