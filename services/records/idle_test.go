package records_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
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
