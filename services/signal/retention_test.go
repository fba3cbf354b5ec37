package signal_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/signal"
	"aimon.example/sessiond.git/services/signal/internal/store"
	"aimon.example/sessiond.git/services/signal/internal/stream"
)

// storedEvents counts the events in the chunks and the tail, which shows that dropped events are erased and not just hidden.
func (r replica) storedEvents() (count int) {
	r.t.Helper()
	ctx, db := r.t.Context(), r.host.DB
	switch {
	case db.Mongo != nil:
		count = r.storedMongoEvents()
	case db.Redis != nil:
		count = r.storedRedisEvents()
	case db.Postgres != nil:
		const query = `SELECT coalesce(sum(last_seq - first_seq + 1), 0) FROM conversation_stream_chunk WHERE conversation_id = $1`
		require.NoError(r.t, db.Postgres.QueryRow(ctx, query, r.key).Scan(&count))
	default:
		const query = `SELECT coalesce(sum(seq - first_seq + 1), 0) FROM conversation_signal WHERE conversation_id = ?`
		require.NoError(r.t, db.SQLite.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.QueryRow(query, r.key).Scan(&count) }))
	}
	// Read, unlike Load, finishes no drop.
	pages, err := store.New(db).Read(ctx, []store.Query{{SessionKey: r.key, From: 1 << 50}}, store.ReadLimits{})
	require.NoError(r.t, err)
	for tail := pages[0].Head.Tail.Body; len(tail) > 0; count++ {
		_, size := protowire.ConsumeBytes(tail)
		tail = tail[size:]
	}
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

func (r replica) openAgo(by time.Duration, turnID string, run int64) {
	r.t.Helper()
	_, err := r.ago(by).OpenRun(r.t.Context(), r.openRequest(turnID, run))
	require.NoError(r.t, err)
}

func (r replica) endAgo(by time.Duration, turnID string, run, ending int64) {
	r.t.Helper()
	_, err := r.ago(by).PublishResult(r.t.Context(), r.endRequest(turnID, run, ending))
	require.NoError(r.t, err)
}

func TestRetentionCountsFromTheEndOfARun(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.openAgo(9*time.Hour, "A", 1)
		r.publish("A", 1, numbered(100)...)
		inA := r.cursor()
		r.endAgo(8*time.Hour, "A", 1, 2)
		afterA := r.cursor()
		r.openAgo(7*time.Hour, "B", 3)
		r.publish("B", 3, "b")
		r.endAgo(2*time.Hour, "B", 3, 4)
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

func TestAClosedRunIsKeptUntilTheNextStarts(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1, "first attempt")
		r.closeRun("A", 1)
		require.Zero(t, r.sweep(0))
		r.publish("A", 2, "second attempt")
		require.Equal(t, 1, r.sweep(0))
		r.requireKept("start A", "second attempt")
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

func TestTrimsThatRaceWithReadsLeaveNoGap(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		const rounds = 10
		var writer sync.WaitGroup
		defer writer.Wait()
		var finished atomic.Bool
		writer.Go(func() {
			defer finished.Store(true)
			trimmer := stream.New(store.New(r.host.DB), stream.Limits{MaxBytes: math.MaxInt64})
			for run := range int64(rounds) {
				assert.NoError(t, r.tryPublish("A", run+1, nil, numbered(300)...))
				_, err := trimmer.TrimDue(t.Context(), 1)
				assert.NoError(t, err)
			}
		})
		// All the events are of one turn, so a reader of that turn may pass over none either.
		cursors := map[string]*signalv1.Position{"": nil, "A": nil}
		for !finished.Load() {
			for turnID, after := range cursors {
				page, err := r.tryRead(after, turnID)
				if after != nil && fault.CursorExpired.Is(err) {
					cursors[turnID] = nil
					continue
				}
				require.NoError(t, err)
				events := page.GetEvents()
				switch {
				case after != nil:
					require.Len(t, events, int(page.GetNext().GetSeq()-after.GetSeq()))
				case len(events) > 0:
					require.Equal(t, "start A", outline(events)[0])
					require.Len(t, events, int(page.GetNext().GetSeq()-events[0].GetSeq()+1))
				default:
					continue
				}
				// The reader stays behind, where the trims are.
				if len(events) > 0 {
					cursors[turnID] = &signalv1.Position{Epoch: page.GetNext().GetEpoch(), Seq: events[0].GetSeq()}
				}
			}
		}
	})
}

func TestAnAppendMakesAConcurrentSaveStartAgain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1, "a")
		appended := &overtaken{store.New(r.host.DB), func() { require.NoError(t, r.tryEmit(1, nil, "b")) }}
		_, err := stream.New(appended, stream.Limits{MaxBytes: math.MaxInt64}).PublishResult(t.Context(), r.endRequest("A", 1, 2))
		require.NoError(t, err)
		r.requireKept("start A", "a", "b", "end A")
	})
}

func TestATrimThatLosesToAPublisherStillSeesItsEvents(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.endAgo(2*time.Hour, "A", 1, 2)
		r.publish("B", 3, "b")
		ended := &overtaken{store.New(r.host.DB), func() { r.end("B", 3, 4) }}
		_, err := stream.New(ended, stream.Limits{Retention: time.Hour, MaxBytes: math.MaxInt64}).TrimDue(t.Context(), 1)
		require.NoError(t, err)
		r.requireKept("start B", "b", "end B")
		require.Equal(t, 1, r.sweep(0))
		r.requireKept()
	})
}
