package service

import (
	"context"
	"time"
)

const (
	sweepBatch   = 500
	batchTimeout = time.Minute
)

// InBatches makes a sweeper's pass from a step that handles at most limit items
// and says how many it did. Short steps keep a backlog from blocking requests.
func InBatches(step func(ctx context.Context, limit int) (int, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		for ctx.Err() == nil {
			stepCtx, cancel := context.WithTimeout(ctx, batchTimeout)
			done, err := step(stepCtx, sweepBatch)
			cancel()
			if err != nil || done < sweepBatch {
				return err
			}
		}
		return ctx.Err()
	}
}
