package idempotency_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

func TestAKeyNamesOneTurn(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{IdempotencyKey: "k", Input: "hello"})
		require.Equal(t, id, l.put(&pb.PutRequest{IdempotencyKey: "k", Input: "hello", OnBusy: sessionv1.OnBusy_ON_BUSY_REJECT}))
		_, err := l.tryPut(&pb.PutRequest{IdempotencyKey: "k", Input: "other"})
		servicetest.RequireReason(t, fault.KeyReused, err)
		require.Equal(t, []string{id}, l.all())

		require.NotEqual(t, l.put(&pb.PutRequest{Input: "same"}), l.put(&pb.PutRequest{Input: "same"}))
		require.Nil(t, l.find(id+"x").GetEntry())
		require.Nil(t, l.find("nonsense").GetEntry())
	})
}

func TestAKeyStillNamesItsTurnJustAfterItHasEnded(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.run(&pb.PutRequest{IdempotencyKey: "k", Input: "hello"}, succeeded)
		require.Equal(t, id, l.put(&pb.PutRequest{IdempotencyKey: "k", Input: "hello"}))
		require.Equal(t, succeeded, l.state(id))
		require.Equal(t, []string{id}, l.all())
		require.Zero(t, l.head().GetQueued())
	})
}

func TestOddIDsAndTextsStayApartAndExact(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for _, key := range servicetest.OddIDs {
			l := l.of(key)
			id := l.put(&pb.PutRequest{IdempotencyKey: "$k", Input: servicetest.OddText + key})
			l.start(id, 1)
			cause := &sessionv1.TurnError{Reason: "$why", Message: servicetest.OddText}
			l.viewOf(l.rpc.End(t.Context(), &pb.EndRequest{SessionKey: key, TurnId: id, State: failed, Answer: servicetest.OddText, Error: cause}))

			turn := l.find(id).GetEntry().GetTurn()
			require.Equal(t, servicetest.OddText+key, turn.GetInput())
			require.Equal(t, servicetest.OddText, turn.GetAnswer())
			require.Equal(t, servicetest.OddText, turn.GetError().GetMessage())
			require.Equal(t, []string{id}, l.all())
		}
	})
}

func TestRivalsOnTwoReplicasAgree(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		replicas := []ledger{l, start(t, l.url)}
		var inserted, started atomic.Int32
		var rivals sync.WaitGroup
		for i := range 20 {
			rivals.Go(func() {
				res, err := replicas[i%2].tryPut(&pb.PutRequest{IdempotencyKey: fmt.Sprint(i / 2)})
				assert.NoError(t, err)
				if res.GetInserted() {
					inserted.Add(1)
				}
				first, err := replicas[i%2].tryStart(int64(i + 1))
				assert.NoError(t, err)
				if first.GetStarted() {
					started.Add(1)
				}
			})
		}
		rivals.Wait()
		require.EqualValues(t, 10, inserted.Load())
		require.EqualValues(t, 1, started.Load())
		require.Len(t, l.all(), 10)
		require.EqualValues(t, 9, l.head().GetQueued())
	})
}

func TestARefusalLeavesNoEntry(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first, second := l.put(&pb.PutRequest{}), l.put(&pb.PutRequest{})
		_, err := l.tryPut(&pb.PutRequest{IdempotencyKey: "k", OnBusy: sessionv1.OnBusy_ON_BUSY_REJECT})
		servicetest.RequireReason(t, fault.Busy, err)
		_, err = l.tryPut(&pb.PutRequest{IdempotencyKey: "k", StartFence: 1})
		servicetest.RequireReason(t, fault.Busy, err)
		_, err = l.tryPut(&pb.PutRequest{IdempotencyKey: "k"})
		servicetest.RequireReason(t, fault.QueueFull, err)
		require.Equal(t, []string{first, second}, l.all())

		l.start(first, 1)
		l.put(&pb.PutRequest{IdempotencyKey: "k", Input: "the key was never taken"})
	}, func(c *idempotency.Config) { c.MaxQueuedTurns = 2 })
}

func TestOnBusyInterruptFlagsOnlyForANewKey(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.put(&pb.PutRequest{StartFence: 1})
		second := l.put(&pb.PutRequest{IdempotencyKey: "k", OnBusy: sessionv1.OnBusy_ON_BUSY_INTERRUPT})
		require.True(t, l.head().GetRunning().GetInterrupted())

		l.end(first, interrupted, "")
		l.start(second, 1)
		l.put(&pb.PutRequest{IdempotencyKey: "k", OnBusy: sessionv1.OnBusy_ON_BUSY_INTERRUPT})
		require.False(t, l.head().GetRunning().GetInterrupted())
	})
}

