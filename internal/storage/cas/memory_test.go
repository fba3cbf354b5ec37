package cas_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/cas"
)

// A counter is stored by compare-and-set, and is its own revision.
type counter struct {
	value, loads, saves int
	savedAt             time.Time
}

var errTooLow = errors.New("too low")

// raise adds one to a counter that is at least atLeast and below limit.
func (c *counter) raise(t *testing.T, m *cas.Memory[int], atLeast, limit int) error {
	return m.Do(t.Context(), "key", cas.Update[int]{
		Load: func() (int, time.Time, error) {
			c.loads++
			return c.value, time.Now().Add(time.Hour), nil
		},
		Suffices: func(int) bool { return true },
		Decide: func(seen int, now time.Time) (cas.Save[int], error) {
			if seen < atLeast {
				return nil, errTooLow
			}
			if seen >= limit {
				return nil, nil
			}
			return func() (*int, error) {
				if c.saves++; c.value != seen {
					return nil, cas.ErrConflict
				}
				c.value, c.savedAt = seen+1, now
				return new(seen + 1), nil
			}, nil
		},
	})
}

func TestARecentSaveSparesTheLoadAndKeepsTheDatabasesClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, m := new(counter), cas.NewMemory[int]()
		for _, wantLoads := range []int{1, 1, 1, 2} {
			require.NoError(t, c.raise(t, m, 0, 100))
			require.Equal(t, wantLoads, c.loads)
			require.Equal(t, time.Now().Add(time.Hour), c.savedAt)
			time.Sleep(900 * time.Millisecond)
		}
		require.Equal(t, 4, c.value)
	})
}

func TestNothingIsRefusedOrSkippedFromMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, m := new(counter), cas.NewMemory[int]()
		require.NoError(t, c.raise(t, m, 0, 100))
		c.value = 50
		require.NoError(t, c.raise(t, m, 50, 100))
		require.Equal(t, 51, c.value)
		c.value = 7
		require.NoError(t, c.raise(t, m, 0, 10))
		require.Equal(t, 8, c.value)
		require.ErrorIs(t, c.raise(t, m, 9, 10), errTooLow)
	})
}

func TestReplicasThatTakeTurnsSoonStopGuessing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, replicas := new(counter), []*cas.Memory[int]{cas.NewMemory[int](), cas.NewMemory[int]()}
		for i := range 20 {
			require.NoError(t, c.raise(t, replicas[i%2], 0, 100))
		}
		require.Equal(t, 20, c.value)
		require.Equal(t, 22, c.saves)
	})
}
