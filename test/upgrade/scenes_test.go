package upgrade

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// Each session is one scene. The dumps hold these values, so a later format may add to them but not change them.
const (
	finished  = "finished {세션}/$a.b'"
	queued    = "queued"
	suspended = "suspended"
	forgotten = "forgotten" // Suspended for so long that it has expired, which in format 1 removed it from the ledger.
	abandoned = "abandoned" // Its worker died during a turn.
	deleted   = "deleted"

	// These are in the dumps from format 2 on.
	stopped  = "stopped"  // Its worker shut down during a turn, and another turn waits.
	imported = "imported" // A copy of stopped, under an id that had been deleted.

	awkwardText    = "$set a\x00b \ufeff'\";-- \\x00 %s\r\n😀"
	awkwardMessage = `{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}`

	turnKey, writeID = "order-1", "write-1"
	savedState       = `{"awaiting":"approval"}`
)

// With an agent of its own, a session is the only one that ClaimNext can find.
func agentOf(sessionID string) string { return "agent of " + sessionID }

// writeScenes gives the second tenant one of the first's ids, with other content.
func writeScenes(s server) counters {
	first, second := s.admins[0], s.admins[1]
	writeFinished(first)
	writeSuspended(first, suspended)
	writeAbandoned(first)
	writeStopped(first)
	writeImported(first)
	writeWaiting(first)
	writeRetryable(first)
	writeScheduled(first)
	writeConversation(first)
	for _, a := range []admin{first, second} {
		writeQueued(a)
		writeTasks(a)
	}
	beforeDelete := writeDeleted(first)
	until(func() bool { return first.status(abandoned).GetHolder() == "" })
	return beforeDelete
}

func writeFinished(a admin) {
	turn := a.submit(&v1.SubmitRequest{
		SessionId: finished, Input: awkwardText, IdempotencyKey: turnKey, Labels: map[string]string{"team": "a", "$a.b": "세션"},
	})
	claim := a.claim(finished)
	call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{`"kept"`, `"compacted"`}})
	call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(1)), Messages: []string{`"summary"`}, WriteId: writeID})
	call(a, a.IncrementCompactionFailures, &v1.IncrementCompactionFailuresRequest{Claim: claim})
	call(a, a.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{
		Claim: claim, Totals: &v1.SessionTotals{TurnCount: 1, Iterations: 2, PromptTokens: 30, CompletionTokens: 40, TotalTokens: 70},
		BudgetOverride: &v1.ExecutionBudget{
			MaxIterations: new(int32(5)), MaxTokens: new(int32(6000)), CompactionTokenThreshold: new(int32(700)),
			MaxWallClock: durationpb.New(90 * time.Second), MaxCostAmount: "0.250", MaxCostCurrency: "KRW",
		},
	})
	a.next(claim)
	call(a, a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turn.GetTurnId(), Events: []string{"thinking", awkwardText}})
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turn.GetTurnId(), Answer: awkwardText, Messages: []string{awkwardMessage},
		State: new(awkwardText), SystemPrompt: new(awkwardText), Usage: &v1.Usage{Iterations: 1, PromptTokens: 2, CompletionTokens: 3},
	})

	turn = call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "fail"}).GetTurn()
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turn.GetTurnId(), Outcome: v1.TurnState_TURN_STATE_FAILED,
		Error: &v1.TurnError{Reason: "TOOL_FAILED", Message: awkwardText},
	})
	a.release(claim)
}

func writeQueued(a admin) {
	for _, request := range []*v1.SubmitRequest{
		{Input: "later", Priority: v1.Priority_PRIORITY_LATER},
		{Input: "next 1"},
		{Input: "next 2"},
		{Input: "now", Priority: v1.Priority_PRIORITY_NOW},
	} {
		request.SessionId, request.Input = queued, a.tenant+": "+request.GetInput()
		request.Labels = map[string]string{"team": "a"}
		a.submit(request)
	}
}

func writeSuspended(a admin, sessionID string) {
	turn := a.submit(&v1.SubmitRequest{SessionId: sessionID, Input: "delete the files"})
	claim := a.claim(sessionID)
	a.next(claim)
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turn.GetTurnId(), Outcome: v1.TurnState_TURN_STATE_SUSPENDED,
		Answer: "may I?", Messages: []string{`"may I?"`}, State: new(savedState),
	})
	a.release(claim)
}

