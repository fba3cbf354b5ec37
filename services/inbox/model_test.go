package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

// modelMailbox is one session. No hiding runs out by itself.
type modelMailbox struct {
	generation     int64
	queued, hidden bool
	// taken is the last receipt, which is good for as long as the session is hidden.
	taken *inboxv1.TakeReadyResponse
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, first replica) {
		w, replicas := servicetest.NewWalk(t), first.withPeer()
		model := map[string]*modelMailbox{"a": {}, "A": {}, "{a}": {}}
		ready := func() (count int) {
			for _, box := range model {
				if box.queued && !box.hidden {
					count++
				}
			}
			return count
		}
		var (
			r    replica
			key  string
			want *modelMailbox
		)
		w.Run(func() {
			r, key = servicetest.Pick(w, replicas...), servicetest.Pick(w, "a", "A", "{a}")
			want = model[key]
		}, map[string]servicetest.Move{
			"deliver": {Weight: 4, Make: func() {
				generation := w.Near(want.generation)
				if r.deliverAs(key, generation, agent); generation >= want.generation {
					want.generation, want.queued, want.hidden = generation, true, false
				}
			}},
			"take": {Weight: 4, Make: func() {
				offer := r.take()
				taken := model[offer.GetSessionKey()]
				require.Equal(t, ready() > 0, taken != nil)
				if taken != nil {
					require.True(t, taken.queued && !taken.hidden)
					require.Equal(t, taken.generation, offer.GetGeneration())
					taken.hidden, taken.taken = true, offer
				}
			}},
			"ack": {Weight: 4, Make: func() {
				if want.taken != nil {
					r.ack(want.taken)
					want.queued, want.hidden = want.queued && !want.hidden, false
				}
			}},
			"purge": {Weight: 1, Make: func() {
				generation := w.Near(want.generation)
				if r.purge(key, generation); generation >= want.generation {
					want.generation, want.queued, want.hidden = generation+1, false, false
				}
			}},
		}, func() {
			require.Equal(t, ready(), r.ready())
			require.Equal(t, want.queued, !r.mailbox(key).QueuedAt.IsZero())
		})
	})
}
