package inbox_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

// modelMailbox is one session. No hold runs out by itself.
type modelMailbox struct {
	generation, fence int64
	released, hidden  bool
	items             map[string]*inboxv1.Item
}

func (m *modelMailbox) ready() bool { return len(m.items) > 0 && !m.hidden }

func (m *modelMailbox) moveTo(generation int64) {
	if generation > m.generation {
		m.generation = generation
		clear(m.items)
	}
}

func (m *modelMailbox) queue() (turnIDs []string) {
	for _, item := range slices.SortedFunc(maps.Values(m.items), func(a, b *inboxv1.Item) int {
		return cmp.Or(cmp.Compare(a.GetPriority(), b.GetPriority()), cmp.Compare(a.GetSeq(), b.GetSeq()))
	}) {
		turnIDs = append(turnIDs, item.GetTurnId())
	}
	return turnIDs
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, first replica) {
		w, replicas, sessions := servicetest.NewWalk(t), first.withPeer(), []string{"a", "A", "{a}"}
		model := map[string]*modelMailbox{}
		for _, key := range sessions {
			model[key] = &modelMailbox{items: map[string]*inboxv1.Item{}}
		}
		// A turn always has the same place, as the ledger gives it.
		someItem := func() *inboxv1.Item {
			seq := 1 + w.Int64N(12)
			return &inboxv1.Item{TurnId: fmt.Sprint("turn ", seq), Priority: sessionv1.Priority(1 + seq%3), Seq: seq}
		}
		var (
			r    replica
			key  string
			want *modelMailbox
		)
		w.Run(func() {
			r, key = servicetest.Pick(w, replicas...), servicetest.Pick(w, sessions...)
			want = model[key]
		}, map[string]servicetest.Move{
			"deliver": {Weight: 8, Make: func() {
				generation, items := w.Near(want.generation), []*inboxv1.Item{someItem(), someItem()}
				ready := r.deliverAs(key, generation, agent, items...)
				if want.moveTo(generation); generation == want.generation {
					for _, item := range items {
						want.items[item.GetTurnId()] = item
					}
				}
				require.Equal(t, want.ready(), ready)
			}},
			"ack": {Weight: 6, Make: func() {
				gone := []string{someItem().GetTurnId(), servicetest.Pick(w, append(want.queue(), "unknown")...)}
				r.ack(key, gone...)
				maps.DeleteFunc(want.items, func(turnID string, _ *inboxv1.Item) bool { return slices.Contains(gone, turnID) })
			}},
			"purge": {Weight: 1, Make: func() {
				generation := w.Near(want.generation)
				r.purge(key, generation)
				want.moveTo(generation + 1)
			}},
			"hold": {Weight: 2, Make: func() {
				fence := max(want.fence+w.Int64N(3)-1, 1)
				if r.hold(key, fence, long); fence > want.fence || (fence == want.fence && !want.released) {
					want.fence, want.released, want.hidden = fence, false, true
				}
			}},
			"let go": {Weight: 4, Make: func() {
				fence := max(w.Near(want.fence), 1)
				readyAgent := r.letGo(key, fence)
				if fence >= want.fence {
					want.fence, want.released, want.hidden = fence, true, false
				}
				require.Equal(t, want.ready(), readyAgent == agent)
			}},
			"take": {Weight: 3, Make: func() {
				offer := r.takeAs("", agent, long)
				if taken := model[offer.GetSessionKey()]; taken != nil {
					require.True(t, taken.ready())
					require.Equal(t, taken.generation, offer.GetGeneration())
					taken.hidden = true
					return
				}
				require.False(t, slices.ContainsFunc(slices.Collect(maps.Values(model)), (*modelMailbox).ready), "a ready session was not offered")
			}},
		}, func() { require.Equal(t, want.queue(), r.queue(key)) })
	})
}
