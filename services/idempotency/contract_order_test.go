package idempotency_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func (l ledger) putWith(priorities ...sessionv1.Priority) (turnIDs []string) {
	for _, priority := range priorities {
		turnIDs = append(turnIDs, l.put(&pb.PutRequest{Priority: priority, MaxAttempts: 2}))
	}
	return turnIDs
}

// forgetQueue stores the head as format 1 had it.
func (l ledger) forgetQueue() {
	heads, head := store.New(servicetest.Open(l.t, l.url)), l.head()
	found, err := heads.Load(l.t.Context(), l.key, store.Ref{})
	require.NoError(l.t, err)
	head.Queue = nil
	state, err := proto.Marshal(head)
	require.NoError(l.t, err)
	require.NoError(l.t, heads.Save(l.t.Context(), l.key,
		store.Change{Expected: found.Head.Revision, Head: store.Head{Revision: 7, State: state}, Unfinished: true}))
}

func TestTurnsStartByPriorityAndThenInTheOrderTheyWerePut(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		require.Nil(t, l.startFirst(1), "the session is unknown")
		ids := l.putWith(later, normal, urgent, 0, normal, later, urgent)
		l.interrupt(ids[3])
		require.Equal(t, []string{ids[2], ids[6], ids[1], ids[4], ids[0], ids[5]}, l.drain(1))
		require.Nil(t, l.head().GetQueue())
	})
}

func TestATurnThatIsQueuedAgainKeepsItsPlace(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		ids := l.putWith(normal, normal)
		run := l.start(ids[0], 1)
		since := l.putWith(normal, urgent)
		require.Nil(t, l.startFirst(2), "one is running")
		l.recover(run, 2)
		require.Equal(t, []string{since[1], ids[0], ids[1], since[0]}, l.drain(2))
	})
}

func TestTurnsQueuedInFormat1StartInOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		run := l.start(l.putWith(normal)[0], 1)
		old := l.putWith(later, normal, urgent, normal)
		l.forgetQueue()

		since := l.putWith(urgent, normal)
		l.interrupt(old[1])
		l.recover(run, 2)
		require.Equal(t, []string{old[2], since[0], run.GetTurnId(), old[3], since[1], old[0]}, l.drain(2))
		require.Zero(t, l.head().GetQueued())
	})
}

func TestALongQueueKeepsItsHeadSmallAndItsOrder(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.SQLite(t), func(c *idempotency.Config) { c.MaxQueuedTurns = 2000 })
	// More than the one page in which a queue is rebuilt.
	ids := l.putWith(append(slices.Repeat([]sessionv1.Priority{normal}, 1001), urgent)...)
	require.Less(t, proto.Size(l.head()), 100)

	l.forgetQueue()
	l.end(l.start(ids[1001], 1).GetTurnId(), succeeded, "")
	l.start(ids[0], 1)
	require.EqualValues(t, 1000, l.head().GetQueued())
}

func TestImportedTurnsStartInOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		var turns []*sessionv1.ExportedTurn
		for i, priority := range []sessionv1.Priority{later, normal, urgent, normal} {
			turns = append(turns, queuedTurn(10*(i+1), fmt.Sprint(i)))
			turns[i].Turn.Priority = priority
		}
		l.importer("i", 0, 1).begin(len(turns), turns...).finish()
		require.Equal(t, []string{"t30-2", "t20-1", "t40-3", "t10-0"}, l.drain(2))
	})
}
