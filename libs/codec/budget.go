package codec

import (
	"cmp"
	"fmt"
	"time"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

// BudgetOverride is a session's stored budget override. To change it and keep
// the unknown keys, assign to ExecutionBudget and encode the same value.
type BudgetOverride struct {
	sessionmodel.ExecutionBudget
	Unknown UnknownKeys
}

// Budget returns a copy of the override's budget, or nil if o is nil, which is
// the form that [sessionmodel.SessionRecord] holds.
func (o *BudgetOverride) Budget() *sessionmodel.ExecutionBudget {
	if o == nil {
		return nil
	}
	return new(o.Clone())
}

type storedBudget struct {
	Version                  int64          `json:"version"`
	MaxIterations            *int64         `json:"maxIterations,omitzero"`
	MaxTokens                *int64         `json:"maxTokens,omitzero"`
	CompactionTokenThreshold *int64         `json:"compactionTokenThreshold,omitzero"`
	MaxWallClockDuration     *time.Duration `json:"maxWallClockDuration,omitzero,format:iso8601"`
	MaxCostAmount            *string        `json:"maxCostAmount,omitzero"`
	MaxCostCurrency          string         `json:"maxCostCurrency,omitzero"`
	Unknown                  UnknownKeys    `json:",embed"`
}

// DecodeBudgetOverride reads a stored override. An absent one is nil, while one
// that holds only its version is an override with no limits. The wall clock is
// an ISO 8601 duration in hours, minutes and seconds, such as PT30S.
func DecodeBudgetOverride(document string) (*BudgetOverride, error) {
	if isAbsent(document) {
		return nil, nil
	}
	var stored storedBudget
	if err := decodeVersioned("budget override", document, &stored); err != nil {
		return nil, err
	}
	budget := sessionmodel.ExecutionBudget{
		MaxIterations:            stored.MaxIterations,
		MaxTokens:                stored.MaxTokens,
		CompactionTokenThreshold: stored.CompactionTokenThreshold,
		MaxWallClock:             stored.MaxWallClockDuration,
	}
	if stored.MaxCostAmount != nil {
		budget.MaxCost = &sessionmodel.Cost{
			Amount:   *stored.MaxCostAmount,
			Currency: cmp.Or(stored.MaxCostCurrency, sessionmodel.DefaultCurrency),
		}
	}
	if err := budget.Validate(); err != nil {
		return nil, fmt.Errorf("decode budget override: %w", err)
	}
	return &BudgetOverride{ExecutionBudget: budget, Unknown: stored.Unknown}, nil
}

// EncodeBudgetOverride writes o, refusing a budget that is not valid. Nil gives
// "", the absent document.
func EncodeBudgetOverride(o *BudgetOverride) (string, error) {
	if o == nil {
		return "", nil
	}
	if err := o.Validate(); err != nil {
		return "", fmt.Errorf("encode budget override: %w", err)
	}
	stored := storedBudget{
		Version:                  Version,
		MaxIterations:            o.MaxIterations,
		MaxTokens:                o.MaxTokens,
		CompactionTokenThreshold: o.CompactionTokenThreshold,
		MaxWallClockDuration:     o.MaxWallClock,
		Unknown:                  o.Unknown,
	}
	if o.MaxCost != nil {
		stored.MaxCostAmount = &o.MaxCost.Amount
		stored.MaxCostCurrency = cmp.Or(o.MaxCost.Currency, sessionmodel.DefaultCurrency)
	}
	return encode("budget override", stored)
}
