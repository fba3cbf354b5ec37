package signal_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/signal"
	"aimon.example/sessiond.git/services/signal/internal/store"
	"aimon.example/sessiond.git/services/signal/internal/stream"
)

// storedEvents counts rows, which shows that dropped events are erased and not just hidden.
func (r replica) storedEvents() (count int) {
	r.t.Helper()
	if r.host.DB.Mongo != nil {
		return r.mongoStoredEvents()
	}
	const query = `SELECT count(*) FROM conversation_signal WHERE conversation_id = $1`
	if db := r.host.DB.Postgres; db != nil {
		require.NoError(r.t, db.QueryRow(r.t.Context(), query, r.key).Scan(&count))
		return count
	}
	if r.host.DB.Redis != nil {
		return r.storedRedisEvents()
	}
	require.NoError(r.t, r.host.DB.SQLite.Read(r.t.Context(), func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(query, r.key).Scan(&count)
	}))
	return count
}

// sweep makes one pass of the sweeper, and returns how many sessions were due.
func (r replica) sweep(retention time.Duration) int {
	r.t.Helper()
	streams := stream.New(store.New(r.host.DB), stream.Limits{Retention: retention, MaxBytes: math.MaxInt64})
	due, err := streams.TrimDue(r.t.Context(), 100)
	require.NoError(r.t, err)
	return due
}

// backdated is a real store whose clock is behind.
type backdated struct {
	store.Store
	by time.Duration
}

func (s backdated) Load(ctx context.Context, key string) (store.Head, time.Time, error) {
	head, now, err := s.Store.Load(ctx, key)
	return head, now.Add(-s.by), err
}

func (r replica) ago(by time.Duration) *stream.Streams {
	return stream.New(backdated{store.New(r.host.DB), by}, stream.Limits{MaxBytes: math.MaxInt64})
}

func TestRetentionCountsFromTheEndOfARun(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.NoError(t, r.ago(9*time.Hour).Publish(t.Context(), r.publishRequest("A", 1, nil, numbered(100)...)))
		inA := r.cursor()
		require.NoError(t, r.ago(8*time.Hour).PublishResult(t.Context(), r.endRequest("A", 1, 2)))
		afterA := r.cursor()
		require.NoError(t, r.ago(7*time.Hour).Publish(t.Context(), r.publishRequest("B", 3, nil, "b")))
		require.NoError(t, r.ago(2*time.Hour).PublishResult(t.Context(), r.endRequest("B", 3, 4)))
		afterB := r.cursor()

		require.Zero(t, r.sweep(10*time.Hour))
		require.Equal(t, 1, r.sweep(3*time.Hour))
		require.Zero(t, r.sweep(3*time.Hour), "a trimmed stream costs nothing until more is due")
		r.requireKept("start B", "b", "end B")
		r.requireExpired(inA, "")
		r.requireExpired(inA, "B")
		r.requireRead(afterA, "", "start B", "b", "end B")

		require.Equal(t, 1, r.sweep(time.Hour))
		require.Zero(t, r.sweep(0))
		require.Zero(t, r.storedEvents())
		r.requireKept()
		r.requireExpired(afterA, "")

		r.end("B", 3, 4)
		r.publish("C", 5)
		r.requireRead(afterB, "", "start C")
	})
}

func TestAnOpenRunIsKeptUntilTheNextStarts(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.end("earlier", 0, 1)
		r.publish("A", 2, "a")
		r.end("queued", 0, 3)
		require.Equal(t, 1, r.sweep(0))
		require.Zero(t, r.sweep(0))
		r.requireKept("start A", "a", "end queued")

		r.publish("B", 4, "b")
		require.Equal(t, 1, r.sweep(0))
		r.requireKept("start B", "b")
	})
}

func TestAGenerationStaysErasedAfterItsEvictExpires(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1, "a")
		r.evict()
		r.sweep(0)
		r.evict()
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("B", 2, nil, "late"))
		require.Zero(t, r.storedEvents())
	})
}

