package signal_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/signal/internal/store"
	"aimon.example/sessiond.git/services/signal/internal/stream"
)

func TestEachSessionOfASetSucceedsOrFailsAlone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, key := range []string{"good", "wrong key", "no key", "closed", "ended", "gap", "repeat", "twice", "unnumbered"} {
			r.session(key).publishAt("A", 1, 0, "a")
		}
		r.session("closed").closeRun("A", 1)
		r.session("ended").end("A", 1, 2)
		next := new(int64(1))
		refusals, err := r.publishSet(
			r.session("wrong key").publication(2, next, "b"),
			&signalv1.Publication{SessionKey: "no key", Seq: next, Events: []string{"b"}},
			r.session("closed").publication(1, next, "b"),
			&signalv1.Publication{SessionKey: "closed", Seq: next, Events: []string{"b"}},
			r.session("ended").publication(1, next, "b"),
			r.session("none").publication(1, next, "b"),
			r.session("gap").publication(1, new(int64(2)), "c"),
			r.session("twice").publication(1, next, "b"),
			r.session("good").publication(1, next, "b"),
			r.session("repeat").publication(1, new(int64(0)), "a", "b"),
			r.session("unnumbered").publication(1, nil, "b"),
			r.session("twice").publication(1, new(int64(2)), "c"),
		)
		require.NoError(t, err)
		late := fault.TurnNotRunning.Name
		require.Equal(t, map[int32]string{0: late, 1: late, 2: late, 3: late, 4: late, 5: late, 6: fault.SeqGap.Name}, refusals)
		for _, key := range []string{"wrong key", "no key", "closed", "gap"} {
			r.session(key).requireKept("start A", "a")
		}
		for _, key := range []string{"good", "repeat", "unnumbered"} {
			r.session(key).requireKept("start A", "a", "b")
		}
		r.session("twice").requireKept("start A", "a", "b", "c")
		r.session("ended").requireKept("start A", "a", "end A")
		require.Nil(t, r.session("none").cursor())
	})
}

// loadCounter is a real store that counts its loads.
type loadCounter struct {
	store.Store
	loads atomic.Int64
}

func (s *loadCounter) Load(ctx context.Context, key string) (store.Head, time.Time, error) {
	s.loads.Add(1)
	return s.Store.Load(ctx, key)
}

func TestStreamingNeedsNoLoadAndReadersFollowInOneCall(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		counter := &loadCounter{Store: store.New(r.host.DB)}
		streams := stream.New(counter, stream.Limits{MaxBytes: 64 << 20})
		var reads []*signalv1.ReadRequest
		for i, key := range numbered(4) {
			r.session(key).open("A", 1)
			reads = append(reads, r.session(key).readRequest(r.session(key).cursor(), []string{"", "A"}[i/2]))
		}
		follow := func(want ...string) {
			for i, page := range r.readMany(4<<10, reads...) {
				require.Equal(t, want, outline(page.GetEvents()))
				require.False(t, page.GetMore())
				reads[i].After = page.GetNext()
			}
		}
		all := []string{"start A"}
		for tick := range int64(30) {
			events := []string{fmt.Sprintf("%020d", tick), fmt.Sprintf("%030d", tick)}
			var set []*signalv1.Publication
			for i, key := range numbered(4) {
				set = append(set, r.session(key).publication(1, new(int64(i%2)+2*tick), events...))
			}
			refusals, err := streams.Publish(t.Context(), set)
			require.NoError(t, err)
			require.Equal(t, make([]*signalv1.Refusal, 4), refusals)
			follow(events...)
			all = append(all, events...)
		}
		require.Zero(t, counter.loads.Load())
		follow()
		for _, key := range numbered(4) {
			r.session(key).end("A", 1, 2)
			r.session(key).requireKept(append(all, "end A")...)
		}
		follow("end A")
	})
}

func TestALongRunPassesThroughTheTail(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.open("A", 1)
		want := []string{"start A"}
		for i := range 12 {
			events := slices.Repeat([]string{strings.Repeat("x", i%3*50)}, 100)
			require.NoError(t, r.tryEmit(1, new(int64(100*i)), events...))
			want = append(want, events...)
		}
		r.requireKept(want...)
		r.requireRead(&signalv1.Position{Epoch: r.cursor().GetEpoch(), Seq: 550}, "A", want[550:]...)
		require.Len(t, want, r.storedEvents())
	})
}

func TestOverlappingSetsOnTwoReplicasStoreEachEventOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		replicas, sessions, texts := []replica{r, start(t, r.url)}, numbered(12), numbered(6)
		for _, key := range sessions {
			r.session(key).open("A", 1)
		}
		var rivals sync.WaitGroup
		for i := range 4 {
			rivals.Go(func() {
				for seq, text := range texts {
					var set []*signalv1.Publication
					for _, key := range sessions {
						set = append(set, r.session(key).publication(1, new(int64(seq)), text))
					}
					if i >= 2 {
						slices.Reverse(set)
					}
					refusals, err := replicas[i%2].publishSet(set...)
					assert.NoError(t, err)
					assert.Empty(t, refusals)
				}
			})
		}
		rivals.Wait()
		for _, key := range sessions {
			r.session(key).requireKept(append([]string{"start A"}, texts...)...)
		}
	})
}

