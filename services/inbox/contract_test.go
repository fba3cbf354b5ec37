package inbox_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/inbox"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

func numbered(count int) (ids []string) {
	for i := range count {
		ids = append(ids, fmt.Sprint(i))
	}
	return ids
}

func TestItemsWaitByPriorityThenSeqUntilAcknowledged(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.Empty(t, r.queue("s"))
		for _, item := range []*inboxv1.Item{
			{TurnId: "later", Seq: 1, Priority: sessionv1.Priority_PRIORITY_LATER},
			{TurnId: "next 4", Seq: 4, Priority: sessionv1.Priority_PRIORITY_NEXT},
			{TurnId: "unspecified", Seq: 3},
			{TurnId: "next 2", Seq: 2, Priority: sessionv1.Priority_PRIORITY_NEXT},
			{TurnId: "now", Seq: math.MaxInt64, Priority: sessionv1.Priority_PRIORITY_NOW},
		} {
			r.deliverAs("s", 0, agent, item)
		}
		head := r.peek("s", 1)
		require.Len(t, head, 1)
		require.Equal(t, sessionv1.Priority_PRIORITY_NOW, head[0].GetPriority())
		require.EqualValues(t, int64(math.MaxInt64), head[0].GetSeq())
		require.Equal(t, []string{"now", "next 2", "unspecified", "next 4", "later"}, r.queue("s"))

		r.ack("s", "now", "missing", "next 4", "now")
		require.Equal(t, []string{"next 2", "unspecified", "later"}, r.queue("s"))
		require.Equal(t, 3, r.mailbox("s").ItemCount)
		r.ack("s", "next 2", "unspecified", "later")
		require.Empty(t, r.queue("s"))
		require.Empty(t, r.take())
	})
}

func TestAHundredItemsAtOnceKeepTheirOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		batch := items(numbered(100)...)
		slices.Reverse(batch)
		r.deliverAs("batch", 0, agent, batch...)
		require.Equal(t, numbered(100), r.queue("batch"))

		var senders sync.WaitGroup
		for _, sender := range r.withPeer() {
			for _, item := range batch {
				senders.Go(func() { sender.deliverAs("raced", 0, agent, item) })
			}
		}
		senders.Wait()
		require.Equal(t, numbered(100), r.queue("raced"))
		require.Equal(t, 100, r.mailbox("raced").ItemCount)
	})
}

func TestCallsThatChangeNothingWriteNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.False(t, r.deliverAs("s", 3, agent))
		r.ack("s", "t")
		require.Zero(t, r.mailbox("s"))

		require.True(t, r.deliver("s", "t", "t"))
		before := r.mailbox("s")
		require.True(t, r.deliver("s", "t"), "a retry must still wake a worker")
		r.ack("s", "missing")
		require.Empty(t, r.takeAs("", "other", long).GetSessionKey())
		require.Equal(t, before, r.mailbox("s"))
		require.Equal(t, []string{"t"}, r.queue("s"))
	})
}

func TestANewerGenerationReplacesTheOlder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliverAs("s", 1, agent, items("old", "same")...)
		require.True(t, r.deliverAs("s", 2, "heir", items("same", "new")...))
		r.deliverAs("s", 1, agent, items("late")...)
		r.purge("s", 1)
		require.Equal(t, []string{"same", "new"}, r.queue("s"))
		require.Empty(t, r.take())
		require.EqualValues(t, 2, r.takeAs("", "heir", long).GetGeneration())

		r.deliverAs("s", 3, agent)
		require.Empty(t, r.queue("s"))
	})
}

func TestPurgeEndsAGenerationAndThoseBeforeIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s", "t")
		r.deliver("bystander", "t")
		for _, key := range []string{"s", "unknown"} {
			r.purge(key, 1)
			require.False(t, r.deliverAs(key, 1, agent, items("late")...))
			require.Empty(t, r.queue(key))
			require.Empty(t, r.mailbox(key).AgentKey)
		}
		require.Equal(t, []string{"bystander"}, r.takeAll())
		require.Equal(t, []string{"t"}, r.queue("bystander"))

		require.True(t, r.deliverAs("s", 2, "heir", items("t")...))
		require.Equal(t, "s", r.takeAs("", "heir", long).GetSessionKey())
	})
}