func TestEveryReplicaSweeps(t *testing.T) {
	eager := func(config *signal.Config) {
		config.Retention, config.ExpiryInterval = time.Millisecond, 20*time.Millisecond
	}
	onEachBackend(t, func(t *testing.T, r replica) {
		start(t, r.url, eager)
		for _, key := range numbered(10) {
			r.session(key).publish("A", 1, "a")
			r.session(key).end("A", 1, 2)
			r.session(key).publish("B", 3, "b")
		}
		for _, key := range numbered(10) {
			require.Eventually(t, func() bool { return r.session(key).storedEvents() == 2 }, patience, 10*time.Millisecond)
			r.session(key).requireKept("start B", "b")
		}
	}, eager)
}

func limitTo16KiB(config *signal.Config) { config.MaxBytes = 16 << 10 }

func TestAFullStreamDropsItsOldestEventsNowAndThen(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1)
		first := r.cursor()
		oldest := map[int64]bool{}
		for i := range 60 {
			text := fmt.Sprintf("%0256d", i)
			r.publish("A", 1, text)
			events, _ := r.readAll(nil, "")
			require.Equal(t, text, events[len(events)-1].GetData())
			require.LessOrEqual(t, len(events), 32)
			require.GreaterOrEqual(t, len(events), min(i+2, 28))
			require.Len(t, events, r.storedEvents())
			oldest[events[0].GetSeq()] = true
		}
		require.Less(t, len(oldest), 10, "most publishes drop nothing")
		r.requireExpired(first, "")
	}, limitTo16KiB)
}

func TestOneCallMayOverflowTheStream(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1, "a")
		r.publish("A", 1, make([]string, 500)...)
		r.requireKept(make([]string, 56)...)
		require.Equal(t, 56, r.storedEvents())

		caughtUp, huge := r.cursor(), strings.Repeat("x", 20<<10)
		r.publish("A", 1, huge)
		r.requireRead(caughtUp, "", huge)
		require.Equal(t, 1, r.storedEvents())
	}, limitTo16KiB)
}

// overtaken is a real store that lets something happen just after its first Load.
type overtaken struct {
	store.Store
	by func()
}

func (s *overtaken) Load(ctx context.Context, key string) (store.Head, time.Time, error) {
	head, now, err := s.Store.Load(ctx, key)
	if by := s.by; by != nil {
		s.by = nil
		by()
	}
	return head, now, err
}

func TestATrimThatOvertakesAReadLeavesNoGap(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, turnID := range []string{"", "A", "gone"} {
			for _, resume := range []bool{false, true} {
				r := r.session(fmt.Sprint(turnID, resume))
				r.publish("A", 1)
				req := &signalv1.ReadRequest{SessionKey: r.key, TurnId: turnID}
				if resume {
					req.After = r.cursor()
				}
				r.publish("A", 1, "first attempt")
				r.end("gone", 0, 2)
				r.publish("A", 3, "second attempt")

				trimmed := &overtaken{store.New(r.host.DB), func() { require.Equal(t, 1, r.sweep(0)) }}
				page, err := stream.New(trimmed, stream.Limits{}).Read(t.Context(), req)
				if resume {
					servicetest.RequireReason(t, fault.CursorExpired, err)
					continue
				}
				require.NoError(t, err)
				require.Equal(t, r.read(nil, turnID).String(), page.String())
			}
		}
	})
}

func TestATrimThatLosesToAPublisherStillSeesItsEvents(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.NoError(t, r.ago(2*time.Hour).PublishResult(t.Context(), r.endRequest("A", 1, 2)))
		r.publish("B", 3, "b")
		ended := &overtaken{store.New(r.host.DB), func() { r.end("B", 3, 4) }}
		_, err := stream.New(ended, stream.Limits{Retention: time.Hour, MaxBytes: math.MaxInt64}).TrimDue(t.Context(), 1)
		require.NoError(t, err)
		r.requireKept("start B", "b", "end B")
		require.Equal(t, 1, r.sweep(0))
		r.requireKept()
	})
}
