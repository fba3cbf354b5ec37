package modelproto

import (
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// Counts is a Usage, a TurnUsage or a SessionTotals.
type Counts interface {
	GetIterations() int64
	GetPromptTokens() int64
	GetCompletionTokens() int64
	GetTotalTokens() int64
}

// AddUsage sums as a session's totals do. It returns nil for a sum of nothing.
func AddUsage(parts ...Counts) *sessionv1.TurnUsage {
	var sum sessionmodel.SessionTotals
	for _, part := range parts {
		sum = sum.AddTurn(UsageOf(part))
	}
	if sum.TurnCount = 0; sum == (sessionmodel.SessionTotals{}) {
		return nil
	}
	return &sessionv1.TurnUsage{Iterations: sum.Iterations, PromptTokens: sum.PromptTokens, CompletionTokens: sum.CompletionTokens, TotalTokens: sum.TotalTokens}
}