func TestSessionsAreOfferedLongestReadyFirst(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, key := range []string{"c", "a", "b"} {
			r.deliver(key, "first")
		}
		r.deliver("c", "second")
		require.Equal(t, "c", r.take())
		require.False(t, r.deliver("c", "third"), "it is hidden")
		r.hold("c", 1, long)
		require.Equal(t, agent, r.letGo("c", 1))
		r.deliver("d", "first")
		require.Equal(t, agent, r.letGo("c", 1), "a retry must still wake a worker")
		require.Equal(t, []string{"a", "b", "c", "d"}, r.takeAll())
	})
}

func TestAHoldHidesItemsThatArriveLater(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.hold("s", 1, long)
		require.False(t, r.deliver("s", "first"))
		r.ack("s", "first")
		require.False(t, r.deliverAs("s", 1, agent, items("second")...))
		require.Empty(t, r.take())
		require.Equal(t, agent, r.letGo("s", 1))
		require.Equal(t, "s", r.take())
	})
}

func TestHoldsAndHidingRunOutWithNoWrite(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s", "t")
		require.Equal(t, "s", r.takeAs("", agent, brief).GetSessionKey())
		r.await(func() bool { return r.take() == "s" })

		r.hold("s", 1, brief) // In place of the long hiding.
		r.await(func() bool { return r.deliver("s", "t") })
		r.hold("s", 1, long)
		require.Empty(t, r.take())
		r.hold("s", 1, brief)
		r.await(func() bool { return r.take() == "s" })
	})
}

func TestLateHoldsAndReleasesAreIgnored(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.Empty(t, r.letGo("s", 1), "it has no items")
		r.hold("s", 1, long)
		require.True(t, r.deliver("s", "t"))

		r.hold("s", 3, long)
		held := r.mailbox("s")
		r.hold("s", 2, brief)
		require.Empty(t, r.letGo("s", 2))
		require.Empty(t, r.letGo("s", 0))
		require.Equal(t, held, r.mailbox("s"))

		require.Equal(t, agent, r.letGo("s", 4))
		r.hold("s", 3, long)
		r.hold("s", 4, long)
		require.Equal(t, "s", r.take())
	})
}

func TestLetGoEndsHidingWithoutAHold(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s", "t")
		for range 2 {
			require.Equal(t, []string{"s"}, r.takeAll())
			require.Equal(t, agent, r.letGo("s", 0))
		}
		r.hold("s", 1, long)
		require.Empty(t, r.take())
	})
}

func TestRivalTakersGetDifferentSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		sessions, replicas := numbered(16), r.withPeer()
		for _, key := range sessions {
			r.deliver(key, "t")
		}
		taken := make([]string, len(sessions))
		var takers sync.WaitGroup
		for i := range taken {
			takers.Go(func() { taken[i] = replicas[i%2].take() })
		}
		takers.Wait()
		require.ElementsMatch(t, sessions, taken)
	})
}

func TestADeliveryThatRacesTheLastAckIsOffered(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		peer := r.withPeer()[1]
		r.deliver("s", "0")
		for round := range int64(25) {
			next := fmt.Sprint(round + 1)
			r.hold("s", round+1, long)
			var rivals sync.WaitGroup
			rivals.Go(func() { peer.deliver("s", next) })
			rivals.Go(func() {
				r.ack("s", fmt.Sprint(round))
				r.letGo("s", round+1)
			})
			rivals.Wait()
			require.Equal(t, []string{next}, r.queue("s"))
			require.Equal(t, "s", r.take())
		}
	})
}

func TestAStaleSaveChangesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver("s", "t")
		beforeTake := r.mailbox("s").Revision
		r.take()
		taken := r.mailbox("s")
		for _, stale := range []store.Change{
			{Expected: 0, Clear: true},
			{Expected: beforeTake, Remove: []string{"t"}, Add: []store.Item{{TurnID: "stale"}}},
		} {
			stale.SessionKey, stale.Revision = "s", stale.Expected+1
			require.ErrorIs(t, r.store.Save(t.Context(), stale), cas.ErrConflict)
		}
		require.Equal(t, taken, r.mailbox("s"))
		require.Equal(t, []string{"t"}, r.queue("s"))
	})
}

