package idempotency_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func TestFindHeadsLeavesOutIdleSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		require.Empty(t, l.findHeads())
		l.run(&pb.PutRequest{}, succeeded)
		l.markSettled(l.head().GetLastNumber())
		l.of("unsettled").run(&pb.PutRequest{}, succeeded)
		l.of("running").put(&pb.PutRequest{StartFence: 1, HolderId: "holder"})
		l.of("running").put(&pb.PutRequest{})
		l.of("closed").close(0)
		l.of("yielding").askYield(1, "holder")
		l.of("importing").importer("i", 0, 1).begin(1)
		l.of("not asked for").put(&pb.PutRequest{})
		active := []string{"unsettled", "running", "closed", "yielding", "importing"}
		for _, key := range servicetest.OddIDs {
			active = append(active, "odd "+key)
			l.of("odd " + key).put(&pb.PutRequest{})
		}

		asked := append([]string{l.key}, active...)
		for len(asked) < 1000 {
			asked = append(asked, fmt.Sprint("unknown ", len(asked)))
		}
		heads := l.findHeads(asked...)
		require.ElementsMatch(t, active, slices.Collect(maps.Keys(heads)))
		want := &pb.Head{Agent: "agent", Queued: 1, Running: l.of("running").head().GetRunning()}
		require.True(t, proto.Equal(want, heads["running"]), heads["running"])
		require.NotNil(t, heads["closed"].GetClosedAt())
		require.Equal(t, "holder", heads["yielding"].GetYieldHolderId())
		require.Equal(t, "i", heads["importing"].GetImporting().GetImportId())
	})
}

func TestASavePreparedBeforeARestoreDoesNotApplyAfterIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		ctx, heads := t.Context(), store.New(servicetest.Open(t, l.url))
		load := func() store.Head {
			found, err := heads.Load(ctx, l.key, store.Ref{})
			require.NoError(t, err)
			return found.Head
		}
		l.askYield(1, "backed up")
		backup := load()
		l.askYield(2, "lost")
		lost := load()
		prepared := store.Change{Expected: lost.Revision, Head: store.Head{Revision: cas.NewRevision(), State: lost.State}}

		require.NoError(t, heads.Save(ctx, l.key, store.Change{Expected: lost.Revision, Head: backup}))
		// As many saves as were lost, which would bring a count back to the expected revision.
		l.askYield(2, "since")
		require.ErrorIs(t, heads.Save(ctx, l.key, prepared), cas.ErrConflict)
		require.Equal(t, "since", l.head().GetYieldHolderId())

		require.ErrorIs(t, heads.Save(ctx, "not in the backup", prepared), cas.ErrConflict)
	})
}

func TestConcurrentSessionsEachGetTheirOwnTurns(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		var sessions sync.WaitGroup
		for i := range 24 {
			sessions.Go(func() {
				l := l.of(fmt.Sprint("session ", i))
				for round := range 3 {
					text := fmt.Sprint(i, " ", round)
					_, err := l.tryPut(&pb.PutRequest{IdempotencyKey: fmt.Sprint(round), Input: text})
					assert.NoError(t, err)
					started, err := l.tryStart(1)
					assert.NoError(t, err)
					turn := started.GetView().GetEntry().GetTurn()
					assert.Equal(t, text, turn.GetInput())
					_, err = l.rpc.End(t.Context(), &pb.EndRequest{SessionKey: l.key, TurnId: turn.GetTurnId(), State: succeeded, Answer: text})
					assert.NoError(t, err)
					found, err := l.rpc.Find(t.Context(), &pb.FindRequest{SessionKey: l.key, TurnId: turn.GetTurnId()})
					assert.NoError(t, err)
					assert.Equal(t, text, found.GetView().GetEntry().GetTurn().GetAnswer())
				}
			})
		}
		sessions.Wait()
	})
}

func TestARevisionDiffersAfterEveryChangeOfItsSessionAlone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		revisions := func() map[string]int64 {
			res, err := l.rpc.Revisions(t.Context(), &pb.RevisionsRequest{SessionKeys: []string{l.key, "$other", "unknown"}})
			require.NoError(t, err)
			return res.GetRevisions()
		}
		l.of("$other").put(&pb.PutRequest{})
		id := l.put(&pb.PutRequest{})
		before := revisions()
		l.start(id, 1)
		after := revisions()
		require.NotEqual(t, before[l.key], after[l.key])
		require.NotZero(t, after["$other"])
		require.Equal(t, before["$other"], after["$other"])
		require.Zero(t, after["unknown"])
	})
}

func TestFindHeadsSkipsAHeadThatItCannotDecode(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Postgres(t))
	l.of("good").put(&pb.PutRequest{})
	l.of("broken").put(&pb.PutRequest{})
	entries := store.New(servicetest.Open(t, l.url))
	res, err := idempotency.NewHandler(idempotency.Config{}, garbled{entries}).
		FindHeads(t.Context(), &pb.FindHeadsRequest{SessionKeys: []string{"good", "broken"}})
	require.NoError(t, err)
	require.Equal(t, []string{"good"}, slices.Collect(maps.Keys(res.GetHeads())))
}

// garbled is a real store that cuts short the head of the session "broken".
type garbled struct{ store.Store }

func (s garbled) ActiveHeads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	states, err := s.Store.ActiveHeads(ctx, sessionKeys)
	if err == nil {
		states["broken"] = states["broken"][:1]
	}
	return states, err
}
