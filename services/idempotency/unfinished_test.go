package idempotency_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func TestTheStoreVisitsOnlyUnfinishedSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		heads, want := store.New(servicetest.Open(t, l.url)), map[string]string{}
		for i, key := range servicetest.OddIDs {
			want[key] = fmt.Sprint(i, servicetest.OddText)
			require.NoError(t, heads.Save(t.Context(), key, store.Change{Head: store.Head{Revision: 1, State: []byte(want[key])}, Unfinished: true}))
		}
		finished := servicetest.OddIDs[0]
		require.NoError(t, heads.Save(t.Context(), finished, store.Change{Expected: 1, Head: store.Head{Revision: 2, State: []byte("idle")}}))
		delete(want, finished)

		visited := map[string]string{}
		now, err := heads.EachUnfinished(t.Context(), func(key string, state []byte) error {
			visited[key] = string(state)
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, want, visited)
		require.WithinDuration(t, time.Now(), now, time.Minute)

		stop := errors.New("stop")
		_, err = heads.EachUnfinished(t.Context(), func(string, []byte) error { return stop })
		require.ErrorIs(t, err, stop)
	})
}

func TestASessionIsRunnableFromWhenATurnCouldStart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.put(&pb.PutRequest{})
		l.put(&pb.PutRequest{})
		require.Equal(t, l.find(first).GetEntry().GetTurn().GetCreatedAt().AsTime(), l.head().GetRunnableSince().AsTime())
		l.start(first, 1)
		require.Nil(t, l.head().GetRunnableSince())
		l.end(first, succeeded, "")
		require.Equal(t, l.find(first).GetEntry().GetTurn().GetEndedAt().AsTime(), l.head().GetRunnableSince().AsTime())
		l.close(1)
		require.Nil(t, l.head().GetRunnableSince())
	})
}
