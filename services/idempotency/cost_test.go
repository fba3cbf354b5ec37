package idempotency

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

type countingStore struct {
	store.Store
	loads, saves int
}

func (s *countingStore) Load(ctx context.Context, sessionKey string, ref store.Ref) (store.Snapshot, error) {
	s.loads++
	return s.Store.Load(ctx, sessionKey, ref)
}

func (s *countingStore) Save(ctx context.Context, sessionKey string, change store.Change) error {
	s.saves++
	return s.Store.Save(ctx, sessionKey, change)
}

func TestPutStartAndEndAreEachOneLoadAndOneSave(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		ctx, counted := t.Context(), new(countingStore)
		h := &handler{config: servicetest.Defaults[Config](t), store: counted, loop: cas.NewLoop()}
		definition := Define(h.config)
		definition.Mount = func(host service.Host) error {
			counted.Store, h.meters = store.New(host.DB), newTurnMeters(host)
			return nil
		}
		servicetest.Start(t, definition, url)

		priorities := []sessionv1.Priority{sessionv1.Priority_PRIORITY_LATER, sessionv1.Priority_PRIORITY_NOW, sessionv1.Priority_PRIORITY_NEXT}
		for _, priority := range priorities {
			_, err := h.Put(ctx, &idempotencyv1.PutRequest{SessionKey: "s", Priority: priority})
			require.NoError(t, err)
		}
		for range priorities {
			started, err := h.Start(ctx, &idempotencyv1.StartRequest{SessionKey: "s", Fence: 1})
			require.NoError(t, err)
			turnID := started.GetView().GetHead().GetRunning().GetTurnId()
			_, err = h.End(ctx, &idempotencyv1.EndRequest{SessionKey: "s", TurnId: turnID, State: sessionv1.TurnState_TURN_STATE_SUCCEEDED})
			require.NoError(t, err)
		}
		require.Equal(t, 3*len(priorities), counted.loads)
		require.Equal(t, 3*len(priorities), counted.saves)
	})
}
