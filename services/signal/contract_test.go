package signal_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func numbered(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

func TestEventsComeBackExactlyFromAnotherReplica(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		const id, text = `턴 "$1"`, servicetest.OddText
		turn := &sessionv1.Turn{TurnId: id, Attempt: 2, Answer: text, Error: &sessionv1.TurnError{Message: text}}
		_, err := r.rpc.OpenRun(t.Context(), &signalv1.OpenRunRequest{
			SessionKey: "s", RunKey: keyOf(1 << 60), Run: &signalv1.Run{Generation: 3, TurnId: id, Attempt: 2, Number: 1 << 60},
		})
		require.NoError(t, err)
		require.NoError(t, r.tryEmit(1<<60, nil, text, ""))
		_, err = r.rpc.PublishResult(t.Context(), &signalv1.PublishResultRequest{
			SessionKey: "s", Generation: 3, RunNumber: 1 << 60, EndingNumber: 1<<60 + 1, Turn: turn,
		})
		require.NoError(t, err)

		page := start(t, r.url).read(nil, "")
		want := &signalv1.ReadResponse{Next: &signalv1.Position{Epoch: r.cursor().GetEpoch(), Seq: 4}, Events: []*signalv1.Event{
			{Seq: 1, Generation: 3, TurnId: id, Attempt: 2, Kind: sessionv1.EventKind_EVENT_KIND_TURN_STARTED},
			{Seq: 2, Generation: 3, TurnId: id, Attempt: 2, Kind: sessionv1.EventKind_EVENT_KIND_DATA, Data: text},
			{Seq: 3, Generation: 3, TurnId: id, Attempt: 2, Kind: sessionv1.EventKind_EVENT_KIND_DATA},
			{Seq: 4, Generation: 3, TurnId: id, Attempt: 2, Kind: sessionv1.EventKind_EVENT_KIND_TURN_RESULT, Turn: turn},
		}}
		require.True(t, proto.Equal(want, page), "got %v", page)
	})
}

func TestARunIsAnnouncedOnce(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, r replica) {
		r.publish("A", 1)
		r.publish("A", 1)
		r.publish("A", 1, "a")
		r.publish("A", 2, "again")
		r.publish("A", 2)
		r.publish("A", 1)
		r.requireKept("start A", "a", "start A", "again")
	})
}

func TestNumberedEventsAreStoredOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for base := range int64(2) {
			r := r.session(fmt.Sprint("from ", base))
			servicetest.RequireReason(t, fault.SeqGap, r.tryPublish("A", 1, new(int64(2)), "x"))
			r.requireKept("start A")

			r.publishAt("A", 1, base, "a", "b")
			r.publishAt("A", 1, base, "a", "b")
			r.publishAt("A", 1, base+1, "b", "c")
			r.publishAt("A", 1, base, "a")
			servicetest.RequireReason(t, fault.SeqGap, r.tryPublish("A", 1, new(base+4), "e"))
			r.publishAt("A", 1, base+3, "d")
			r.publishAt("B", 2, 1-base, "each run counts anew")
			r.requireKept("start A", "a", "b", "c", "d", "start B", "each run counts anew")
		}
	})
}

func TestAnEventNumberedBeforeTheFirstIsNotTakenForARepeat(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publishAt("A", 1, 1, "b")
		servicetest.RequireReason(t, fault.SeqGap, r.tryPublish("A", 1, new(int64(0)), "a"))
	})
}

func TestEventsWithoutASeqTakeNoNumber(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, r replica) {
		r.publish("A", 1, "x", "x")
		r.publishAt("A", 1, 1, "a")
		r.publish("A", 1, "y")
		r.publishAt("A", 1, 1, "a", "b")
		r.requireKept("start A", "x", "x", "a", "y", "b")
	})
}

func TestARunThatIsOverTakesNoNewEvents(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publishAt("A", 1, 0, "a", "b")
		r.end("A", 1, 2)
		r.publishAt("A", 1, 0, "a", "b")
		r.publish("A", 1)
		for _, seq := range []*int64{nil, new(int64(1)), new(int64(9))} {
			servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("A", 1, seq, "b", "late"))
		}
		r.publish("B", 3)
		r.publish("C", 4)
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("B", 3, nil, "late"))
		r.requireKept("start A", "a", "b", "end A", "start B", "start C")
	})
}

func TestAnEndingIsPublishedOnceAndInOrder(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, r replica) {
		r.end("A", 0, 5)
		r.end("A", 0, 5)
		r.end("B", 0, 4)
		r.end("C", 0, 6)
		r.requireKept("end A", "end C")
	})
}

func TestAResultAnnouncesItsRunIfNothingElseHas(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1)
		r.end("B", 2, 3)
		r.publish("B", 2)
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("B", 2, nil, "late"))
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("A", 1, nil, "late"))
		r.requireKept("start A", "start B", "end B")
	})
}

