package sessionmodel

import (
	"fmt"
	"math/big"
	"sync"
	"time"
)

// BudgetExceededError says which limit of an [ExecutionBudget] is spent.
type BudgetExceededError struct {
	// Reason names the limit, as the reason to end the turn with.
	Reason CompletionReason

	detail string
}

func (e *BudgetExceededError) Error() string {
	return fmt.Sprintf("budget spent (%s): %s", e.Reason, e.detail)
}

// BudgetTracker counts what one turn or execution spends. It stops nothing by
// itself: the agent calls [BudgetTracker.Check] before each iteration. It is
// safe for concurrent use. Counts saturate, and negative ones add nothing.
type BudgetTracker struct {
	budget  ExecutionBudget
	started time.Time

	mu       sync.Mutex
	usage    Usage
	cost     big.Rat
	currency string // MaxCost's, or else that of the first cost recorded
}

// NewBudgetTracker starts the wall clock on a copy of the budget. It fails only
// if the budget is not valid.
func NewBudgetTracker(budget ExecutionBudget) (*BudgetTracker, error) {
	if err := budget.Validate(); err != nil {
		return nil, fmt.Errorf("budget: %w", err)
	}
	t := &BudgetTracker{budget: budget.Clone(), started: time.Now()}
	if budget.MaxCost != nil {
		t.currency = budget.MaxCost.currency()
	}
	return t, nil
}

// Budget returns a copy of the budget being tracked.
func (t *BudgetTracker) Budget() ExecutionBudget { return t.budget.Clone() }

// RecordIteration counts one round of the agent's loop.
func (t *BudgetTracker) RecordIteration() { t.Record(Usage{Iterations: 1}) }

// RecordTokens counts the tokens of one call to a model.
func (t *BudgetTracker) RecordTokens(prompt, completion int64) {
	t.Record(Usage{PromptTokens: prompt, CompletionTokens: completion})
}

// Record adds a whole usage, such as a subagent's, or one whose total is more
// than prompt and completion.
func (t *BudgetTracker) Record(u Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usage = Usage{
		Iterations:       addCount(t.usage.Iterations, u.Iterations),
		PromptTokens:     addCount(t.usage.PromptTokens, u.PromptTokens),
		CompletionTokens: addCount(t.usage.CompletionTokens, u.CompletionTokens),
		TotalTokens:      addCount(t.usage.TotalTokens, u.totalTokens()),
	}
}

// RecordCost adds a cost. It refuses one that is malformed, or whose currency
// differs from that of the limit or of an earlier cost.
func (t *BudgetTracker) RecordCost(cost Cost) error {
	if err := cost.Validate(); err != nil {
		return fmt.Errorf("cost %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.currency != "" && t.currency != cost.currency() {
		return fmt.Errorf("cost is in %s, but this budget is counted in %s", cost.currency(), t.currency)
	}
	t.currency = cost.currency()
	t.cost.Add(&t.cost, cost.exact())
	return nil
}

// Usage returns the iterations and tokens recorded so far.
func (t *BudgetTracker) Usage() Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.usage
}

// Cost returns the exact sum of the costs recorded so far.
func (t *BudgetTracker) Cost() Cost {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.costLocked()
}

func (t *BudgetTracker) costLocked() Cost {
	digits, _ := t.cost.FloatPrec()
	return Cost{Amount: t.cost.FloatString(digits), Currency: t.currency}
}

// ShouldCompact reports whether a context of that many tokens has reached the
// budget's compaction threshold.
func (t *BudgetTracker) ShouldCompact(contextTokens int64) bool {
	return reached(contextTokens, t.budget.CompactionTokenThreshold)
}

// Check returns nil while there is room for more work, and a
// [*BudgetExceededError] once a limit has been reached. Of several, it reports
// the first of iterations, tokens, cost and wall clock.
func (t *BudgetTracker) Check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch b, elapsed := t.budget, time.Since(t.started); {
	case reached(t.usage.Iterations, b.MaxIterations):
		return exceeded(CompletionMaxIterations, "%d of %d iterations", t.usage.Iterations, *b.MaxIterations)
	case reached(t.usage.TotalTokens, b.MaxTokens):
		return exceeded(CompletionTokenBudgetExceeded, "%d of %d tokens", t.usage.TotalTokens, *b.MaxTokens)
	case b.MaxCost != nil && t.cost.Cmp(b.MaxCost.exact()) >= 0:
		return exceeded(CompletionCostBudgetExceeded, "%s of %s", t.costLocked(), *b.MaxCost)
	case reached(elapsed, b.MaxWallClock):
		return exceeded(CompletionWallClockExceeded, "%s of %s", elapsed.Round(time.Millisecond), *b.MaxWallClock)
	}
	return nil
}

func reached[T ~int64](used T, limit *T) bool { return limit != nil && used >= *limit }

func exceeded(reason CompletionReason, format string, args ...any) error {
	return &BudgetExceededError{Reason: reason, detail: fmt.Sprintf(format, args...)}
}
