package idempotency_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

func (l ledger) snapshot(committedTurnID string) *pb.TakeSnapshotResponse {
	l.t.Helper()
	taken, err := l.rpc.TakeSnapshot(l.t.Context(), &pb.TakeSnapshotRequest{SessionKey: l.key, CommittedTurnId: committedTurnID})
	require.NoError(l.t, err)
	return taken
}

// export reads in pages of two.
func (l ledger) export(taken *pb.TakeSnapshotResponse) (turns []*sessionv1.ExportedTurn) {
	l.t.Helper()
	for req := (&pb.ExportRequest{SessionKey: l.key, Snapshot: taken.GetSnapshot(), Limit: 2}); ; {
		page, err := l.rpc.Export(l.t.Context(), req)
		require.NoError(l.t, err)
		turns = append(turns, page.GetTurns()...)
		if req.AfterSeq = page.GetNext(); req.GetAfterSeq() == 0 {
			return turns
		}
	}
}

// An importing is one claim of an import.
type importing struct {
	ledger
	importer *pb.Importer
}

func (l ledger) importer(id string, generation, fence int64) importing {
	return importing{l, &pb.Importer{ImportId: id, Generation: generation, Fence: fence}}
}

func (i importing) tryBegin(turnCount int) (*pb.PrepareImportResponse, error) {
	return i.rpc.PrepareImport(i.t.Context(), &pb.PrepareImportRequest{SessionKey: i.key, Importer: i.importer, Begin: true, Agent: "agent", TurnCount: int32(turnCount)})
}

func (i importing) tryAdd(before int, turn *sessionv1.ExportedTurn) error {
	_, err := i.rpc.Import(i.t.Context(), &pb.ImportRequest{SessionKey: i.key, Importer: i.importer, TurnsBefore: int32(before), Turn: turn})
	return err
}

// begin adds the first turns of turnCount, and makes each call twice.
func (i importing) begin(turnCount int, turns ...*sessionv1.ExportedTurn) importing {
	i.t.Helper()
	for range 2 {
		prepared, err := i.tryBegin(turnCount)
		require.NoError(i.t, err)
		require.True(i.t, prepared.GetDone())
		for before, turn := range turns {
			require.NoError(i.t, i.tryAdd(before, turn))
		}
	}
	return i
}

func (i importing) finish() {
	_, err := i.rpc.FinishImport(i.t.Context(), &pb.FinishImportRequest{SessionKey: i.key, ImportId: i.importer.GetImportId(), Generation: i.importer.GetGeneration()})
	require.NoError(i.t, err)
}

func queuedTurn(number int, key string) *sessionv1.ExportedTurn {
	return &sessionv1.ExportedTurn{IdempotencyKey: key, Turn: &sessionv1.Turn{TurnId: fmt.Sprintf("t%d-%s", number, key), State: queued, MaxAttempts: 1}}
}

func requireSameTurns(t *testing.T, want, got []*sessionv1.ExportedTurn) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		require.True(t, proto.Equal(want[i], got[i]), "want %v\n got %v", want[i], got[i])
	}
}

func TestImportedTurnsKeepTheirIDsAndKeysEvenWhereTheSeqsAreUsedUp(t *testing.T) {
	onEachBackend(t, func(t *testing.T, source ledger) {
		done := source.put(&pb.PutRequest{IdempotencyKey: "$세션", Input: servicetest.OddText, Traceparent: "trace", Labels: map[string]string{"k": "v"}})
		source.start(done, 1)
		source.end(done, failed, servicetest.OddText)
		handedBack := source.put(&pb.PutRequest{Priority: sessionv1.Priority_PRIORITY_NOW})
		run := source.start(handedBack, 1)
		source.handBack(1)
		source.recover(run, 2)
		waiting := source.put(&pb.PutRequest{IdempotencyKey: "waiting"})
		turns := source.export(source.snapshot(done))

		for deleted := range int64(2) {
			l := source.of(fmt.Sprint("tenant\x1ftarget ", deleted))
			if deleted > 0 {
				l.put(&pb.PutRequest{IdempotencyKey: "waiting"})
				l.put(&pb.PutRequest{})
				l.close(0)
				l.reopen(0)
			}
			usedUp := l.head().GetLastSeq()
			l.importer("i", deleted, 1).begin(3, turns...).finish()
			requireSameTurns(t, turns, l.export(l.snapshot(done)))
			require.Greater(t, l.find(done).GetEntry().GetSeq(), usedUp)
			require.Equal(t, servicetest.OddText, l.find(done).GetEntry().GetTurn().GetAnswer())
			require.EqualValues(t, 2, l.head().GetQueued())

			require.Equal(t, done, l.put(&pb.PutRequest{Generation: deleted, IdempotencyKey: "$세션", Input: servicetest.OddText}))
			_, err := l.tryPut(&pb.PutRequest{Generation: deleted, IdempotencyKey: "waiting", Input: "other"})
			servicetest.RequireReason(t, fault.KeyReused, err)
			fresh := l.put(&pb.PutRequest{Generation: deleted})
			require.True(t, strings.HasPrefix(fresh, "t4-"), fresh)
			for _, id := range []string{handedBack, waiting, fresh} {
				l.in(deleted).start(id, 2)
				l.end(id, succeeded, "")
				require.Equal(t, succeeded, l.state(id))
			}
			require.Equal(t, []string{done, handedBack, waiting, fresh}, l.all())
			require.EqualValues(t, 1, l.find(handedBack).GetEntry().GetHandBacks())
		}
	})
}

