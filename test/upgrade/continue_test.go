package upgrade

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func continueScenes(t *testing.T, s server, format int, then replies) {
	scene := func(name string, a admin, run func(admin)) {
		t.Run(name, func(t *testing.T) {
			a.t = t
			run(a)
		})
	}
	first := s.admins[0]
	scene("finished", first, continueFinished)
	scene("suspended", first, func(a admin) { continueSuspended(a, suspended) })
	scene("forgotten", first, func(a admin) { continueSuspended(a, forgotten) })
	scene("abandoned", first, continueAbandoned)
	scene("deleted", first, func(a admin) { continueDeleted(a, then.BeforeDelete) })
	if format >= 2 {
		scene("stopped", first, func(a admin) { continueStopped(a, stopped) })
		scene("imported", first, func(a admin) { continueStopped(a, imported) })
		scene("waiting", first, continueWaiting)
		scene("retryable", first, continueRetryable)
		scene("scheduled", first, continueScheduled)
		scene("conversation", first, continueConversation)
	}
	for _, a := range s.admins {
		scene("queued of "+a.tenant, a, continueQueued)
		scene("tasks of "+a.tenant, a, continueTasks)
	}
}

func continueFinished(a admin) {
	t, before, old := a.t, a.record(finished), a.turns(finished)[0]
	require.Equal(t, awkwardText, before.GetState())
	require.Equal(t, awkwardText, before.GetSystemPrompt())

	repeated := a.submit(&v1.SubmitRequest{SessionId: finished, Input: awkwardText, IdempotencyKey: turnKey})
	require.Equal(t, old.GetTurnId(), repeated.GetTurnId())
	require.Equal(t, awkwardText, repeated.GetAnswer())
	refused(a, fault.KeyReused, a.Submit, &v1.SubmitRequest{SessionId: finished, Agent: agentOf(finished), Input: "other", IdempotencyKey: turnKey})

	// The transcript below shows that this repeat of a stored write changes nothing.
	claim := a.claim(finished)
	call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(1)), Messages: []string{`"summary"`}, WriteId: writeID})

	oldEvents := a.events(&v1.EventsRequest{SessionId: finished, TurnId: before.GetLastTurnId()}, math.MaxInt)
	turn := call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "again"}).GetTurn()
	after := call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turn.GetTurnId(), Answer: "done", Messages: []string{`"new"`}, Usage: &v1.Usage{PromptTokens: 1},
	}).GetRecord()
	require.Equal(t, []string{`"kept"`, `"summary"`, awkwardMessage, `"new"`}, a.messages(finished))
	require.Equal(t, before.GetTotals().GetTotalTokens()+1, after.GetTotals().GetTotalTokens())
	require.Greater(t, after.GetVersion(), before.GetVersion())

	resumed := a.events(&v1.EventsRequest{SessionId: finished, Cursor: oldEvents[len(oldEvents)-1].GetCursor()}, 2)
	require.Equal(t, []string{"EVENT_KIND_TURN_STARTED ", "EVENT_KIND_TURN_RESULT done"}, outline(resumed))
}

func continueQueued(a admin) {
	labels := map[string]string{"team": "a"}
	require.Equal(a.t, labels, call(a, a.ExportRecord, &v1.ExportRecordRequest{SessionId: queued}).GetTurns()[0].GetTurn().GetLabels())

	// It comes before the Submit, which would make the session ready by itself.
	claim := a.claimNext(queued)
	a.submit(&v1.SubmitRequest{SessionId: queued, Input: a.tenant + ": next 3"})
	for _, input := range []string{"now", "next 1", "next 2", "next 3", "later"} {
		turn := a.next(claim)
		require.Equal(a.t, a.tenant+": "+input, turn.GetInput())
		require.Equal(a.t, labels, turn.GetLabels())
		call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turn.GetTurnId()})
	}
	require.Nil(a.t, a.next(claim))
}

