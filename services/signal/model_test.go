package signal_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/signal"
)

type modelEvent struct {
	seq          int64
	kind         sessionv1.EventKind
	turnID, data string
}

// modelStream has every event that a session ever had. Run n is an attempt at turn n.
type modelStream struct {
	events []modelEvent
	// Events up to this seq are erased.
	erased                  int64
	generation, run, ending int64
	// keyed means that the newest run has been given its key.
	open, keyed bool
	// emitted is the newest run's data.
	emitted []string
}

func turnOfRun(run int64) string { return fmt.Sprint("turn ", run) }

func (m *modelStream) end() int64 { return int64(len(m.events)) }

func (m *modelStream) add(kind sessionv1.EventKind, turnID, data string) {
	m.events = append(m.events, modelEvent{m.end() + 1, kind, turnID, data})
}

// begin reports whether the run is the newest.
func (m *modelStream) begin(run int64) bool {
	if run > m.run {
		m.run, m.open, m.keyed, m.emitted = run, true, false, nil
		m.add(sessionv1.EventKind_EVENT_KIND_TURN_STARTED, turnOfRun(run), "")
	}
	return run == m.run
}

func (m *modelStream) publish(run int64, seq int, events []string) (refusal fault.Reason) {
	switch {
	case run != m.run || !m.keyed, !m.open && seq+len(events) > len(m.emitted):
		return fault.TurnNotRunning
	case seq > len(m.emitted):
		return fault.SeqGap
	}
	for _, data := range events[min(len(m.emitted)-seq, len(events)):] {
		m.emitted = append(m.emitted, data)
		m.add(sessionv1.EventKind_EVENT_KIND_DATA, turnOfRun(run), data)
	}
	return refusal
}

func modelEvents(events []*signalv1.Event) (simple []modelEvent) {
	for _, event := range events {
		simple = append(simple, modelEvent{event.GetSeq(), event.GetKind(), event.GetTurnId(), event.GetData()})
	}
	return simple
}

// The size limit drops events all the time. How many is the service's choice; a reader must be told exactly then.
// Under the smaller limit each event is a chunk, and under the larger most go through the tail.
func TestTwoReplicasFollowTheModel(t *testing.T) {
	t.Parallel()
	for maxBytes, alwaysFit := range map[size.Bytes]int64{8 << 10: 10, 40 << 10: 50} {
		t.Run(fmt.Sprint(int64(maxBytes)), func(t *testing.T) { followModel(t, maxBytes, alwaysFit) })
	}
}

func followModel(t *testing.T, maxBytes size.Bytes, alwaysFit int64) {
	small := func(config *signal.Config) { config.MaxBytes = maxBytes }
	onEachBackend(t, func(t *testing.T, first replica) {
		w, second := servicetest.NewWalk(t), start(t, first.url, small)
		model := map[string]*modelStream{"a": {}, "tenant\x1fa": {}}
		var (
			r    replica
			want *modelStream
		)
		w.Run(func() {
			r = servicetest.Pick(w, first, second).session(servicetest.Pick(w, "a", "tenant\x1fa"))
			want = model[r.key]
			r = r.inGeneration(want.generation)
		}, map[string]servicetest.Move{
			"open": {Weight: 12, Make: func() {
				generation, run := min(w.Near(want.generation), want.generation), max(w.Near(want.run), 1)
				if !want.open {
					run++
				}
				if r.inGeneration(generation).open(turnOfRun(run), run); generation == want.generation && want.begin(run) && want.open {
					want.keyed = true
				}
			}},
			"close": {Weight: 1, Make: func() {
				run := max(w.Near(want.run), 1)
				if r.closeRun(turnOfRun(run), run); want.begin(run) {
					want.open = false
				}
			}},
			"publish": {Weight: 36, Make: func() {
				var set []*signalv1.Publication
				refusals := map[int32]string{}
				for i := range 1 + w.Int32N(3) {
					key := servicetest.Pick(w, r.key, "a", "tenant\x1fa")
					stream := model[key]
					run, seq := max(w.Near(stream.run), 1), 0
					if run == stream.run && len(stream.emitted) > 0 {
						seq = int(w.Near(int64(len(stream.emitted))))
					}
					events := []string{w.Text(), w.Text(), w.Text()}[:1+w.IntN(3)]
					set = append(set, r.session(key).publication(run, new(int64(seq)), events...))
					if refusal := stream.publish(run, seq, events); refusal.Name != "" {
						refusals[i] = refusal.Name
					}
				}
				got, err := r.publishSet(set...)
				require.NoError(t, err)
				require.Equal(t, refusals, got)
			}},
			"end": {Weight: 5, Make: func() {
				ending, run := max(w.Near(want.ending+1), 1), w.Near(want.run)
				if r.end(turnOfRun(run), run, ending); ending <= want.ending {
					return
				}
				if want.ending = ending; want.begin(run) {
					want.open = false
				}
				want.add(sessionv1.EventKind_EVENT_KIND_TURN_RESULT, turnOfRun(run), "")
			}},
			"evict": {Weight: 1, Make: func() {
				generation := w.Near(want.generation)
				if r.inGeneration(generation).evict(); generation >= want.generation {
					want.generation, want.erased, want.open, want.keyed = generation+1, want.end(), false, false
					want.add(sessionv1.EventKind_EVENT_KIND_EVICT, "", "")
				}
			}},
		}, func() {
			kept, end := r.readAll(nil, "")
			dropped := want.end() - int64(len(kept))
			require.GreaterOrEqual(t, dropped, want.erased)
			require.LessOrEqual(t, dropped, max(want.erased, want.end()-alwaysFit))
			require.True(t, slices.Equal(want.events[dropped:], modelEvents(kept)), "want %v\n got %v", want.events[dropped:], kept)
			if len(kept) == 0 {
				return
			}
			cursor := &signalv1.Position{Epoch: end.GetEpoch(), Seq: servicetest.Pick(w, w.Near(dropped), w.Int64N(want.end()+1))}
			turnID := servicetest.Pick(w, "", turnOfRun(w.Near(want.run)))
			if cursor.GetSeq() < dropped {
				r.requireExpired(cursor, turnID)
				return
			}
			later := slices.DeleteFunc(slices.Clone(want.events[cursor.GetSeq():]), func(event modelEvent) bool {
				return turnID != "" && event.turnID != turnID && event.kind != sessionv1.EventKind_EVENT_KIND_EVICT
			})
			resumed, _ := r.readAll(cursor, turnID)
			require.True(t, slices.Equal(later, modelEvents(resumed)), "after %v: want %v\n got %v", cursor, later, resumed)
			short := r.readMany(1+w.Int32N(2000), r.session("none").readRequest(nil, ""), r.readRequest(cursor, turnID))[1]
			taken := len(short.GetEvents())
			require.True(t, slices.Equal(later[:taken], modelEvents(short.GetEvents())), "after %v: want %v\n got %v", cursor, later, short)
			require.True(t, short.GetMore() || taken == len(later))
			if taken > 0 && taken < len(later) {
				require.Less(t, short.GetNext().GetSeq(), later[taken].seq)
			}
		})
	}, small)
}