func TestAQueuedTurnsResultLeavesTheOpenRunAlone(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, r replica) {
		r.publish("handed back", 1)
		r.publish("A", 2)
		r.end("never ran", 0, 3)
		r.end("handed back", 1, 4)
		r.publish("A", 2, "a")
		r.requireKept("start handed back", "start A", "end never ran", "end handed back", "a")
	})
}

func TestEvictErasesAGenerationForGood(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publishAt("A", 1, 0, "a")
		behind := r.cursor()
		r.publish("A", 1, "b")
		caughtUp := r.cursor()
		r.evict()
		r.evict()
		r.requireExpired(behind, "")
		r.requireRead(caughtUp, "", "evict")
		r.requireRead(caughtUp, "A", "evict")
		require.Equal(t, 1, r.storedEvents())

		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("A", 1, new(int64(0)), "a"))
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("B", 2, nil, "late"))
		r.publish("B", 2)
		r.end("A", 1, 3)
		r.requireKept("evict")

		r.inGeneration(1).publish("C", 4, "c")
		r.evict()
		r.requireKept("evict", "start C", "c")
		r.requireRead(caughtUp, "A", "evict")
		r.requireRead(nil, "C", "start C", "c")
		r.requireRead(nil, "queued")
	})
}

func TestARunFromAfterARestoreOpensAnErasedGenerationAgain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		evictBefore := func(run int64) {
			_, err := r.rpc.Evict(t.Context(), &signalv1.EvictRequest{SessionKey: r.key, NextRunNumber: run})
			require.NoError(t, err)
		}
		r.publish("A", 1, "a")
		evictBefore(3)
		evictBefore(5)
		servicetest.RequireReason(t, fault.TurnNotRunning, r.tryPublish("B", 4, nil, "late"))
		r.end("A", 1, 6)
		r.requireKept("evict")

		r.publish("C", 7, "c")
		r.requireKept("evict", "start C", "c")
		evictBefore(8)
		r.requireKept("evict")
	})
}

func TestEvictSparesALaterGeneration(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, r replica) {
		r.inGeneration(2).publish("A", 1, "a")
		r.inGeneration(1).evict()
		r.requireKept("start A", "a")
		r.inGeneration(3).evict()
		r.requireKept("evict")
	})
}

func TestEvictWithoutAStreamRefusesLatePublishers(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.inGeneration(1).evict()
		for generation := range int64(2) {
			servicetest.RequireReason(t, fault.TurnNotRunning, r.inGeneration(generation).tryPublish("A", 1, nil, "late"))
		}
		r.requireKept("evict")
	})
}

func TestACursorFromElsewhereIsExpired(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.True(t, proto.Equal(&signalv1.ReadResponse{}, r.read(nil, "")))
		r.requireExpired(&signalv1.Position{}, "")

		r.publish("A", 1, "a")
		r.session("other").publish("A", 1, "a")
		end := r.cursor()
		r.session("other").requireExpired(end, "")
		r.session("none").requireExpired(end, "")
		r.requireExpired(&signalv1.Position{Epoch: end.GetEpoch(), Seq: end.GetSeq() + 1}, "")
		r.requireExpired(&signalv1.Position{Epoch: end.GetEpoch(), Seq: -1}, "")
		r.requireRead(&signalv1.Position{Epoch: end.GetEpoch()}, "", "start A", "a")
		require.True(t, proto.Equal(&signalv1.ReadResponse{Next: end}, r.read(end, "")))
	})
}

func TestReadingOneTurnSkipsTheOthersInOnePage(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.publish("A", 1, "first attempt")
		early := r.cursor()
		r.publish("B", 2, numbered(1100)...)
		waiting := r.read(nil, "C")
		require.True(t, proto.Equal(&signalv1.ReadResponse{Next: r.cursor()}, waiting), "got %v", waiting)

		r.publish("C", 3, "c")
		r.end("B", 2, 4)
		r.end("C", 3, 5)
		r.publish("A", 6, "second attempt")
		for _, after := range []*signalv1.Position{nil, early, waiting.GetNext()} {
			page := r.read(after, "C")
			require.Equal(t, []string{"start C", "c", "end C"}, outline(page.GetEvents()))
			require.False(t, page.GetMore())
		}
		require.Equal(t, []string{"start A", "second attempt"}, outline(r.read(early, "A").GetEvents()))
		r.requireRead(nil, "A", "start A", "first attempt", "start A", "second attempt")
	})
}

func TestPagesAreBoundedByCount(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		texts := numbered(1100)
		r.publish("A", 1, texts...)
		page := r.read(nil, "")
		require.Len(t, page.GetEvents(), 1000)
		require.True(t, page.GetMore())
		r.requireRead(page.GetNext(), "", texts[999:]...)
	})
}