func continueSuspended(a admin, id string) {
	record := a.record(id)
	require.Equal(a.t, savedState, record.GetState())
	a.submit(&v1.SubmitRequest{SessionId: id, Input: "yes", Resumes: record.GetLastTurnId()})

	claim := a.claimNext(id)
	turn := a.next(claim)
	require.Equal(a.t, record.GetLastTurnId(), turn.GetResumes())
	require.NotEqual(a.t, record.GetLastTurnId(), turn.GetTurnId())
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turn.GetTurnId(), Messages: []string{`"done"`}})
	require.Equal(a.t, []string{`"may I?"`, `"done"`}, a.messages(id))
	refused(a, fault.NotResumable, a.Submit, &v1.SubmitRequest{SessionId: id, Agent: agentOf(id), Input: "yes", Resumes: record.GetLastTurnId()})
}

func continueAbandoned(a admin) {
	claim := a.claimNext(abandoned)
	turn := a.next(claim)
	require.EqualValues(a.t, 2, turn.GetAttempt())
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turn.GetTurnId(), Answer: "done", Messages: []string{`"done"`}})
	require.Equal(a.t, []string{`"checkpoint"`, `"done"`}, a.messages(abandoned))
	require.Equal(a.t,
		[]string{"EVENT_KIND_TURN_STARTED ", "EVENT_KIND_DATA first try", "EVENT_KIND_TURN_STARTED ", "EVENT_KIND_TURN_RESULT done"},
		outline(a.events(&v1.EventsRequest{SessionId: abandoned, TurnId: turn.GetTurnId()}, math.MaxInt)))
}

func continueStopped(a admin, id string) {
	require.Equal(a.t, v1.TurnState_TURN_STATE_HOLDER_LOST, a.record(id).GetLastTurnState())
	claim := a.claimNext(id)
	for _, region := range []string{"eu", "us"} {
		labels := map[string]string{"region": region}
		repeated := a.submit(&v1.SubmitRequest{SessionId: id, Input: region, IdempotencyKey: region, Labels: labels})
		turn := a.next(claim)
		require.Equal(a.t, repeated.GetTurnId(), turn.GetTurnId())
		require.Equal(a.t, labels, turn.GetLabels())
		call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turn.GetTurnId()})
	}
	require.Nil(a.t, a.next(claim))
	require.Equal(a.t, v1.TurnState_TURN_STATE_SUCCEEDED, a.record(id).GetLastTurnState())
}

func continueDeleted(a admin, before counters) {
	t := a.t
	refused(a, fault.SessionNotFound, a.GetRecord, &v1.GetRecordRequest{SessionId: deleted})
	claim := a.claim(deleted)
	require.Greater(t, a.status(deleted).GetFence(), before.Fence)

	turn := call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "a new life", IdempotencyKey: turnKey}).GetTurn()
	require.NotEqual(t, before.TurnID, turn.GetTurnId())
	record := call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turn.GetTurnId(), Messages: []string{`"new"`}}).GetRecord()
	require.Greater(t, record.GetVersion(), before.Version)
	require.EqualValues(t, 1, record.GetGeneration())
	require.Equal(t, []string{`"new"`}, a.messages(deleted))
}

func continueTasks(a admin) {
	const completed = v1.TaskState_TASK_STATE_COMPLETED
	call(a, a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: "running"})
	task := call(a, a.TransitionTask, &v1.TransitionTaskRequest{TaskId: "running", State: completed}).GetTask()
	require.Equal(a.t, completed, task.GetState())
	require.Equal(a.t, awkwardText, task.GetDescription())
	refused(a, fault.TaskEnded, a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: "index"})
}

// claimNext finds a session as a worker does, in the inbox. A gateway that has just started keeps a running turn back for a moment.
func (a admin) claimNext(sessionID string) string {
	a.t.Helper()
	found := call(a, a.ClaimNext, &v1.ClaimNextRequest{Agent: agentOf(sessionID), Holder: "worker", Lease: long, Wait: long})
	require.Equal(a.t, sessionID, found.GetRecord().GetSessionId())
	return found.GetClaim()
}

func outline(events []*v1.EventsResponse) (lines []string) {
	for _, event := range events {
		lines = append(lines, event.GetKind().String()+" "+event.GetData())
	}
	return lines
}
