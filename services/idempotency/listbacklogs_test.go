package idempotency

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// slowHeads takes a second for each scan.
type slowHeads struct {
	store.Store
	heads, scans int
	failure      error
}

func (s *slowHeads) EachUnfinished(_ context.Context, visit func(string, []byte) error) (_ time.Time, err error) {
	s.scans++
	time.Sleep(time.Second)
	for range s.heads {
		err = errors.Join(err, visit("s", nil))
	}
	return time.Now(), errors.Join(err, s.failure)
}

func TestCallersCannotKeepTheStoreCounting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		heads := &slowHeads{heads: maxCheapTally}
		tallies := newTallier(heads)
		go tallies.run(t.Context())
		get := func() {
			_, err := tallies.get(t.Context())
			assert.NoError(t, err)
		}
		var callers sync.WaitGroup
		callers.Go(get)
		synctest.Wait()
		for range 20 {
			callers.Go(get)
		}
		callers.Wait()
		require.Equal(t, 2, heads.scans, "those who come during a scan share the next")

		heads.heads, heads.failure = maxCheapTally+1, errors.New("down")
		_, err := tallies.get(t.Context())
		require.ErrorIs(t, err, heads.failure)

		heads.scans, heads.failure = 0, nil
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err = tallies.get(impatient)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		get()
		time.Sleep((tallyRestFactor - 1) * time.Second)
		get()
		require.Equal(t, 1, heads.scans, "a large tally outlasts its caller, and is reused")
		time.Sleep(time.Second)
		get()
		require.Equal(t, 2, heads.scans)
	})
}
