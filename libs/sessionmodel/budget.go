package sessionmodel

import (
	"errors"
	"fmt"
	"time"
)

// ExecutionBudget limits one turn or execution, not a whole session. A nil
// limit is no limit, so the zero value is unlimited, while a limit of 0 is spent
// from the start. Where a *ExecutionBudget is an override, nil is no override.
type ExecutionBudget struct {
	MaxIterations *int64
	MaxTokens     *int64
	// CompactionTokenThreshold is the size of context at which the agent should
	// compact its transcript. Reaching it ends nothing.
	CompactionTokenThreshold *int64
	MaxWallClock             *time.Duration
	MaxCost                  *Cost
}

// Validate checks that no limit is negative and that MaxCost is well formed.
func (b ExecutionBudget) Validate() error {
	err := errors.Join(
		checkLimit("maxIterations", b.MaxIterations),
		checkLimit("maxTokens", b.MaxTokens),
		checkLimit("compactionTokenThreshold", b.CompactionTokenThreshold),
		checkLimit("maxWallClock", b.MaxWallClock),
	)
	if b.MaxCost != nil {
		if costErr := b.MaxCost.Validate(); costErr != nil {
			err = errors.Join(err, fmt.Errorf("maxCost %w", costErr))
		}
	}
	return err
}

// Clone returns a copy that shares no memory with b.
func (b ExecutionBudget) Clone() ExecutionBudget {
	return ExecutionBudget{
		MaxIterations:            cloneLimit(b.MaxIterations),
		MaxTokens:                cloneLimit(b.MaxTokens),
		CompactionTokenThreshold: cloneLimit(b.CompactionTokenThreshold),
		MaxWallClock:             cloneLimit(b.MaxWallClock),
		MaxCost:                  cloneLimit(b.MaxCost),
	}
}

func checkLimit[T ~int64](name string, limit *T) error {
	if limit != nil && *limit < 0 {
		return fmt.Errorf("%s is negative (%v)", name, *limit)
	}
	return nil
}

func cloneLimit[T any](limit *T) *T {
	if limit == nil {
		return nil
	}
	return new(*limit)
}