func TestReadManyAnswersEachReadAlone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1, "a")
		r.end("A", 1, 2)
		r.publish("B", 3, "b")
		large, long := r.session("large"), r.session("long")
		large.open("A", 1)
		beforeLarge := large.cursor()
		large.publish("A", 1, strings.Repeat("x", 1<<20))
		long.publish("A", 1, numbered(100)...)

		const maxBytes = 1000
		whole := []*signalv1.ReadRequest{
			r.readRequest(nil, ""), r.readRequest(nil, "A"), r.readRequest(nil, "B"), r.readRequest(nil, "queued"),
			r.readRequest(r.cursor(), ""), r.session("none").readRequest(nil, ""),
		}
		pages := r.readMany(maxBytes, append([]*signalv1.ReadRequest{
			large.readRequest(beforeLarge, ""), large.readRequest(beforeLarge, "A"), r.readRequest(beforeLarge, ""), long.readRequest(nil, ""),
		}, whole...)...)
		for _, page := range pages[:3] {
			require.Empty(t, page.GetEvents())
			require.True(t, page.GetMore(), "it asks for a Read")
		}
		cut := pages[3]
		require.NotEmpty(t, cut.GetEvents())
		require.LessOrEqual(t, proto.Size(&signalv1.ReadResponse{Events: cut.GetEvents()}), maxBytes)
		long.requireRead(cut.GetNext(), "", numbered(100)[len(cut.GetEvents())-1:]...)
		for i, req := range whole {
			want := r.session(req.GetSessionKey()).read(req.GetAfter(), req.GetTurnId())
			require.True(t, proto.Equal(want, pages[4+i]), "read %v: want %v, got %v", req, want, pages[4+i])
		}
		require.Empty(t, r.readMany(maxBytes))
	})
}

// brokenFor is a real store that fails whatever touches one session.
type brokenFor struct {
	store.Store
	key string
}

var errBroken = errors.New("a driver's message")

func (s brokenFor) Load(ctx context.Context, key string) (store.Head, time.Time, error) {
	if key == s.key {
		return store.Head{}, time.Time{}, errBroken
	}
	return s.Store.Load(ctx, key)
}

func (s brokenFor) Append(ctx context.Context, additions []store.Addition, limits store.AppendLimits) ([]bool, error) {
	others := slices.DeleteFunc(slices.Clone(additions), func(a store.Addition) bool { return a.SessionKey == s.key })
	made, err := s.Store.Append(ctx, others, limits)
	if len(others) < len(additions) {
		return nil, errBroken
	}
	return made, err
}

func TestAStoreThatFailsForOneSessionRefusesItAlone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		var set []*signalv1.Publication
		for _, key := range []string{"broken", "good"} {
			r.session(key).publishAt("A", 1, 0, "a")
			set = append(set, r.session(key).publication(1, new(int64(1)), "b"))
		}
		streams := stream.New(brokenFor{store.New(r.host.DB), "broken"}, stream.Limits{MaxBytes: 64 << 20})
		refusals, err := streams.Publish(t.Context(), set)
		require.ErrorIs(t, err, errBroken)
		require.Equal(t, fault.StoreUnavailable.Name, refusals[0].GetReason())
		require.NotContains(t, refusals[0].GetMessage(), errBroken.Error())
		require.Nil(t, refusals[1])
		r.session("good").requireKept("start A", "a", "b")

		refusals, err = streams.Publish(t.Context(), []*signalv1.Publication{set[0], set[0]})
		require.ErrorIs(t, err, errBroken)
		require.Nil(t, refusals)
	})
}

func TestRedisStreamThatIsUnreadableFailsAlone(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Redis(t))
	broken, good, db := r.session("broken"), r.session("good"), r.host.DB.Redis
	good.open("A", 1)
	require.NoError(t, db.Set(t.Context(), db.InBucket("signal:head", "broken"), "no hash", 0).Err())

	refusals, err := r.publishSet(broken.publication(1, new(int64(0)), "a"), good.publication(1, new(int64(0)), "a"))
	require.NoError(t, err)
	require.Equal(t, map[int32]string{0: fault.StoreUnavailable.Name}, refusals)
	pages := r.readMany(1000, broken.readRequest(nil, ""), good.readRequest(nil, ""))
	require.True(t, proto.Equal(&signalv1.ReadResponse{More: true}, pages[0]))
	require.Equal(t, []string{"start A", "a"}, outline(pages[1].GetEvents()))
}