func TestPagesAreBoundedByBytes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a, b := strings.Repeat("a", 4<<20), strings.Repeat("b", 4<<20)
		r.publish("A", 1, a, b, "c")
		var after *signalv1.Position
		for i, want := range [][]string{{"start A", a}, {b}, {"c"}} {
			page := r.read(after, "")
			require.True(t, slices.Equal(want, outline(page.GetEvents())), "page %d", i)
			require.Equal(t, i < 2, page.GetMore())
			after = page.GetNext()
		}
	})
}

func TestStatGivesTheTimeOfTheLastEvent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		stat := func() *signalv1.StatResponse {
			res, err := r.rpc.Stat(t.Context(), &signalv1.StatRequest{SessionKey: r.key})
			require.NoError(t, err)
			return res
		}
		require.Nil(t, stat().GetLastEventAt())
		r.publish("A", 1)
		first := stat().GetLastEventAt().AsTime()
		require.WithinDuration(t, time.Now(), first, patience)
		r.publish("A", 1)
		require.Equal(t, first, stat().GetLastEventAt().AsTime())
		r.publish("A", 1, "a")
		require.True(t, stat().GetLastEventAt().AsTime().After(first))
	})
}

func TestOddIDsAreSeparateSessions(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, r replica) {
		for _, id := range servicetest.OddIDs {
			r.session(id).publish("A", 1, id)
		}
		for _, id := range servicetest.OddIDs {
			r.session(id).requireKept("start A", id)
		}
	})
}

func TestRetriesRacingOnTwoReplicasAddNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		replicas, texts := []replica{r, start(t, r.url)}, numbered(20)
		var rivals sync.WaitGroup
		for i := range 4 {
			rivals.Go(func() {
				for seq, text := range texts {
					assert.NoError(t, replicas[i%2].tryPublish("A", 1, new(int64(seq)), text))
				}
				_, err := replicas[i%2].rpc.PublishResult(t.Context(), r.endRequest("A", 1, 2))
				assert.NoError(t, err)
			})
		}
		rivals.Wait()
		r.requireKept(slices.Concat([]string{"start A"}, texts, []string{"end A"})...)
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		errorOf := func(_ any, err error) error { return err }
		for field, err := range map[string]error{
			"sessionKey":                 r.session("a\x00").tryPublish("A", 1, nil),
			"run.turnId":                 r.tryPublish("A\x00", 1, nil),
			"run.number":                 r.tryPublish("A", 0, nil),
			"generation":                 r.inGeneration(-1).tryPublish("A", 1, nil),
			"seq":                        r.tryEmit(1, new(int64(-1)), "a"),
			"events[1]":                  r.tryEmit(1, nil, "a", "\xff"),
			"runKey":                     errorOf(r.rpc.OpenRun(t.Context(), &signalv1.OpenRunRequest{SessionKey: r.key, Run: r.run("A", 1)})),
			"publications[0].sessionKey": r.session("").tryEmit(1, nil, "a"),
			"maxBytes":                   errorOf(r.rpc.ReadMany(t.Context(), &signalv1.ReadManyRequest{})),
			"reads[0].sessionKey":        errorOf(r.rpc.ReadMany(t.Context(), &signalv1.ReadManyRequest{MaxBytes: 1, Reads: []*signalv1.ReadRequest{{}}})),
			"bells[0].workerKey":         errorOf(r.rpc.Ring(t.Context(), &signalv1.RingRequest{Bells: []*signalv1.Bell{{Key: "s", WorkerKey: "\x00"}}})),
			"turn.turnId":                errorOf(r.rpc.PublishResult(t.Context(), r.endRequest("", 1, 2))),
			"endingNumber":               errorOf(r.rpc.PublishResult(t.Context(), r.endRequest("A", 1, 0))),
			"bells[0].key":               errorOf(r.rpc.Ring(t.Context(), &signalv1.RingRequest{Bells: []*signalv1.Bell{eventBell("")}})),
		} {
			servicetest.RequireReason(t, fault.InvalidField, err)
			require.ErrorContains(t, err, field)
		}
		servicetest.RequireReason(t, fault.InvalidField, errorOf(r.tryRead(nil, "A\x00")))
		require.Nil(t, r.cursor())
	})
}

// BenchmarkRead shows that a read costs the same however long the stream is.
func BenchmarkRead(b *testing.B) {
	for name, newStore := range map[string]func(testing.TB) string{"sqlite": testdb.SQLite, "postgres": testdb.Postgres} {
		for _, length := range []int{100, 20_000} {
			b.Run(fmt.Sprint(name, "/", length), func(b *testing.B) {
				r := start(b, newStore(b))
				r.publish("A", 1)
				for range 10 {
					r.read(nil, "A") // The database may keep a plan that it made for an empty table.
				}
				r.publish("A", 1, numbered(length)...)
				r.publish("B", 2, "b")
				for b.Loop() {
					r.requireRead(nil, "B", "start B", "b")
				}
			})
		}
	}
}
