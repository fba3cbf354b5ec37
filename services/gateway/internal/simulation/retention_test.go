package simulation

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/idempotency/idempotencytest"
	"aimon.example/sessiond.git/services/inbox/inboxtest"
	"aimon.example/sessiond.git/services/lease/leasetest"
	"aimon.example/sessiond.git/services/records/recordstest"
)

// renamingRecords renames a session just after it has been listed as idle.
type renamingRecords struct {
	recordsv1.RecordStoreServiceClient
}

func (r renamingRecords) ListIdle(ctx context.Context, req *recordsv1.ListIdleRequest) (*recordsv1.ListIdleResponse, error) {
	page, err := r.RecordStoreServiceClient.ListIdle(ctx, req)
	if err == nil {
		_, err = r.Update(ctx, &recordsv1.UpdateRequest{SessionKey: "renamed", Title: new("Still wanted")})
	}
	return page, err
}

// watchedLedger notes the first step of each delete, and stops it there.
type watchedLedger struct {
	idempotencyv1.LedgerServiceClient
	closed []string
}

func (l *watchedLedger) Close(_ context.Context, req *idempotencyv1.CloseRequest) (*idempotencyv1.CloseResponse, error) {
	l.closed = append(l.closed, req.GetSessionKey())
	return new(idempotencyv1.CloseResponse), nil
}

type noBells struct{ protocol.Bells }

func (noBells) Ring(...*signalv1.Bell) {}

type noRunningTasks struct{ tasksv1.TaskStoreServiceClient }

func (noRunningTasks) List(context.Context, *tasksv1.ListRequest) (*tasksv1.ListResponse, error) {
	return new(tasksv1.ListResponse), nil
}

func TestRetentionSparesASessionThatChangesAfterItIsListed(t *testing.T) {
	t.Parallel()
	p, ledger := withIdleSessions(t, func(records recordStore) recordStore { return renamingRecords{records} }, "renamed", "idle")
	require.NoError(t, p.DeleteIdle(t.Context(), time.Minute))
	require.Equal(t, []string{"idle"}, ledger.closed)
}

func unclaimedWrite(key string) *recordsv1.WriteRequest {
	return &recordsv1.WriteRequest{SessionKey: key, Unclaimed: &recordsv1.Unclaimed{Agent: agent}, Change: &recordsv1.Change{Messages: []string{"1"}}}
}

// writingRecords writes one session just before its fence is raised, and tries another just after.
type writingRecords struct {
	recordStore
	t *testing.T
}

func (r writingRecords) RaiseFence(ctx context.Context, req *recordsv1.RaiseFenceRequest) (*recordsv1.RaiseFenceResponse, error) {
	key := req.GetSessionKey()
	if key == "written" {
		_, err := r.Write(ctx, unclaimedWrite(key))
		require.NoError(r.t, err)
	}
	res, err := r.recordStore.RaiseFence(ctx, req)
	if key == "too late" {
		_, err := r.Write(ctx, unclaimedWrite(key))
		require.Equal(r.t, fault.Held.Name, fault.ReasonOf(err))
	}
	return res, err
}

func TestRetentionErasesNoWriteThatCameWithoutAClaim(t *testing.T) {
	t.Parallel()
	p, ledger := withIdleSessions(t, func(records recordStore) recordStore { return writingRecords{records, t} }, "written", "too late")
	// The first delete is stopped, and must leave its session idle.
	for range 2 {
		require.NoError(t, p.DeleteIdle(t.Context(), time.Minute))
	}
	require.Equal(t, []string{"too late", "too late"}, ledger.closed)
}

type recordStore = recordsv1.RecordStoreServiceClient

func withIdleSessions(t *testing.T, wrap func(recordStore) recordStore, keys ...string) (*protocol.Protocol, *watchedLedger) {
	now := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	db := &memdb.DB{Now: func() time.Time { return now }}
	records, ledger := wrap(recordstest.New(db)), &watchedLedger{LedgerServiceClient: idempotencytest.New(db, time.Second)}
	for _, key := range keys {
		_, err := records.Provision(t.Context(), &recordsv1.ProvisionRequest{SessionKey: key})
		require.NoError(t, err)
	}
	now = now.Add(time.Hour)
	services := protocol.Services{Leases: leasetest.New(db), Records: records, Inbox: inboxtest.New(db), Ledger: ledger, Tasks: noRunningTasks{}}
	return protocol.New(protocol.Config{Services: services, Bells: noBells{}, Now: db.Now, Log: slog.New(slog.DiscardHandler)}), ledger
}
