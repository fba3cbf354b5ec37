package budget

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

func poolOf(bytes int64) *pool { return newPool(func() int64 { return bytes }) }

// fill takes a mebibyte at a time for a tenant, until it would have to wait.
func fill(t *testing.T, p *pool, tenant string) (reservations []*reservation) {
	for {
		r := &reservation{pool: p}
		if !r.grow(t.Context(), owner{tenant: tenant}, mib, 0) {
			return reservations
		}
		reservations = append(reservations, r)
	}
}

func TestEachTenantLeavesRoomForTheNext(t *testing.T) {
	p := poolOf(16 * mib)
	for i, want := range []int{8, 4, 2, 1, 1, 0} {
		require.Len(t, fill(t, p, strconv.Itoa(i)), want)
	}
}

func TestTheSmallestShareIsServedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, served := poolOf(4*mib), make(chan string, 2)
		heavy := fill(t, p, "heavy")
		fill(t, p, "second")
		fill(t, p, "third")
		for _, tenant := range []string{"heavy", "new"} {
			go func() {
				if (&reservation{pool: p}).grow(t.Context(), owner{tenant: tenant}, mib, time.Hour) {
					served <- tenant
				}
			}()
			synctest.Wait()
		}
		heavy[0].close()
		require.Equal(t, "new", <-served)
	})
}

// Calls of unknown length wait while they hold bytes, and some are larger than the pool.
func TestGrowingCallsAllFinishWithinOneCallOfTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, largest = 8 * mib, 16 * mib
		p := poolOf(size)
		var calls sync.WaitGroup
		for i := range 200 {
			calls.Go(func() {
				r, o := &reservation{pool: p}, owner{tenant: strconv.Itoa(i % 20)}
				defer r.close()
				for bytes, last := int64(2*SmallBytes), int64(largest>>rand.N(6)); bytes <= last; bytes *= 2 {
					assert.True(t, r.grow(t.Context(), o, bytes, time.Hour))
					used, _ := p.usage()
					assert.LessOrEqual(t, used, int64(size+largest))
					time.Sleep(rand.N(time.Second))
				}
			})
		}
		calls.Wait()
		require.Zero(t, p.tally)
		require.Empty(t, p.shares)
		require.Empty(t, p.queued)
	})
}
