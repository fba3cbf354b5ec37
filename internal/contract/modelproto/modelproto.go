// Package modelproto reads the API's messages, and converts between them and the values of
// sessionmodel. It validates nothing, and what it converts shares no memory with its source.
package modelproto

import (
	"math"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// Totals reads nil as zeros.
func Totals(t *sessionv1.SessionTotals) sessionmodel.SessionTotals {
	return sessionmodel.SessionTotals{
		TurnCount:        t.GetTurnCount(),
		Iterations:       t.GetIterations(),
		PromptTokens:     t.GetPromptTokens(),
		CompletionTokens: t.GetCompletionTokens(),
		TotalTokens:      t.GetTotalTokens(),
	}
}

// TotalsProto is the inverse of Totals.
func TotalsProto(t sessionmodel.SessionTotals) *sessionv1.SessionTotals {
	return &sessionv1.SessionTotals{
		TurnCount:        t.TurnCount,
		Iterations:       t.Iterations,
		PromptTokens:     t.PromptTokens,
		CompletionTokens: t.CompletionTokens,
		TotalTokens:      t.TotalTokens,
	}
}

// Usage reads nil as zeros.
func Usage(u *sessionv1.Usage) sessionmodel.Usage { return UsageOf(u) }

// UsageOf is Usage for either message.
func UsageOf(u Counts) sessionmodel.Usage {
	return sessionmodel.Usage{
		Iterations:       u.GetIterations(),
		PromptTokens:     u.GetPromptTokens(),
		CompletionTokens: u.GetCompletionTokens(),
		TotalTokens:      u.GetTotalTokens(),
	}
}

// UsageProto is the inverse of Usage.
func UsageProto(u sessionmodel.Usage) *sessionv1.Usage {
	return &sessionv1.Usage{
		Iterations:       u.Iterations,
		PromptTokens:     u.PromptTokens,
		CompletionTokens: u.CompletionTokens,
		TotalTokens:      u.TotalTokens,
	}
}

// Budget keeps nil, which is no override, apart from an empty budget, which is unlimited.
// A currency without an amount limits nothing, and is dropped.
func Budget(b *sessionv1.ExecutionBudget) *sessionmodel.ExecutionBudget {
	if b == nil {
		return nil
	}
	budget := &sessionmodel.ExecutionBudget{
		MaxIterations:            widen(b.MaxIterations),
		MaxTokens:                widen(b.MaxTokens),
		CompactionTokenThreshold: widen(b.CompactionTokenThreshold),
	}
	if wallClock := b.GetMaxWallClock(); wallClock != nil {
		budget.MaxWallClock = new(wallClock.AsDuration())
	}
	if b.GetMaxCostAmount() != "" {
		budget.MaxCost = &sessionmodel.Cost{Amount: b.GetMaxCostAmount(), Currency: b.GetMaxCostCurrency()}
	}
	return budget
}

// BudgetProto is the inverse of Budget. A limit beyond 32 bits becomes the nearest that fits.
func BudgetProto(b *sessionmodel.ExecutionBudget) *sessionv1.ExecutionBudget {
	if b == nil {
		return nil
	}
	budget := &sessionv1.ExecutionBudget{
		MaxIterations:            narrow(b.MaxIterations),
		MaxTokens:                narrow(b.MaxTokens),
		CompactionTokenThreshold: narrow(b.CompactionTokenThreshold),
	}
	if b.MaxWallClock != nil {
		budget.MaxWallClock = durationpb.New(*b.MaxWallClock)
	}
	if b.MaxCost != nil {
		budget.MaxCostAmount, budget.MaxCostCurrency = b.MaxCost.Amount, b.MaxCost.Currency
	}
	return budget
}

func widen(limit *int32) *int64 {
	if limit == nil {
		return nil
	}
	return new(int64(*limit))
}

func narrow(limit *int64) *int32 {
	if limit == nil {
		return nil
	}
	return new(int32(min(max(*limit, math.MinInt32), math.MaxInt32)))
}

// TimedOut is the error of a turn that was stopped for its timeout or its budget's wall clock.
func TimedOut(reason string) *sessionv1.TurnError {
	return &sessionv1.TurnError{Reason: reason, Message: "the turn's time is up"}
}