func TestASuspendedTurnIsResumedOnceWhileItIsLast(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		resume := func(id, key string) *pb.PutRequest {
			return &pb.PutRequest{IdempotencyKey: key, Resumes: id, SuspendedTurnId: id}
		}
		refused := func(req *pb.PutRequest) {
			t.Helper()
			_, err := l.tryPut(req)
			servicetest.RequireReason(t, fault.NotResumable, err)
		}
		asked := l.run(&pb.PutRequest{}, suspended)
		refused(&pb.PutRequest{Resumes: asked})
		approval := l.put(resume(asked, "first"))
		require.Equal(t, approval, l.put(resume(asked, "first")))
		refused(resume(asked, "second"))
		l.recover(l.start(approval, 1), 2)
		refused(resume(asked, "second"))

		asked = l.run(&pb.PutRequest{}, suspended)
		other := l.put(&pb.PutRequest{})
		refused(resume(asked, "while other input waits"))
		l.start(other, 1)
		l.end(other, succeeded, "")
		refused(resume(asked, "from a stale look at the record"))
	})
}

func TestSweepersShareTheUnfinishedSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		take := func(uncheckedFor time.Duration) []string {
			res, err := l.rpc.TakeUnchecked(t.Context(), &pb.TakeUncheckedRequest{UncheckedFor: durationpb.New(uncheckedFor), Limit: 10})
			require.NoError(t, err)
			return res.GetSessionKeys()
		}
		l.of("queued").put(&pb.PutRequest{})
		l.of("running").put(&pb.PutRequest{StartFence: 1})
		l.of("closed").close(0)
		l.run(&pb.PutRequest{}, succeeded)
		last := l.run(&pb.PutRequest{}, succeeded)
		require.Empty(t, take(time.Hour))

		endings := l.head().GetUnsettled()
		l.markSettled(endings[0].GetNumber())
		require.Equal(t, last, l.head().GetUnsettled()[0].GetTurnId())
		require.ElementsMatch(t, []string{"queued", "running", "closed", "s"}, take(0))

		l.markSettled(endings[1].GetNumber())
		require.ElementsMatch(t, []string{"queued", "running", "closed"}, take(0))
	})
}

func TestDeletingAGenerationSparesTheNext(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		old, waiting := l.put(&pb.PutRequest{IdempotencyKey: "k", Input: "old", StartFence: 1}), l.put(&pb.PutRequest{})
		l.close(0)
		require.True(t, l.head().GetRunning().GetInterrupted())
		_, err := l.tryPut(&pb.PutRequest{})
		servicetest.RequireReason(t, fault.Deleting, err)
		l.end(old, interrupted, "")
		require.Nil(t, l.startFirst(1))
		l.end(waiting, succeeded, "")
		require.Equal(t, queued, l.state(waiting), "an entry that is being erased is not written")

		l.reopen(0)
		require.Empty(t, l.all())
		require.Empty(t, l.head().GetAgent())
		require.Empty(t, l.put(&pb.PutRequest{Generation: 0}), "a Submit that saw the deleted record adds nothing")

		fresh := l.put(&pb.PutRequest{Generation: 1, IdempotencyKey: "k", Input: "new"})
		require.NotEqual(t, old, fresh)
		l.close(0)
		l.reopen(0)
		require.Equal(t, []string{fresh}, l.all())
		require.Nil(t, l.startFirst(2), "the claim is of the deleted generation")
		l.in(1).start(fresh, 2)
	})
}

func TestListPagesByCountAndSize(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		large := strings.Repeat("x", 3<<20)
		ids := []string{
			l.run(&pb.PutRequest{Input: large}, succeeded), l.put(&pb.PutRequest{Input: large}), l.put(&pb.PutRequest{Input: "small"}),
		}
		got, page := l.list(&pb.ListRequest{})
		require.Equal(t, ids[:2], got)
		require.True(t, page.GetMore())

		got, page = l.list(&pb.ListRequest{AfterSeq: page.GetEntries()[1].GetSeq()})
		require.Equal(t, ids[2:], got)
		require.False(t, page.GetMore())
		require.Equal(t, "small", page.GetEntries()[0].GetTurn().GetInput())

		got, page = l.list(&pb.ListRequest{State: queued, Limit: 1, Brief: true})
		require.Equal(t, ids[1:2], got)
		require.True(t, page.GetMore())
		require.Empty(t, page.GetEntries()[0].GetTurn().GetInput())

		got, page = l.list(&pb.ListRequest{Reverse: true, Limit: 2})
		require.Equal(t, []string{ids[2], ids[1]}, got)
		require.True(t, page.GetMore())
		got, page = l.list(&pb.ListRequest{Reverse: true, AfterSeq: page.GetEntries()[1].GetSeq()})
		require.Equal(t, ids[:1], got)
		require.False(t, page.GetMore())
		require.Equal(t, large, page.GetEntries()[0].GetTurn().GetInput())
		got, _ = l.list(&pb.ListRequest{Reverse: true, State: queued, Brief: true})
		require.Equal(t, []string{ids[2], ids[1]}, got)
	})
}
