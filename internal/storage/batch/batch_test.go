package batch_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/batch"
)

// A depot notes each batch, and holds it until the gate opens.
type depot struct {
	*batch.Group[int]
	gate chan struct{}

	mu      sync.Mutex
	batches [][]int
}

func inDepot(t *testing.T, limits batch.Limits, test func(*testing.T, *depot)) {
	synctest.Test(t, func(t *testing.T) {
		d := &depot{gate: make(chan struct{})}
		d.Group = batch.NewGroup(limits, func(ctx context.Context, items []int) {
			d.mu.Lock()
			d.batches = append(d.batches, items)
			d.mu.Unlock()
			<-d.gate
			assert.NoError(t, ctx.Err())
		})
		test(t, d)
	})
}

func (d *depot) send(t *testing.T, items ...int) {
	for _, item := range items {
		go func() { assert.NoError(t, d.Do(t.Context(), item)) }()
		synctest.Wait()
	}
}

func (d *depot) begun() [][]int {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.batches
}

func TestItemsThatArriveDuringATripShareTheNext(t *testing.T) {
	inDepot(t, batch.Limits{Items: 3, Patience: time.Hour, Lanes: 1}, func(t *testing.T, d *depot) {
		d.send(t, 1, 2, 3, 4, 5)
		require.Equal(t, [][]int{{1}}, d.begun())
		close(d.gate)
		require.Equal(t, [][]int{{1}, {2, 3, 4}, {5}}, d.begun())
	})
}

func TestCallersThatATripReleasesStayTogether(t *testing.T) {
	inDepot(t, batch.Limits{Items: 9, Patience: time.Hour, Lanes: 1}, func(t *testing.T, d *depot) {
		close(d.gate)
		cohort, began := batch.NewCohort(3), time.Now()
		var callers sync.WaitGroup
		for caller, trips := range []int{3, 3, 1} {
			callers.Go(func() {
				ctx := cohort.Join(t.Context())
				defer batch.Leave(ctx)
				for range trips {
					<-time.After(time.Duration(caller) * time.Microsecond)
					assert.NoError(t, d.Do(ctx, caller))
				}
			})
		}
		callers.Wait()
		require.Equal(t, [][]int{{0, 1, 2}, {0, 1}, {0, 1}}, d.begun())
		require.Equal(t, 4*time.Microsecond, time.Since(began), "nobody waits for a caller that has left")
	})
}

func TestACallerThatIsHeldUpDelaysItsCohortOnce(t *testing.T) {
	inDepot(t, batch.Limits{Items: 9, Patience: time.Hour, Lanes: 1}, func(t *testing.T, d *depot) {
		close(d.gate)
		ctx, began := batch.NewCohort(2).Join(t.Context()), time.Now()
		require.NoError(t, d.Do(ctx, 1))
		require.NoError(t, d.Do(ctx, 2))
		require.Equal(t, 5*time.Millisecond, time.Since(began))
	})
}

func TestAFullBatchOrASlowOneOpensALane(t *testing.T) {
	inDepot(t, batch.Limits{Items: 2, Patience: time.Second, Lanes: 3}, func(t *testing.T, d *depot) {
		d.send(t, 1, 2, 3, 4)
		require.Equal(t, [][]int{{1}, {2, 3}}, d.begun())
		<-time.After(time.Second)
		require.Equal(t, [][]int{{1}, {2, 3}, {4}}, d.begun())
		d.send(t, 5)
		<-time.After(time.Second)
		require.Len(t, d.begun(), 3, "no lane is left")
		close(d.gate)
		require.Equal(t, []int{5}, d.begun()[3])
	})
}

func TestACallerThatGivesUpHarmsNoOther(t *testing.T) {
	inDepot(t, batch.Limits{Items: 2, Patience: time.Hour, Lanes: 2}, func(t *testing.T, d *depot) {
		hasty := func(item int) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return d.Do(ctx, item)
		}
		d.send(t, 1)
		require.ErrorIs(t, hasty(2), context.DeadlineExceeded)

		d.send(t, 3)
		go func() { assert.NoError(t, hasty(4), "an item that has left is waited for") }()
		<-time.After(2 * time.Second)
		close(d.gate)
		require.Equal(t, [][]int{{1}, {3, 4}}, d.begun())
	})
}
