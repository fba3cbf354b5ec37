package idempotency_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
)

const (
	queued      = sessionv1.TurnState_TURN_STATE_QUEUED
	running     = sessionv1.TurnState_TURN_STATE_RUNNING
	succeeded   = sessionv1.TurnState_TURN_STATE_SUCCEEDED
	failed      = sessionv1.TurnState_TURN_STATE_FAILED
	interrupted = sessionv1.TurnState_TURN_STATE_INTERRUPTED
	suspended   = sessionv1.TurnState_TURN_STATE_SUSPENDED
	holderLost  = sessionv1.TurnState_TURN_STATE_HOLDER_LOST

	urgent = sessionv1.Priority_PRIORITY_NOW
	normal = sessionv1.Priority_PRIORITY_NEXT
	later  = sessionv1.Priority_PRIORITY_LATER
)

// ledger is one session on one replica of the service.
type ledger struct {
	t   *testing.T
	rpc pb.LedgerServiceClient
	url string
	key string
	// generation is that of the claims that start turns.
	generation int64
}

func configure(t *testing.T, adjust []func(*idempotency.Config)) idempotency.Config {
	config := servicetest.Defaults[idempotency.Config](t)
	for _, change := range adjust {
		change(&config)
	}
	return config
}

func serve(t *testing.T, definition service.Definition, url string) ledger {
	t.Helper()
	return ledger{t: t, rpc: pb.NewLedgerServiceClient(servicetest.Start(t, definition, url)), url: url, key: "s"}
}

func start(t *testing.T, url string, adjust ...func(*idempotency.Config)) ledger {
	t.Helper()
	return serve(t, idempotency.Define(configure(t, adjust)), url)
}

func onEachBackend(t *testing.T, test func(*testing.T, ledger), adjust ...func(*idempotency.Config)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, start(t, url, adjust...)) })
}

func (l ledger) of(sessionKey string) ledger {
	l.key = sessionKey
	return l
}

func (l ledger) in(generation int64) ledger {
	l.generation = generation
	return l
}

func (l ledger) tryPut(req *pb.PutRequest) (*pb.PutResponse, error) {
	req.SessionKey, req.Agent = l.key, cmp.Or(req.GetAgent(), "agent")
	return l.rpc.Put(l.t.Context(), req)
}

func (l ledger) put(req *pb.PutRequest) string {
	l.t.Helper()
	res, err := l.tryPut(req)
	require.NoError(l.t, err)
	return res.GetView().GetEntry().GetTurn().GetTurnId()
}

func (l ledger) viewOf(res interface{ GetView() *pb.View }, err error) *pb.View {
	l.t.Helper()
	require.NoError(l.t, err)
	return res.GetView()
}

func (l ledger) find(turnID string) *pb.View {
	return l.viewOf(l.rpc.Find(l.t.Context(), &pb.FindRequest{SessionKey: l.key, TurnId: turnID}))
}

func (l ledger) head() *pb.Head { return l.find("").GetHead() }

func (l ledger) findHeads(sessionKeys ...string) map[string]*pb.Head {
	res, err := l.rpc.FindHeads(l.t.Context(), &pb.FindHeadsRequest{SessionKeys: sessionKeys})
	require.NoError(l.t, err)
	return res.GetHeads()
}

func (l ledger) state(turnID string) sessionv1.TurnState {
	return l.find(turnID).GetEntry().GetTurn().GetState()
}

func (l ledger) tryStart(fence int64) (*pb.StartResponse, error) {
	return l.rpc.Start(l.t.Context(), &pb.StartRequest{SessionKey: l.key, Generation: l.generation, Fence: fence, HolderId: fmt.Sprint("holder ", fence)})
}

// startFirst returns nil if it started no turn.
func (l ledger) startFirst(fence int64) *pb.Run {
	l.t.Helper()
	res, err := l.tryStart(fence)
	require.NoError(l.t, err)
	require.NotNil(l.t, res.GetView().GetHead())
	if !res.GetStarted() {
		require.Nil(l.t, res.GetView().GetEntry())
		return nil
	}
	run := res.GetView().GetHead().GetRunning()
	require.Equal(l.t, run.GetTurnId(), res.GetView().GetEntry().GetTurn().GetTurnId())
	return run
}

// start requires that the turn is the one to start.
func (l ledger) start(turnID string, fence int64) *pb.Run {
	l.t.Helper()
	run := l.startFirst(fence)
	require.Equal(l.t, turnID, run.GetTurnId())
	return run
}

// drain runs the queued turns, and returns them in the order in which they started.
func (l ledger) drain(fence int64) (turnIDs []string) {
	l.t.Helper()
	for run := l.startFirst(fence); run != nil; run = l.startFirst(fence) {
		turnIDs = append(turnIDs, run.GetTurnId())
		l.end(run.GetTurnId(), succeeded, "")
	}
	return turnIDs
}

func (l ledger) askYield(fence int64, holderID string) {
	_, err := l.rpc.AskYield(l.t.Context(), &pb.AskYieldRequest{SessionKey: l.key, Fence: fence, HolderId: holderID})
	require.NoError(l.t, err)
}

func (l ledger) end(turnID string, state sessionv1.TurnState, answer string) {
	l.viewOf(l.rpc.End(l.t.Context(), &pb.EndRequest{SessionKey: l.key, TurnId: turnID, State: state, Answer: answer}))
}

// run puts a turn and takes it to that state.
func (l ledger) run(req *pb.PutRequest, state sessionv1.TurnState) string {
	id := l.put(req)
	l.start(id, 1)
	l.end(id, state, "")
	return id
}

func (l ledger) recover(run *pb.Run, fence int64) {
	l.viewOf(l.rpc.Recover(l.t.Context(), &pb.RecoverRequest{SessionKey: l.key, TurnId: run.GetTurnId(), RunNumber: run.GetNumber(), Fence: fence}))
}

func (l ledger) interrupt(turnID string) {
	l.viewOf(l.rpc.Interrupt(l.t.Context(), &pb.InterruptRequest{SessionKey: l.key, TurnId: turnID}))
}

func (l ledger) handBack(fence int64) {
	_, err := l.rpc.HandBack(l.t.Context(), &pb.HandBackRequest{SessionKey: l.key, Fence: fence})
	require.NoError(l.t, err)
}

func (l ledger) markSettled(through int64) {
	_, err := l.rpc.MarkSettled(l.t.Context(), &pb.MarkSettledRequest{SessionKey: l.key, ThroughNumber: through})
	require.NoError(l.t, err)
}

func (l ledger) close(generation int64) {
	_, err := l.rpc.Close(l.t.Context(), &pb.CloseRequest{SessionKey: l.key, Generation: generation})
	require.NoError(l.t, err)
}

func (l ledger) reopen(generation int64) {
	res, err := l.rpc.Reopen(l.t.Context(), &pb.ReopenRequest{SessionKey: l.key, Generation: generation})
	require.NoError(l.t, err)
	require.True(l.t, res.GetDone())
}

func (l ledger) list(req *pb.ListRequest) (turnIDs []string, res *pb.ListResponse) {
	req.SessionKey, req.Limit = l.key, cmp.Or(req.GetLimit(), 1000)
	res, err := l.rpc.List(l.t.Context(), req)
	require.NoError(l.t, err)
	for _, entry := range res.GetEntries() {
		turnIDs = append(turnIDs, entry.GetTurn().GetTurnId())
	}
	return turnIDs, res
}

func (l ledger) all() []string {
	turnIDs, _ := l.list(&pb.ListRequest{})
	return turnIDs
}
