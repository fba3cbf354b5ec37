package telemetrytest

import (
	"context"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// UserText is in everything that a Driver sends as a user's or a model's words.
const UserText = "words-of-a-user"

// BusyFlags make a server's periodic jobs run, and find work, within a test.
var BusyFlags = []string{"--sweep-interval", "500ms", "--turn-retention", "2s", "--turn-expiry-interval", "500ms"}

// A Driver calls a gateway as a caller and as a worker.
type Driver struct {
	Turns   pb.TurnServiceClient
	Holders pb.HolderServiceClient
	Workers pb.WorkerServiceClient
	Records pb.RecordServiceClient
	Tasks   pb.TaskServiceClient

	t testing.TB
}

// Connect returns a client of a public or an internal listener.
func Connect(t testing.TB, url string) *connect.Client {
	client := &http.Client{Transport: new(http.Transport)}
	t.Cleanup(client.CloseIdleConnections)
	return connect.NewClient(connecthttp.NewTransport(client, url))
}

// NewDriver returns a Driver of the gateway at url.
func NewDriver(t testing.TB, url string) Driver {
	rpc := Connect(t, url)
	return Driver{
		Turns: pb.NewTurnServiceClient(rpc), Holders: pb.NewHolderServiceClient(rpc), Workers: pb.NewWorkerServiceClient(rpc),
		Records: pb.NewRecordServiceClient(rpc), Tasks: pb.NewTaskServiceClient(rpc), t: t,
	}
}

// Call makes a call that must succeed.
func Call[Request, Reply any](t testing.TB, rpc func(context.Context, Request) (Reply, error), request Request) Reply {
	t.Helper()
	reply, err := rpc(t.Context(), request)
	require.NoError(t, err)
	return reply
}

// Submit queues a turn.
func (d Driver) Submit(sessionID, agent, key string) *pb.Turn {
	d.t.Helper()
	return Call(d.t, d.Turns.Submit, &pb.SubmitRequest{SessionId: sessionID, Agent: agent, Input: UserText, IdempotencyKey: key}).GetTurn()
}

// Claim returns a claim that outlasts any test.
func (d Driver) Claim(sessionID, agent string) string {
	d.t.Helper()
	return Call(d.t, d.Holders.Claim, &pb.ClaimRequest{SessionId: sessionID, Agent: agent, Holder: "worker", Lease: durationpb.New(10 * time.Minute)}).GetClaim()
}

// Start starts the next turn, and returns its id, or "" if none waits.
func (d Driver) Start(claim string) string {
	d.t.Helper()
	return Call(d.t, d.Holders.NextTurn, &pb.NextTurnRequest{Claim: claim}).GetTurn().GetTurnId()
}

// Complete commits a turn.
func (d Driver) Complete(claim, turnID string) {
	d.t.Helper()
	Call(d.t, d.Holders.CompleteTurn, &pb.CompleteTurnRequest{Claim: claim, TurnId: turnID, Answer: UserText})
}

// Exercise reaches every operation of every inner service, with a new agent, and sessions whose ids start with id.
// One turn each ends SUCCEEDED, INTERRUPTED and HOLDER_LOST, one is handed back, and one is left queued.
// One more ends SUSPENDED with a step in doubt, and its sub-agent's is INTERRUPTED in the queue.
func (d Driver) Exercise(id, agent string) {
	d.t.Helper()
	// The margin is for a database whose clock is rounded.
	dead, expired := d.register(agent, limits.MinLease), time.After(limits.MinLease+50*time.Millisecond)
	claim := d.runTurn(id, agent)
	d.useTasks(id)
	d.runChain(id+"-chain", agent)

	d.Submit(id, agent, "")
	d.Start(claim)
	Call(d.t, d.Turns.Interrupt, &pb.InterruptRequest{SessionId: id})
	Call(d.t, d.Records.RequestYield, &pb.RequestYieldRequest{SessionId: id})
	Call(d.t, d.Holders.Release, &pb.ReleaseRequest{Claim: claim, Requeue: true})
	_, err := d.Holders.Renew(d.t.Context(), &pb.RenewRequest{Claim: claim})
	require.Equal(d.t, fault.LeaseLost.Name, fault.ReasonOf(err))

	doomed := id + "-doomed"
	d.Submit(doomed, agent, "")
	d.Start(d.Claim(doomed, agent))
	Call(d.t, d.Records.RequestYield, &pb.RequestYieldRequest{SessionId: doomed, Force: true})
	Call(d.t, d.Records.DeleteRecord, &pb.DeleteRecordRequest{SessionId: doomed})

	d.Submit(id+"-waiting", "unserved", "")
	d.attach("unserved", id)
	d.attach("idle", id)
	Call(d.t, d.Workers.ListAgents, new(pb.ListAgentsRequest))
	<-expired
	_, err = d.Workers.Heartbeat(d.t.Context(), &pb.HeartbeatRequest{Worker: dead})
	require.Equal(d.t, fault.LeaseLost.Name, fault.ReasonOf(err))
}

func (d Driver) register(agent string, lease time.Duration) (worker string) {
	d.t.Helper()
	return Call(d.t, d.Workers.Register, &pb.RegisterRequest{Agent: agent, Holder: "worker", Lease: durationpb.New(lease)}).GetWorker()
}

// attach adds a full worker, which stays until the test ends and claims nothing. The gateway polls the inbox for it.
func (d Driver) attach(agent, runningSessionID string) {
	t := d.t
	t.Helper()
	worker := d.register(agent, 10*time.Minute)
	hints := Call(t, d.Workers.Attach, &pb.AttachRequest{Worker: worker, TakesSessions: true})
	t.Cleanup(func() { _ = hints.Close() })
	_, err := hints.Receive()
	require.NoError(t, err)
	Call(t, d.Workers.Heartbeat, &pb.HeartbeatRequest{Worker: worker, RunningSessionIds: []string{runningSessionID}})
}

// Move exports a small session, and imports it under another id.
func (d Driver) Move(from, to string) {
	d.t.Helper()
	page := Call(d.t, d.Records.ExportRecord, &pb.ExportRecordRequest{SessionId: from})
	page.Record.SessionId = to
	Call(d.t, d.Records.ImportRecord, &pb.ImportRecordRequest{
		SessionId: to, ImportId: to, Record: page.GetRecord(), LastTurn: page.GetLastTurn(), LostTurn: page.GetLostTurn(),
		Entries: page.GetEntries(), Turns: page.GetTurns(), TurnCount: int32(len(page.GetTurns())),
	})
}

func (d Driver) runTurn(id, agent string) (claim string) {
	t := d.t
	t.Helper()
	next := &pb.ClaimNextRequest{Agent: agent, Holder: "worker", Lease: durationpb.New(10 * time.Minute)}
	require.Empty(t, Call(t, d.Holders.ClaimNext, next).GetClaim())
	d.Submit(id, agent, "key")
	d.Submit(id, agent, "key")
	_, err := d.Turns.Submit(t.Context(), &pb.SubmitRequest{SessionId: id, Agent: agent, IdempotencyKey: "key", Input: "other " + UserText})
	require.Equal(t, fault.KeyReused.Name, fault.ReasonOf(err))

	next.RequestId, next.Wait = id, durationpb.New(time.Minute)
	claim = Call(t, d.Holders.ClaimNext, next).GetClaim()
	_, err = d.Holders.Claim(t.Context(), &pb.ClaimRequest{SessionId: id, Agent: agent, Holder: "rival"})
	require.Equal(t, fault.Held.Name, fault.ReasonOf(err))
	Call(t, d.Holders.Renew, &pb.RenewRequest{Claim: claim})
	turnID := d.Start(claim)
	Call(t, d.Holders.Emit, &pb.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{UserText}})
	Call(t, d.Holders.Append, &pb.AppendRequest{Claim: claim, Messages: []string{`"` + UserText + `"`}})
	d.Complete(claim, turnID)
	require.Empty(t, d.Start(claim))

	events := Call(t, d.Turns.Events, &pb.EventsRequest{SessionId: id})
	_, err = events.Receive()
	require.NoError(t, err)
	require.NoError(t, events.Close())
	Call(t, d.Turns.ListTurns, &pb.ListTurnsRequest{SessionId: id})
	Call(t, d.Records.ReadTranscript, &pb.ReadTranscriptRequest{SessionId: id})
	Call(t, d.Records.ListRecords, &pb.ListRecordsRequest{})
	Call(t, d.Records.GetStatus, &pb.GetStatusRequest{SessionId: id})
	return claim
}

