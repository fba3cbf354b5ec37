package upgrade

import (
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// These scenes are in the dumps from format 2 on.
const (
	waiting   = "waiting" // A durable chain, which has had one answer and waits for another and for a sub-agent.
	retryable = "retryable"
	scheduled = "scheduled"

	helperAgent, taskOfWaiting = "helper", "task of waiting"
)

func (a admin) nextDurable(claim string) *v1.Turn {
	a.t.Helper()
	return call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Durable: true, Wait: long}).GetTurn()
}

func outlineSteps(steps []*v1.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, step.GetName()+" "+step.GetState().String()+" "+step.GetResult())
	}
	return lines
}

func writeWaiting(a admin) {
	a.submit(&v1.SubmitRequest{SessionId: waiting, Input: "refund me", Timeout: durationpb.New(time.Hour)})
	claim := a.claim(waiting)
	call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{`"before"`}, State: new("before")})
	turnID := a.nextDurable(claim).GetTurnId()
	call(a, a.EndStep, &v1.EndStepRequest{Claim: claim, TurnId: turnID, Name: "plan", Result: awkwardText, Usage: &v1.Usage{PromptTokens: 7}})
	call(a, a.BeginStep, &v1.BeginStepRequest{Claim: claim, TurnId: turnID, Name: "refund"})
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Outcome: v1.TurnState_TURN_STATE_SUSPENDED, Messages: []string{`"during"`}, State: new("during"),
		Waits: []*v1.Wait{
			{Name: "mine", Grant: "refunds"}, {Name: "shared", Grant: "mail"}, {Name: "open", Question: awkwardText},
			{Name: "research", Call: &v1.Call{Agent: helperAgent, Input: "look it up"}},
		},
	})
	a.release(claim)
	call(a, a.Answer, &v1.AnswerRequest{SessionId: waiting, TurnId: turnID, Name: "mine", Answer: "yes", Remember: v1.Scope_SCOPE_SESSION})
	call(a, a.Answer, &v1.AnswerRequest{SessionId: waiting, TurnId: turnID, Name: "shared", Answer: "yes", Remember: v1.Scope_SCOPE_AGENT})
	a.submit(&v1.SubmitRequest{SessionId: waiting, Input: "in French", OnBusy: v1.OnBusy_ON_BUSY_STEER})
	call(a, a.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: taskOfWaiting, SessionId: waiting, LostInput: "it died"}})
	call(a, a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskOfWaiting, Usage: &v1.Usage{PromptTokens: 30}})
}

func continueWaiting(a admin) {
	t, turnID := a.t, a.turns(waiting)[0].GetTurnId()
	call(a, a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskOfWaiting, Usage: &v1.Usage{PromptTokens: 50}})
	require.EqualValues(t, 57, a.record(waiting).GetTotals().GetTotalTokens())
	call(a, a.Answer, &v1.AnswerRequest{SessionId: waiting, TurnId: turnID, Name: "open", Answer: "go on"})
	helper := call(a, a.ClaimNext, &v1.ClaimNextRequest{Agent: helperAgent, Holder: "worker", Lease: long, Wait: long}).GetClaim()
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: helper, TurnId: a.next(helper).GetTurnId(), Answer: "found"})

	claim := a.claimNext(waiting)
	turn := a.nextDurable(claim)
	require.Equal(t, []any{"refund me", int32(1), "before"}, []any{turn.GetInput(), turn.GetBase().GetMessageCount(), turn.GetBase().GetState()})
	require.Equal(t, []string{
		"plan STEP_STATE_ENDED " + awkwardText, "refund STEP_STATE_IN_DOUBT ",
		"mine STEP_STATE_ENDED yes", "shared STEP_STATE_ENDED yes", "open STEP_STATE_ENDED go on", "research STEP_STATE_ENDED found",
	}, outlineSteps(turn.GetJournal().GetSteps()))
	require.Len(t, call(a, a.TakeInput, &v1.TakeInputRequest{Claim: claim, TurnId: turn.GetTurnId()}).GetTurns(), 1)
	granted := call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turn.GetTurnId(), Outcome: v1.TurnState_TURN_STATE_SUSPENDED, Waits: []*v1.Wait{{Name: "a", Grant: "refunds"}, {Name: "b", Grant: "mail"}},
	}).GetTurn()
	require.NotEmpty(t, granted.GetContinuedBy())
}

