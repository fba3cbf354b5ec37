package inbox_test

import (
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/inbox"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// deliverInTurn lets the database's clock move on after each delivery, since MongoDB's counts only milliseconds.
func (r replica) deliverInTurn(keys ...string) {
	for _, key := range keys {
		r.deliver(key)
		r.await(func() bool {
			loaded, err := r.store.Load(r.t.Context(), key)
			return err == nil && loaded.Now.After(loaded.QueuedAt)
		})
	}
}

func TestSessionsKeepTheirPlaceUntilAcknowledged(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliverInTurn("c", "a", "b", "c")
		require.Equal(t, 3, r.ready())
		require.Equal(t, 2, r.peekAs("", agent, 2))
		require.Equal(t, "c", r.take().GetSessionKey())
		require.Equal(t, 2, r.ready())

		r.deliver("c")
		taken := r.take()
		require.Equal(t, "c", taken.GetSessionKey(), "a delivery ends the hiding")
		r.ack(taken)
		r.deliverInTurn("d", "c")
		require.Equal(t, []string{"a", "b", "d", "c"}, r.takeAll())
		require.Zero(t, r.ready())
	})
}

func TestHidingRunsOutWithNoWrite(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s")
		taken := r.takeAs("", agent, brief)
		r.await(func() bool { return r.ready() == 1 })
		r.ack(taken)
		require.Zero(t, r.ready(), "a late receipt is still good")
	})
}

func TestADeliveryOrAnotherTakerVoidsAReceipt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s")
		first := r.takeAs("", agent, brief)
		r.await(func() bool { return r.ready() == 1 })
		r.deliver("s")
		r.ack(first)
		require.Equal(t, 1, r.ready())

		second := r.takeAs("", agent, brief)
		r.await(func() bool { return r.take().GetSessionKey() == "s" })
		before := r.mailbox("s")
		r.ack(second)
		require.Equal(t, before, r.mailbox("s"))
	})
}

func TestReceiptsDoNotRepeatAfterARestore(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s")
		backup, lost := r.mailbox("s"), r.take()
		require.NoError(t, r.store.Save(t.Context(), "s", r.mailbox("s"), backup))
		require.Equal(t, "s", r.take().GetSessionKey())
		r.ack(lost)
		require.NotZero(t, r.mailbox("s").QueuedAt)
	})
}

func TestCallsThatChangeNothingWriteNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.ack(&inboxv1.TakeReadyResponse{SessionKey: "s", Receipt: 1})
		require.Zero(t, r.mailbox("s"))

		r.deliverAs("s", 2, agent)
		before := r.mailbox("s")
		r.deliverAs("s", 1, agent)
		r.purge("s", 1)
		require.Equal(t, 1, r.ready())
		require.Zero(t, r.takeAs("", "other", long).GetReceipt())
		require.Equal(t, before, r.mailbox("s"))
	})
}

func TestOnlyANewerGenerationChangesTheAgent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliverAs("s", 1, agent)
		r.deliverAs("s", 1, "heir")
		require.Equal(t, 1, r.ready())
		r.deliverAs("s", 2, "heir")
		require.Empty(t, r.takeAll())
		require.EqualValues(t, 2, r.takeAs("", "heir", long).GetGeneration())
	})
}

func TestPurgeEndsAGenerationAndThoseBeforeIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s", "bystander")
		for _, key := range []string{"s", "unknown"} {
			r.purge(key, 1)
			r.deliverAs(key, 1, agent)
			require.Empty(t, r.mailbox(key).AgentKey)
		}
		require.Equal(t, []string{"bystander"}, r.takeAll())

		r.deliverAs("s", 2, "heir")
		require.Equal(t, "s", r.takeAs("", "heir", long).GetSessionKey())
	})
}

