package store_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/idempotencytest"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

type queue struct {
	store.Store
	t *testing.T
}

func onEachDatabase(t *testing.T, test func(*testing.T, queue)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		db := servicetest.Open(t, url)
		_, err := idempotency.Define(idempotency.Config{}).Schema.Migrate(t.Context(), db)
		require.NoError(t, err)
		test(t, queue{store.New(db), t})
	})
}

func onEachQueue(t *testing.T, test func(*testing.T, queue)) {
	onEachDatabase(t, test)
	t.Run("memory", func(t *testing.T) { test(t, queue{idempotencytest.NewStore(&memdb.DB{Now: time.Now}), t}) })
}

// aged returns a webhook that has been due for as long as it has been there.
func aged(id, sessionKey string, age time.Duration) store.Webhook {
	at := time.Now().Add(-age)
	return store.Webhook{Key: store.WebhookKey(id, sessionKey), Body: []byte(servicetest.OddText + id), CreatedAt: at, DueAt: at}
}

func (q queue) save(sessionKey string, change store.Change) {
	found, err := q.Load(q.t.Context(), sessionKey, store.Ref{})
	require.NoError(q.t, err)
	change.Expected, change.Head = found.Head.Revision, store.Head{Revision: cas.NewRevision(), State: []byte("head")}
	require.NoError(q.t, q.Save(q.t.Context(), sessionKey, change))
}

// fill adds a webhook to each session: the first is an hour old, the second two hours, and so on.
func (q queue) fill(sessionKeys []string) (keys []string) {
	for i, sessionKey := range sessionKeys {
		w := aged("id", sessionKey, time.Duration(i+1)*time.Hour)
		q.save(sessionKey, store.Change{})
		q.save(sessionKey, store.Change{Webhooks: []store.Webhook{w}})
		keys = append(keys, w.Key)
	}
	return keys
}

func (q queue) take(hideFor time.Duration, limit int) (keys []string) {
	taken, err := q.TakeWebhooks(q.t.Context(), hideFor, limit)
	assert.NoError(q.t, err)
	for _, w := range taken {
		keys = append(keys, w.Key)
	}
	return keys
}

func (q queue) holds(count int, oldest time.Duration) {
	q.t.Helper()
	gotCount, gotOldest, err := q.CountWebhooks(q.t.Context())
	require.NoError(q.t, err)
	require.Equal(q.t, count, gotCount)
	require.InDelta(q.t, oldest, gotOldest, float64(10*time.Minute))
}

func TestWebhooksAreSavedWithTheirChangeOrNotAtAll(t *testing.T) {
	onEachQueue(t, func(t *testing.T, q queue) {
		q.holds(0, 0)
		require.Empty(t, q.take(0, 10))
		entry := func(seq int64, isNew bool, detail string) *store.Entry {
			return &store.Entry{Seq: seq, State: 1, New: isNew, IdempotencyKey: fmt.Sprint(seq), Detail: []byte(detail), Result: []byte{}}
		}
		q.save("s", store.Change{Entry: entry(1, true, "first")})
		want := map[string][]byte{}
		for i, change := range []store.Change{
			{}, {Entry: entry(1, false, "alone")}, {Entry: entry(2, true, "alone")}, {Entry: entry(3, true, "main"), Others: []*store.Entry{entry(2, false, "other")}},
		} {
			change.Expected, change.Head = 1, store.Head{Revision: 2, State: []byte("stale")}
			change.Webhooks = []store.Webhook{aged(fmt.Sprint("stale", i), "s", time.Hour)}
			require.ErrorIs(t, q.Save(t.Context(), "s", change), cas.ErrConflict)

			change.Webhooks = []store.Webhook{aged(fmt.Sprint("a", i), "s", time.Hour), aged(fmt.Sprint("b", i), "s", time.Hour)}
			q.save("s", change)
			for _, w := range change.Webhooks {
				want[w.Key] = w.Body
			}
		}
		entries, err := q.List(t.Context(), "s", store.Query{Limit: 10})
		require.NoError(t, err)
		require.Len(t, entries, 3)
		for i, detail := range []string{"alone", "other", "main"} {
			require.Equal(t, detail, string(entries[i].Detail))
		}

		_, err = q.Erase(t.Context(), "s", 3, 10)
		require.NoError(t, err)
		taken, err := q.TakeWebhooks(t.Context(), time.Hour, 100)
		require.NoError(t, err)
		require.Len(t, taken, len(want))
		for _, w := range taken {
			require.Equal(t, want[w.Key], w.Body)
			require.InDelta(t, time.Hour, w.Age, float64(10*time.Minute))
		}
	})
}

func TestATakenWebhookIsHiddenUntilItIsDueAgain(t *testing.T) {
	onEachQueue(t, func(t *testing.T, q queue) {
		keys := q.fill(servicetest.OddIDs)
		last := len(keys) - 3
		require.ElementsMatch(t, keys[last:], q.take(time.Hour, 3), "those that have been due longest go first")
		require.ElementsMatch(t, keys[:last], q.take(time.Hour, 100))
		require.Empty(t, q.take(time.Hour, 100))
		q.holds(len(keys), time.Duration(len(keys))*time.Hour)

		require.NoError(t, q.RemoveWebhooks(t.Context(), keys[2:]))
		require.NoError(t, q.RemoveWebhooks(t.Context(), keys[2:]))
		require.NoError(t, q.PostponeWebhooks(t.Context(), keys[1:], 0))
		q.holds(2, 2*time.Hour)
		require.Equal(t, keys[1:2], q.take(time.Millisecond, 100), "one that was removed does not come back")
		require.Eventually(t, func() bool { return len(q.take(0, 100)) == 1 }, time.Minute, time.Millisecond)
		require.NoError(t, q.PostponeWebhooks(t.Context(), keys, time.Hour))
		require.Empty(t, q.take(0, 100))
	})
}

func TestOldWebhooksAreDroppedEvenIfHidden(t *testing.T) {
	onEachQueue(t, func(t *testing.T, q queue) {
		q.fill(servicetest.OddIDs[:5])
		require.Len(t, q.take(time.Hour, 2), 2)
		for _, want := range []int{2, 1, 0} {
			dropped, err := q.DropWebhooks(t.Context(), 150*time.Minute, 2)
			require.NoError(t, err)
			require.Equal(t, want, dropped)
		}
		q.holds(2, 2*time.Hour)
		require.Len(t, q.take(0, 100), 2)
	})
}

func TestRivalsTakeDifferentWebhooks(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, q queue) {
		keys := q.fill(servicetest.OddIDs)
		var rivals sync.WaitGroup
		taken := make([][]string, 4)
		for i := range taken {
			rivals.Go(func() {
				for range keys {
					taken[i] = append(taken[i], q.take(time.Hour, 2)...)
				}
			})
		}
		rivals.Wait()
		require.ElementsMatch(t, keys, slices.Concat(taken...))
	})
}
