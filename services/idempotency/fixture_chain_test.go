package idempotency_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

const (
	open      = sessionv1.WaitState_WAIT_STATE_OPEN
	answered  = sessionv1.WaitState_WAIT_STATE_ANSWERED
	timedOut  = sessionv1.WaitState_WAIT_STATE_TIMED_OUT
	cancelled = sessionv1.WaitState_WAIT_STATE_CANCELLED

	startCall    = pb.OutboxKind_OUTBOX_KIND_START_CALL
	cancelCall   = pb.OutboxKind_OUTBOX_KIND_CANCEL_CALL
	answerParent = pb.OutboxKind_OUTBOX_KIND_ANSWER_PARENT
	remember     = pb.OutboxKind_OUTBOX_KIND_REMEMBER
)

func each[T, U any](items []T, field func(T) U) (fields []U) {
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}

func question(name string) *sessionv1.Wait { return &sessionv1.Wait{Name: name, Question: name + "?"} }

func timer(name string, timeout time.Duration) *sessionv1.Wait {
	return &sessionv1.Wait{Name: name, Timeout: durationpb.New(timeout)}
}

func subAgent(name string) *sessionv1.Wait {
	return &sessionv1.Wait{Name: name, Call: &sessionv1.Call{Agent: "helper", Input: "help", SessionId: "child"}}
}

func (l ledger) turn(turnID string) *sessionv1.Turn { return l.find(turnID).GetEntry().GetTurn() }

func (l ledger) refusesPut(reason fault.Reason, req *pb.PutRequest) {
	l.t.Helper()
	before := l.all()
	_, err := l.tryPut(req)
	servicetest.RequireReason(l.t, reason, err)
	require.Equal(l.t, before, l.all())
}

// startWith requires that the turn is the one to start.
func (l ledger) startWith(turnID string, fence int64, handler *pb.Handler) *pb.Run {
	l.t.Helper()
	run := l.viewOf(l.rpc.Start(l.t.Context(), &pb.StartRequest{SessionKey: l.key, Fence: fence, HolderId: fmt.Sprint("holder ", fence), Handler: handler})).GetHead().GetRunning()
	require.Equal(l.t, turnID, run.GetTurnId())
	return run
}

func (l ledger) commit(req *pb.EndRequest) {
	l.t.Helper()
	req.SessionKey = l.key
	l.viewOf(l.rpc.End(l.t.Context(), req))
}

func (l ledger) suspend(turnID string, waits ...*sessionv1.Wait) {
	l.t.Helper()
	l.commit(&pb.EndRequest{TurnId: turnID, State: suspended, Waits: waits})
}

// ask runs a new turn until it waits.
func (l ledger) ask(waits ...*sessionv1.Wait) (turnID string) {
	l.t.Helper()
	turnID = l.put(&pb.PutRequest{Input: "first input", StartFence: 1})
	l.suspend(turnID, waits...)
	return turnID
}

// tryAnswer returns the turn that resumes, if there is one.
func (l ledger) tryAnswer(turnID string, given *sessionv1.Wait) (string, error) {
	res, err := l.rpc.Answer(l.t.Context(), &pb.AnswerRequest{SessionKey: l.key, TurnId: turnID, Wait: given})
	return res.GetView().GetEntry().GetTurn().GetTurnId(), err
}

func (l ledger) answer(turnID, name, answer string) (resuming string) {
	l.t.Helper()
	resuming, err := l.tryAnswer(turnID, &sessionv1.Wait{Name: name, Answer: answer})
	require.NoError(l.t, err)
	return resuming
}

func (l ledger) refusesAnswer(reason fault.Reason, turnID string, given *sessionv1.Wait) string {
	l.t.Helper()
	_, err := l.tryAnswer(turnID, given)
	servicetest.RequireReason(l.t, reason, err)
	return err.Error()
}

func (l ledger) waitsAre(turnID string, states ...sessionv1.WaitState) {
	l.t.Helper()
	require.Equal(l.t, states, each(l.turn(turnID).GetWaits(), (*sessionv1.Wait).GetState))
}

func (l ledger) outboxIs(kinds ...pb.OutboxKind) []*pb.OutboxItem {
	l.t.Helper()
	items := l.head().GetOutbox()
	require.Equal(l.t, kinds, each(items, (*pb.OutboxItem).GetKind))
	return items
}

func (l ledger) markSent(items ...*pb.OutboxItem) {
	_, err := l.rpc.MarkSent(l.t.Context(), &pb.MarkSentRequest{SessionKey: l.key, Numbers: each(items, (*pb.OutboxItem).GetNumber)})
	require.NoError(l.t, err)
}

func (l ledger) unfinished() []string {
	return each(l.head().GetUnfinished(), (*pb.Unfinished).GetTurnId)
}

func (l ledger) fire() *pb.FireResponse {
	res, err := l.rpc.Fire(l.t.Context(), &pb.FireRequest{SessionKey: l.key})
	require.NoError(l.t, err)
	return res
}

func (l ledger) takeDue() []string {
	res, err := l.rpc.TakeDue(l.t.Context(), &pb.TakeDueRequest{HideFor: durationpb.New(time.Hour), Limit: 100})
	require.NoError(l.t, err)
	return res.GetSessionKeys()
}

// isSwept settles the session's endings, and reports whether a sweeper would still look at it.
func (l ledger) isSwept() bool {
	l.markSettled(l.head().GetLastNumber())
	res, err := l.rpc.TakeUnchecked(l.t.Context(), &pb.TakeUncheckedRequest{Limit: 100})
	require.NoError(l.t, err)
	return slices.Contains(res.GetSessionKeys(), l.key)
}

func (l ledger) closesIfIdle() bool {
	res, err := l.rpc.Close(l.t.Context(), &pb.CloseRequest{SessionKey: l.key, UnlessBusy: true})
	require.NoError(l.t, err)
	return res.GetHead().GetClosedAt() != nil
}

// A steered store is a real one whose clock stands still until a test moves it.
type steered struct {
	store.Store
	now time.Time
	// dueAt is that of the last save.
	dueAt time.Time
	// beforeList, if set, runs once.
	beforeList func()
}

func (s *steered) Load(ctx context.Context, sessionKey string, ref store.Ref) (store.Snapshot, error) {
	found, err := s.Store.Load(ctx, sessionKey, ref)
	found.Now = s.now
	return found, err
}

func (s *steered) Save(ctx context.Context, sessionKey string, change store.Change) error {
	s.dueAt = change.DueAt
	return s.Store.Save(ctx, sessionKey, change)
}

func (s *steered) List(ctx context.Context, sessionKey string, query store.Query) ([]*store.Entry, error) {
	if hook := s.beforeList; hook != nil {
		s.beforeList = nil
		hook()
	}
	return s.Store.List(ctx, sessionKey, query)
}

func (s *steered) pass(d time.Duration) { s.now = s.now.Add(d) }

func (s *steered) in(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(s.now.Add(d)) }

func (s *steered) isDueIn(t *testing.T, d time.Duration) {
	t.Helper()
	require.Equal(t, d, s.dueAt.Sub(s.now))
}

func onEachSteeredBackend(t *testing.T, test func(*testing.T, ledger, *steered), adjust ...func(*idempotency.Config)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		config, s := configure(t, adjust), &steered{now: time.Now().Truncate(time.Second)}
		definition := idempotency.Define(config)
		definition.Mount = func(host service.Host) error {
			s.Store = store.New(host.DB)
			pb.RegisterLedgerServiceHandler(host.RPC, idempotency.NewHandler(config, s))
			return nil
		}
		test(t, serve(t, definition, url), s)
	})
}