func TestAnExportShowsTheTurnsAsTheyWereAtItsSnapshot(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for name, c := range map[string]struct {
			maxAttempts int32
			flag        func(l ledger, id string)
			want        sessionv1.TurnState
		}{
			"last attempt": {1, func(ledger, string) {}, holderLost},
			"attempt left": {2, func(ledger, string) {}, queued},
			"interrupted":  {2, ledger.interrupt, interrupted},
			"handed back":  {1, func(l ledger, _ string) { l.handBack(1) }, queued},
		} {
			l := l.of(name)
			first, second := l.put(&pb.PutRequest{MaxAttempts: c.maxAttempts}), l.put(&pb.PutRequest{Input: "second"})
			l.start(first, 1)
			c.flag(l, first)
			taken := l.snapshot("")
			before := l.export(taken)
			require.Equal(t, c.want, before[0].GetTurn().GetState(), name)
			require.Equal(t, c.want != queued, taken.GetLostTurn().GetTurnId() == first, name)
			require.Equal(t, running, l.state(first), "the source is left alone")
			require.Nil(t, l.snapshot(first).GetSnapshot().GetRecovered(), "a turn that has committed is not recovered")

			l.end(first, succeeded, "too late")
			l.start(second, 2)
			l.end(second, succeeded, "too late")
			l.put(&pb.PutRequest{})
			requireSameTurns(t, before, l.export(taken))

			l.close(0)
			_, err := l.rpc.Export(t.Context(), &pb.ExportRequest{SessionKey: l.key, Snapshot: taken.GetSnapshot()})
			servicetest.RequireReason(t, fault.VersionMismatch, err)
		}
	})
}

func TestASnapshotNamesALostTurnThatIsNotSettled(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		lost := l.put(&pb.PutRequest{})
		l.recover(l.start(lost, 1), 2)
		l.interrupt(l.put(&pb.PutRequest{}))
		require.Equal(t, lost, l.snapshot("").GetLostTurn().GetTurnId())
		require.Nil(t, l.snapshot(l.run(&pb.PutRequest{}, succeeded)).GetLostTurn())
	})
}

func TestAnExportFailsRatherThanMissATurnThatHasExpiredSinceItsSnapshot(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		id := l.put(&pb.PutRequest{})
		taken := l.snapshot("")
		l.start(id, 1)
		l.end(id, succeeded, "")
		l.awaitExpiry(id)
		_, err := l.rpc.Export(t.Context(), &pb.ExportRequest{SessionKey: l.key, Snapshot: taken.GetSnapshot()})
		servicetest.RequireReason(t, fault.VersionMismatch, err)
	}, func(c *idempotency.Config) { c.Retention, c.ExpiryInterval = time.Millisecond, 10*time.Millisecond })
}

func TestLargeTurnsAreExportedAndErasedAFewAtATime(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		for range 9 {
			l.put(&pb.PutRequest{Input: strings.Repeat("x", limits.TextBytes)})
		}
		page, err := l.rpc.Export(t.Context(), &pb.ExportRequest{SessionKey: l.key, Snapshot: l.snapshot("").GetSnapshot(), Limit: 1000})
		require.NoError(t, err)
		require.Len(t, page.GetTurns(), 1)
		require.NotZero(t, page.GetNext())

		l.close(0)
		first, err := l.rpc.Reopen(t.Context(), &pb.ReopenRequest{SessionKey: l.key})
		require.NoError(t, err)
		require.False(t, first.GetDone())
		l.reopen(0)
		require.Empty(t, l.all())
	})
}

