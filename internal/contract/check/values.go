package check

import (
	"cmp"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// Outcome checks a state in which a worker may end a turn.
func Outcome(state sessionv1.TurnState) error {
	switch state {
	case sessionv1.TurnState_TURN_STATE_SUCCEEDED, sessionv1.TurnState_TURN_STATE_FAILED,
		sessionv1.TurnState_TURN_STATE_INTERRUPTED, sessionv1.TurnState_TURN_STATE_SUSPENDED:
		return nil
	default:
		return fault.InvalidField.Errorf("outcome is %s, and must be SUCCEEDED, FAILED, INTERRUPTED or SUSPENDED", state)
	}
}

// TurnError checks an optional error.
func TurnError(cause *sessionv1.TurnError) error {
	return cmp.Or(OptionalID("error.reason", cause.GetReason()), Note("error.message", cause.GetMessage()))
}

// Counts checks a usage or totals.
func Counts(field string, c modelproto.Counts) error {
	return That(min(c.GetIterations(), c.GetPromptTokens(), c.GetCompletionTokens(), c.GetTotalTokens()) >= 0,
		"%s has a negative count", field)
}

// Budget checks an optional budget override.
func Budget(budget *sessionv1.ExecutionBudget) error {
	if budget == nil {
		return nil
	}
	if err := cmp.Or(
		Duration("budgetOverride.maxWallClock", budget.GetMaxWallClock()),
		OptionalID("budgetOverride.maxCostAmount", budget.GetMaxCostAmount()),
		OptionalID("budgetOverride.maxCostCurrency", budget.GetMaxCostCurrency()),
	); err != nil {
		return err
	}
	if err := modelproto.Budget(budget).Validate(); err != nil {
		return fault.InvalidField.Errorf("budgetOverride: %v", err)
	}
	return nil
}

// Principal checks an optional principal.
func Principal(field string, p *sessionv1.Principal) error {
	if p == nil {
		return nil
	}
	return cmp.Or(
		That(p.GetType() != sessionv1.PrincipalType_PRINCIPAL_TYPE_UNSPECIFIED, "%s.type is required", field),
		Enum(field+".type", p.GetType()),
		ID(field+".id", p.GetId()),
		Note(field+".displayName", p.GetDisplayName()),
	)
}

// Task checks a task that is to be stored.
func Task(task *sessionv1.Task) error {
	return cmp.Or(
		ID("task.taskId", task.GetTaskId()),
		OptionalID("task.sessionId", task.GetSessionId()),
		OptionalID("task.executionId", task.GetExecutionId()),
		OptionalID("task.contextId", task.GetContextId()),
		Note("task.name", task.GetName()),
		Text("task.description", task.GetDescription()),
		Text("task.lostInput", task.GetLostInput()),
		That(task.GetLostInput() == "" || task.GetSessionId() != "", "task.lostInput needs a task.sessionId"),
		Enum("task.state", task.GetState()),
		Count("task.outputOffset", task.GetOutputOffset()),
		Principal("task.owner", task.GetOwner()),
		Time("task.startedAt", task.GetStartedAt()),
		Time("task.endedAt", task.GetEndedAt()),
		Time("task.lastHeartbeatAt", task.GetLastHeartbeatAt()),
	)
}
