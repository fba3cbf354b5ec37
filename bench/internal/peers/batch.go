package peers

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/internal/cli/load"
)

// generateInBatches sends the first token at once, and then what has gathered in each interval.
// The model does not wait for a send.
func generateInBatches(ctx context.Context, reply string, interval time.Duration, send func([]string) error) error {
	tokens := make(chan string, load.Tokens)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(tokens)
		return load.Generate(ctx, reply, func(token string) error {
			tokens <- token
			return nil
		})
	})
	group.Go(func() error {
		var due time.Time
		for token := range tokens {
			if err := load.Sleep(ctx, time.Until(due)); err != nil {
				return err
			}
			due = time.Now().Add(interval)
			batch := []string{token}
			for range len(tokens) {
				batch = append(batch, <-tokens)
			}
			if err := send(batch); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}