func TestRivalTakersGetDifferentSessionsOfTheirOwnAgent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		replicas, agents := r.withPeer(), []string{"x", "y", "z"}
		want, taken := make([]string, 24), make([]string, 24)
		var callers sync.WaitGroup
		for i := range want {
			want[i] = fmt.Sprint(agents[i%3], " got ", i)
			callers.Go(func() { replicas[i%2].deliverAs(fmt.Sprint(i), 0, agents[i%3]) })
		}
		callers.Wait()
		for i := range taken {
			callers.Go(func() {
				offer := replicas[i%2].takeAs("", agents[i%3], long)
				taken[i] = agents[i%3] + " got " + offer.GetSessionKey()
				replicas[i%2].ack(offer)
			})
		}
		callers.Wait()
		require.ElementsMatch(t, want, taken)
		for i := range want {
			require.Zero(t, r.mailbox(fmt.Sprint(i)).QueuedAt)
		}
	})
}

func TestADeliveryThatRacesAnAckIsOffered(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		peer := r.withPeer()[1]
		r.deliver("s")
		for range 25 {
			taken := r.take()
			require.Equal(t, "s", taken.GetSessionKey())
			var rivals sync.WaitGroup
			rivals.Go(func() { peer.deliver("s") })
			rivals.Go(func() { r.ack(taken) })
			rivals.Wait()
		}
	})
}

func TestAStaleSaveChangesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s")
		beforeTake := r.mailbox("s")
		r.take()
		taken := r.mailbox("s")
		for _, stale := range []store.Mailbox{{}, beforeTake} {
			require.ErrorIs(t, r.store.Save(t.Context(), "s", stale, beforeTake), cas.ErrConflict)
		}
		require.Equal(t, taken, r.mailbox("s"))
	})
}

func TestTheSweeperRemovesOnlyMailboxesThatHaveLeftTheQueue(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.purge("recent", 0)
		hasty := start(t, r.url, inbox.Config{ExpiryInterval: brief, KeepEmpty: brief})
		hasty.deliver("again")
		hasty.ack(hasty.take())
		hasty.deliver("again")
		hasty.take()
		hasty.purge("purged", 0)
		hasty.deliver("acknowledged")
		stale := r.mailbox("acknowledged")
		hasty.ack(hasty.take())

		r.await(func() bool { return r.mailbox("purged").Revision == 0 && r.mailbox("acknowledged").Revision == 0 })
		require.NotZero(t, r.mailbox("recent"))
		require.NotZero(t, r.mailbox("again"))
		require.ErrorIs(t, r.store.Save(t.Context(), "acknowledged", stale, stale), cas.ErrConflict)
	})
}

func TestOddIDsAndTenantsAreKeptApart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, key := range servicetest.OddIDs {
			_, id := keys.Split(key)
			r.deliverAs(key, 0, id)
		}
		for _, key := range servicetest.OddIDs {
			tenant, id := keys.Split(key)
			require.Equal(t, 1, r.peekAs(tenant, id, 10))
			require.Equal(t, key, r.takeAs(tenant, id, long).GetSessionKey())
			r.purge(key, 0)
		}
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		refused := func(field string) func(any, error) {
			return func(_ any, err error) {
				t.Helper()
				servicetest.RequireReason(t, fault.InvalidField, err)
				require.ErrorContains(t, err, field)
			}
		}
		ctx, hideFor := t.Context(), durationpb.New(long)
		for field, req := range map[string]*inboxv1.DeliverRequest{
			"sessionKey": {SessionKey: "s\x00", Agent: agent},
			"agent":      {SessionKey: "s"},
			"generation": {SessionKey: "s", Agent: agent, Generation: -1},
		} {
			refused(field)(r.rpc.Deliver(ctx, req))
		}
		refused("limit")(r.rpc.Peek(ctx, &inboxv1.PeekRequest{Agent: agent}))
		refused("receipt")(r.rpc.Ack(ctx, &inboxv1.AckRequest{SessionKey: "s"}))
		refused("generation")(r.rpc.Purge(ctx, &inboxv1.PurgeRequest{SessionKey: "s", Generation: math.MaxInt64}))
		refused("hideFor")(r.rpc.TakeReady(ctx, &inboxv1.TakeReadyRequest{Agent: agent}))
		refused("tenant")(r.rpc.TakeReady(ctx, &inboxv1.TakeReadyRequest{Tenant: "\x00", Agent: agent, HideFor: hideFor}))
		refused("agent")(r.rpc.TakeReady(ctx, &inboxv1.TakeReadyRequest{Agent: keys.Scope("one", agent), HideFor: hideFor}))
		require.Zero(t, r.mailbox("s"))
	})
}