func TestAnImportedTurnExpiresByWhenItEnded(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		old, recent, waiting := queuedTurn(1, "old"), queuedTurn(2, "recent"), queuedTurn(3, "waiting")
		old.Turn.State, old.Turn.EndedAt = succeeded, timestamppb.New(time.Now().Add(-25*time.Hour))
		recent.Turn.State, recent.Turn.EndedAt = succeeded, timestamppb.New(time.Now().Add(-23*time.Hour))
		l.importer("i", 0, 1).begin(3, old, recent, waiting).finish()
		l.awaitExpiry("t1-old")
		require.False(t, l.turn("t2-recent").GetExpired())
		require.Equal(t, []string{"t1-old", "t2-recent", "t3-waiting"}, l.all())
	}, func(c *idempotency.Config) { c.ExpiryInterval = 10 * time.Millisecond })
}

func TestNoTurnIsReachedUntilItsImportFinishes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		ctx, i := t.Context(), l.importer("i", 0, 1).begin(1, queuedTurn(1, "k"))
		l.importer("another", 0, 1).finish()
		_, findErr := l.rpc.Find(ctx, &pb.FindRequest{SessionKey: l.key, TurnId: "t1-k"})
		_, listErr := l.rpc.List(ctx, &pb.ListRequest{SessionKey: l.key})
		_, putErr := l.tryPut(&pb.PutRequest{IdempotencyKey: "k"})
		_, startErr := l.tryStart(2)
		_, interruptErr := l.rpc.Interrupt(ctx, &pb.InterruptRequest{SessionKey: l.key, TurnId: "t1-k"})
		_, snapshotErr := l.rpc.TakeSnapshot(ctx, &pb.TakeSnapshotRequest{SessionKey: l.key})
		for _, err := range []error{findErr, listErr, putErr, startErr, interruptErr, snapshotErr} {
			servicetest.RequireReason(t, fault.Importing, err)
		}
		require.Nil(t, l.head().GetRunnableSince())
		i.finish()
		require.Equal(t, queued, l.state("t1-k"))
		require.NotNil(t, l.head().GetRunnableSince())
	})
}

func TestAnImportRefusesTurnsThatDoNotFit(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		i := l.importer("i", 0, 1).begin(3, queuedTurn(5, "a"))
		servicetest.RequireReason(t, fault.SeqGap, i.tryAdd(2, queuedTurn(7, "c")))
		servicetest.RequireReason(t, fault.InvalidField, i.tryAdd(3, queuedTurn(8, "d")))
		servicetest.RequireReason(t, fault.InvalidField, i.tryAdd(1, queuedTurn(6, "a")))
		servicetest.RequireReason(t, fault.InvalidField, i.tryAdd(1, queuedTurn(5, "b")))
		require.EqualValues(t, 1, l.head().GetImporting().GetStored())
	})
}

func TestAnImportThatIsOvertakenLeavesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		first := l.importer("first", 0, 1).begin(3, queuedTurn(1, "a"), queuedTurn(2, "b"))
		second := l.importer("second", 0, 2).begin(2, queuedTurn(1, "b"))
		servicetest.RequireReason(t, fault.LeaseLost, first.tryAdd(2, queuedTurn(3, "c")))
		listed, _ := l.list(&pb.ListRequest{Brief: true})
		require.Equal(t, []string{"t1-b"}, listed)
		require.EqualValues(t, 1, l.head().GetQueued())

		l.close(0)
		servicetest.RequireReason(t, fault.ImportLost, second.tryAdd(1, queuedTurn(2, "c")))
		l.reopen(0)
		_, err := second.tryBegin(2)
		servicetest.RequireReason(t, fault.ImportLost, err)
		require.Empty(t, l.all())

		empty := l.importer("empty", 1, 4).begin(0)
		empty.finish()
		_, err = empty.tryBegin(0)
		servicetest.RequireReason(t, fault.LeaseLost, err)
		require.Nil(t, l.head().GetImporting())
	})
}

func TestAnImportLeavesTheLedgersOwnTurnsAlone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		own := l.put(&pb.PutRequest{})
		prepared, err := l.importer("i", 0, 1).tryBegin(1)
		require.NoError(t, err)
		require.Nil(t, prepared.GetImporting())
		require.Equal(t, []string{own}, l.all())
	})
}
