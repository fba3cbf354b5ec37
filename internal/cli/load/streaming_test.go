package load

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// A relay hands each token to the reader after a delay, by way of alter.
type relay struct {
	delay time.Duration
	alter func(n int, token string) []string
	turns sync.Map
}

func (*relay) Prepare(context.Context, []string, int) error { return nil }
func (*relay) Finish(context.Context, []string) error       { return nil }

func (r *relay) Stored(_ context.Context, id string) (int, error) {
	turns, _ := r.turns.Load(id)
	return 2 * turns.(int), nil
}

func (r *relay) StreamTurn(ctx context.Context, id string, turn int, receive func(string)) (string, error) {
	r.turns.Store(id, turn+1)
	n := 0
	return Reply(id, turn), Generate(ctx, Reply(id, turn), func(token string) error {
		time.Sleep(r.delay)
		for _, token := range r.alter(n, token) {
			receive(token)
		}
		n++
		return nil
	})
}

func unaltered(_ int, token string) []string { return []string{token} }

func measureRelay(t *testing.T, s Streaming, r *relay) (result StreamResult, err error) {
	synctest.Test(t, func(t *testing.T) {
		err = s.Run(t.Context(), r, func(measure Measure) (err error) {
			result, err = measure(20 * time.Second)
			return err
		})
	})
	return result, err
}

func TestAWindowHasEverySessionStreaming(t *testing.T) {
	t.Parallel()
	result, err := measureRelay(t, Streaming{Sessions: 8, History: 3}, &relay{delay: 5 * time.Millisecond, alter: unaltered})
	require.NoError(t, err)
	require.InEpsilon(t, 8*50, float64(result.Tokens)/result.Seconds, 0.02)
	require.InEpsilon(t, 4, result.TurnsPerSecond, 0.02)
	require.InDelta(t, 5, result.TokenP99Millis, 0.01)
	require.InDelta(t, 5, result.FirstTokenP50Millis, 0.01)
}

func TestAnEmitThatBlocksDelaysTheLaterTokens(t *testing.T) {
	t.Parallel()
	slow := &relay{delay: TokenGap + 10*time.Millisecond, alter: unaltered}
	result, err := measureRelay(t, Streaming{Sessions: 1}, slow)
	require.NoError(t, err)
	require.InDelta(t, 30, result.FirstTokenP50Millis, 0.01)
	require.InDelta(t, 1010, result.TokenP99Millis, 10)

	_, err = measureRelay(t, Streaming{Sessions: 1, MaxDelay: time.Second}, slow)
	require.ErrorContains(t, err, "more than 1s late")
}

func TestALostOrRepeatedTokenFailsTheRun(t *testing.T) {
	t.Parallel()
	for _, at := range []int{0, 40, Tokens - 1} {
		for _, copies := range []int{0, 2} {
			_, err := measureRelay(t, Streaming{Sessions: 2}, &relay{alter: func(n int, token string) []string {
				if n == at {
					return slices.Repeat([]string{token}, copies)
				}
				return []string{token}
			}})
			require.ErrorIs(t, err, ErrWrong, "%d copies of token %d", copies, at)
		}
	}
}
