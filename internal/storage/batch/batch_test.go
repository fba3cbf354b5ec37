package batch_test

import (
	"context"
	"sync"
	"sync/atomic"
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

// BenchmarkConvoy reports how many trips 20 callers take that start together.
func BenchmarkConvoy(b *testing.B) {
	var trips atomic.Int64
	group := batch.NewGroup(batch.Limits{Items: 64, Patience: time.Second, Lanes: 1}, func(context.Context, []int) {
		trips.Add(1)
		<-time.After(100 * time.Microsecond)
	})
	for b.Loop() {
		var callers sync.WaitGroup
		for item := range 20 {
			callers.Go(func() { assert.NoError(b, group.Do(b.Context(), item)) })
		}
		callers.Wait()
	}
	b.ReportMetric(float64(trips.Load())/float64(b.N), "trips/op")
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