func (d Driver) runChain(id, agent string) {
	t := d.t
	t.Helper()
	turnID, claim := d.Submit(id, agent, "").GetTurnId(), d.Claim(id, agent)
	Call(t, d.Holders.NextTurn, &pb.NextTurnRequest{Claim: claim, Durable: true})
	Call(t, d.Holders.BeginStep, &pb.BeginStepRequest{Claim: claim, TurnId: turnID, Name: "tool"})
	Call(t, d.Holders.TakeInput, &pb.TakeInputRequest{Claim: claim, TurnId: turnID})
	Call(t, d.Holders.CompleteTurn, &pb.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: pb.TurnState_TURN_STATE_SUSPENDED, Release: true, Waits: []*pb.Wait{
		{Name: "sleep", Timeout: durationpb.New(time.Millisecond)},
		{Name: "approve", Question: UserText, Grant: "tools"},
		{Name: "help", Call: &pb.Call{Agent: "sub-agent", Input: UserText}},
	}})
	Call(t, d.Turns.Answer, &pb.AnswerRequest{SessionId: id, TurnId: turnID, Name: "approve", Answer: UserText, Remember: pb.Scope_SCOPE_SESSION})
	require.Eventually(t, func() bool {
		got, err := d.Turns.GetTurn(t.Context(), &pb.GetTurnRequest{SessionId: id, TurnId: turnID})
		return err == nil && got.GetTurn().GetWaits()[0].GetState() == pb.WaitState_WAIT_STATE_TIMED_OUT
	}, Patience, 50*time.Millisecond)
	Call(t, d.Turns.Interrupt, &pb.InterruptRequest{SessionId: id})
	Call(t, d.Turns.ListSteps, &pb.ListStepsRequest{SessionId: id, TurnId: turnID})
	Call(t, d.Turns.ListGrants, &pb.ListGrantsRequest{SessionId: id})
	Call(t, d.Turns.RevokeGrant, &pb.RevokeGrantRequest{SessionId: id, Grant: "tools"})
}