func writeRetryable(a admin) {
	turnID := a.submit(&v1.SubmitRequest{SessionId: retryable, Input: "refund me"}).GetTurnId()
	claim := a.claim(retryable)
	a.nextDurable(claim)
	call(a, a.EndStep, &v1.EndStepRequest{Claim: claim, TurnId: turnID, Name: "refund", Result: "paid"})
	call(a, a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{awkwardText}})
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: v1.TurnState_TURN_STATE_FAILED})
	a.release(claim)
}

// retryLast leaves the retry running.
func retryLast(a admin, id, claim string) *v1.Turn {
	failed := a.record(id).GetLastTurnId()
	a.submit(&v1.SubmitRequest{SessionId: id, Retries: failed})
	refused(a, fault.NotRetryable, a.Submit, &v1.SubmitRequest{SessionId: id, Retries: failed})
	turn := a.nextDurable(claim)
	require.Equal(a.t, failed, turn.GetRetries())
	return turn
}

func continueRetryable(a admin) {
	turn := retryLast(a, retryable, a.claim(retryable))
	require.Equal(a.t, []string{"refund STEP_STATE_ENDED paid"}, outlineSteps(turn.GetJournal().GetSteps()))
}

// writeScheduled cannot look more than five years ahead, so its turn has fallen due in an old dump.
func writeScheduled(a admin) {
	a.submit(&v1.SubmitRequest{SessionId: scheduled, Input: "in years", NotBefore: timestamppb.New(time.Now().AddDate(5, 0, 0))})
}

func continueScheduled(a admin) {
	turnID, status := a.turns(scheduled)[0].GetTurnId(), a.status(scheduled)
	require.EqualValues(a.t, 1, status.GetScheduled()+status.GetQueueDepth())
	stopped := call(a, a.Interrupt, &v1.InterruptRequest{SessionId: scheduled, TurnId: turnID}).GetTurn()
	require.Equal(a.t, v1.TurnState_TURN_STATE_INTERRUPTED, stopped.GetState())
	status = a.status(scheduled)
	require.Zero(a.t, status.GetScheduled()+status.GetQueueDepth())
}

// goOnDurably has a running turn use a step and a wait, and ends its chain. Its first turn may be of any format.
func goOnDurably(a admin, id, claim string, turn *v1.Turn) {
	call(a, a.EndStep, &v1.EndStepRequest{Claim: claim, TurnId: turn.GetTurnId(), Name: "tool", Result: "ran"})
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turn.GetTurnId(), Outcome: v1.TurnState_TURN_STATE_SUSPENDED, Waits: []*v1.Wait{{Name: "approve"}},
	})
	call(a, a.Answer, &v1.AnswerRequest{SessionId: id, TurnId: turn.GetTurnId(), Name: "approve", Answer: "yes"})
	resumed := a.nextDurable(claim)
	require.Equal(a.t, turn.GetInput(), resumed.GetInput())
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: resumed.GetTurnId()})
	steps := call(a, a.ListSteps, &v1.ListStepsRequest{SessionId: id, TurnId: turn.GetTurnId()}).GetSteps()
	require.Equal(a.t, []string{"tool STEP_STATE_ENDED ran", "approve STEP_STATE_ENDED yes"}, outlineSteps(steps))
}

// useChains takes the place of the other scenes' continuations, in a second copy of a dump.
func useChains(a admin) {
	claim := a.claim(finished)
	require.Empty(a.t, call(a, a.ListSteps, &v1.ListStepsRequest{SessionId: finished, TurnId: a.record(finished).GetLastTurnId()}).GetSteps())
	retried := retryLast(a, finished, claim)
	require.Equal(a.t, "fail", retried.GetInput())
	goOnDurably(a, finished, claim, retried)

	for _, id := range []string{suspended, forgotten} {
		a.submit(&v1.SubmitRequest{SessionId: id, Input: "yes", Resumes: a.record(id).GetLastTurnId()})
	}
	for _, id := range []string{suspended, forgotten, abandoned, queued} {
		claim := a.claimNext(id)
		goOnDurably(a, id, claim, a.nextDurable(claim))
	}
	require.Len(a.t, call(a, a.Interrupt, &v1.InterruptRequest{SessionId: queued, Queued: true}).GetTurns(), 3)
}