// writeForgottenScene has a server of its own, under which an ended turn expires at once. So would any other scene.
func writeForgottenScene(t *testing.T, store string) {
	s := serve(t, store, "--turn-retention", "1ms", "--turn-expiry-interval", "100ms", "--event-retention", "1ms", "--event-expiry-interval", "100ms")
	defer s.Stop()
	a := s.admins[0]
	writeSuspended(a, forgotten)
	until(func() bool { return a.turns(forgotten)[0].GetExpired() })
}

func writeAbandoned(a admin) {
	turn := a.submit(&v1.SubmitRequest{SessionId: abandoned, Input: "try twice", MaxAttempts: 2})
	claim := call(a, a.Claim, &v1.ClaimRequest{
		SessionId: abandoned, Agent: agentOf(abandoned), Holder: "dead worker", Lease: durationpb.New(10 * time.Second),
	}).GetClaim()
	a.next(claim)
	call(a, a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turn.GetTurnId(), Events: []string{"first try"}})
	call(a, a.Append, &v1.AppendRequest{Claim: claim, TurnId: turn.GetTurnId(), Messages: []string{`"checkpoint"`}})
}

func writeStopped(a admin) {
	writeSuspended(a, stopped)
	turn := a.submit(&v1.SubmitRequest{SessionId: stopped, Input: "begun"})
	claim := a.claim(stopped)
	a.next(claim)
	call(a, a.Release, &v1.ReleaseRequest{Claim: claim, BegunTurnId: turn.GetTurnId()})
	for _, region := range []string{"eu", "us"} {
		a.submit(&v1.SubmitRequest{SessionId: stopped, Input: region, IdempotencyKey: region, Labels: map[string]string{"region": region}})
	}
}

func writeImported(a admin) {
	a.submit(&v1.SubmitRequest{SessionId: imported, Input: "to be erased"})
	call(a, a.DeleteRecord, &v1.DeleteRecordRequest{SessionId: imported})

	export := call(a, a.ExportRecord, &v1.ExportRecordRequest{SessionId: stopped})
	export.Record.SessionId, export.Record.Agent = imported, agentOf(imported)
	for _, exported := range export.GetTurns() {
		exported.Turn.SessionId = imported
	}
	require.True(a.t, call(a, a.ImportRecord, &v1.ImportRecordRequest{
		SessionId: imported, ImportId: "import-1", Record: export.GetRecord(), LastTurn: export.GetLastTurn(), LostTurn: export.GetLostTurn(),
		Entries: export.GetEntries(), TranscriptBytes: int64(len(export.GetEntries()[0].GetMessage())),
		Chains: export.GetChains(), Turns: export.GetTurns(), TurnCount: int32(len(export.GetTurns())),
	}).GetComplete())
}

func writeTasks(a admin) {
	for _, task := range []*v1.Task{
		{TaskId: "pending", Name: a.tenant},
		// On Redis, the id "index" has a key of its own kind.
		{TaskId: "index", SessionId: queued, State: v1.TaskState_TASK_STATE_COMPLETED},
		{
			TaskId: "running", SessionId: queued, State: v1.TaskState_TASK_STATE_RUNNING, ExecutionId: "execution-1",
			Name: "researcher", Description: awkwardText, OutputOffset: 1 << 40, ContextId: "context-1",
			Owner: &v1.Principal{Type: v1.PrincipalType_PRINCIPAL_TYPE_USER, Id: "user-1", DisplayName: awkwardText},
		},
	} {
		call(a, a.PutTask, &v1.PutTaskRequest{Task: task})
	}
}

// writeDeleted takes the fence past the one that a session without a tombstone would start at.
func writeDeleted(a admin) counters {
	for range 3 {
		claim := a.claim(deleted)
		call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{`"to be erased"`}})
		a.release(claim)
	}
	turn := a.submit(&v1.SubmitRequest{SessionId: deleted, Input: "to be erased", IdempotencyKey: turnKey})
	before := counters{Fence: a.status(deleted).GetFence(), Version: a.record(deleted).GetVersion(), TurnID: turn.GetTurnId()}
	require.Greater(a.t, before.Fence, int64(1))
	call(a, a.DeleteRecord, &v1.DeleteRecordRequest{SessionId: deleted})
	return before
}