func (d Driver) useTasks(id string) {
	t := d.t
	t.Helper()
	Call(t, d.Tasks.PutTask, &pb.PutTaskRequest{Task: &pb.Task{
		TaskId: id, SessionId: id, State: pb.TaskState_TASK_STATE_RUNNING, Name: "helper", Description: UserText,
	}})
	Call(t, d.Tasks.HeartbeatTask, &pb.HeartbeatTaskRequest{TaskId: id, Usage: &pb.Usage{TotalTokens: 1}})
	Call(t, d.Tasks.GetTask, &pb.GetTaskRequest{TaskId: id})
	Call(t, d.Tasks.ListTasks, &pb.ListTasksRequest{SessionId: id})
	Call(t, d.Tasks.TransitionTask, &pb.TransitionTaskRequest{TaskId: id, State: pb.TaskState_TASK_STATE_COMPLETED})
	Call(t, d.Tasks.DeleteTask, &pb.DeleteTaskRequest{TaskId: id})
}

// Overrun floods a gateway that has a --tenant-rate until it refuses a call.
func (d Driver) Overrun() {
	d.t.Helper()
	for range 10_000 {
		// An empty request is admitted or refused like any other, and costs the stores nothing.
		if _, err := d.Records.GetRecord(d.t.Context(), &pb.GetRecordRequest{}); fault.RateLimited.Is(err) {
			return
		}
	}
	d.t.Fatal("the gateway has no rate limit")
}