func TestTheSweeperRemovesOnlyEmptyMailboxesThatNobodyHolds(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.letGo("recent", 1)
		hasty := start(t, r.url, inbox.Config{ExpiryInterval: brief, KeepEmpty: brief})
		hasty.hold("held", 1, long)
		hasty.letGo("waiting", 1)
		hasty.deliver("waiting", "t")
		hasty.hold("abandoned", 1, brief)
		hasty.deliver("drained", "t")
		stale := store.Change{SessionKey: "drained", Expected: r.mailbox("drained").Revision}
		hasty.ack("drained", "t")

		r.await(func() bool { return r.mailbox("abandoned").Revision == 0 && r.mailbox("drained").Revision == 0 })
		require.NotZero(t, r.mailbox("recent"))
		require.NotZero(t, r.mailbox("held"))
		require.Equal(t, []string{"waiting"}, r.takeAll())

		require.ErrorIs(t, r.store.Save(t.Context(), stale), cas.ErrConflict)
		r.deliver("drained", "t")
		require.ErrorIs(t, r.store.Save(t.Context(), stale), cas.ErrConflict, "its successor has had as many writes")
	})
}

func TestOddIDsAreKeptApart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		turnIDs := slices.DeleteFunc(slices.Clone(servicetest.OddIDs), func(key string) bool {
			tenant, _ := keys.Split(key)
			return tenant != keys.DefaultTenant
		})
		turnIDs = append(turnIDs, "NULL", "a,b")
		for _, key := range servicetest.OddIDs {
			_, id := keys.Split(key)
			r.deliverAs(key, 0, id, items(turnIDs...)...)
		}
		for _, key := range servicetest.OddIDs {
			tenant, id := keys.Split(key)
			require.Equal(t, key, r.takeAs(tenant, id, long).GetSessionKey())
			require.Equal(t, id, r.letGo(key, 1))
			require.Equal(t, turnIDs, r.queue(key))
			r.ack(key, turnIDs[1:]...)
			require.Equal(t, turnIDs[:1], r.queue(key))
		}
	})
}

func TestTenantsAreKeptApart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.deliver(keys.Scope("one", "s"), "t")
		r.purge("s", 0)
		r.hold(keys.Scope("two", "s"), 1, long)
		require.Empty(t, r.take())
		require.Empty(t, r.takeAs("two", agent, long).GetSessionKey())
		require.Equal(t, keys.Scope("one", "s"), r.takeAs("one", agent, long).GetSessionKey())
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
			"sessionKey": {SessionKey: "s\x00", Agent: agent, Items: items("t")},
			"agent":      {SessionKey: "s", Items: items("t")},
			"generation": {SessionKey: "s", Agent: agent, Generation: -1, Items: items("t")},
			"turnId":     {SessionKey: "s", Agent: agent, Items: items("t", "\x00")},
			"priority":   {SessionKey: "s", Agent: agent, Items: []*inboxv1.Item{{TurnId: "t", Priority: 9}}},
		} {
			refused(field)(r.rpc.Deliver(ctx, req))
		}
		refused("limit")(r.rpc.Peek(ctx, &inboxv1.PeekRequest{SessionKey: "s"}))
		refused("turnIds")(r.rpc.Ack(ctx, &inboxv1.AckRequest{SessionKey: "s", TurnIds: []string{"\x00"}}))
		refused("generation")(r.rpc.Purge(ctx, &inboxv1.PurgeRequest{SessionKey: "s", Generation: math.MaxInt64}))
		refused("ttl")(r.rpc.Hold(ctx, &inboxv1.HoldRequest{SessionKey: "s", Fence: 1}))
		refused("hideFor")(r.rpc.TakeReady(ctx, &inboxv1.TakeReadyRequest{Agent: agent}))
		refused("tenant")(r.rpc.TakeReady(ctx, &inboxv1.TakeReadyRequest{Tenant: "\x00", Agent: agent, HideFor: hideFor}))
		refused("agent")(r.rpc.TakeReady(ctx, &inboxv1.TakeReadyRequest{Agent: keys.Scope("one", agent), HideFor: hideFor}))
		require.Zero(t, r.mailbox("s"))
	})
}
