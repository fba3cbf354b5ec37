package simulation

import (
	"flag"
	"log/slog"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	replay    = flag.Uint64("seed", 0, "Run only this seed, and print its whole trace.")
	firstSeed = flag.Uint64("first-seed", 1, "The first seed to run.")
	seedCount = flag.Uint64("seeds", 50, "How many seeds to run.")
)

const (
	reportedSeeds = 5
	reportedLines = 150
)

// TestMain silences the services, whose warnings the faults bring about.
func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

func TestSeeds(t *testing.T) {
	t.Parallel()
	if *replay != 0 {
		w := simulate(*replay, nil, true)
		t.Log("\n" + w.report(math.MaxInt))
		require.Nil(t, w.violation)
		return
	}
	var failed, runs, steps, innerCalls atomic.Int64
	var threads sync.WaitGroup
	queue, began := make(chan uint64), time.Now()
	for range runtime.GOMAXPROCS(0) {
		threads.Go(func() {
			for seed := range queue {
				w := simulate(seed, nil, false)
				runs.Add(1)
				steps.Add(int64(w.step))
				innerCalls.Add(int64(w.innerCalls))
				if w.violation == nil {
					continue
				}
				t.Errorf("seed %d breaks %q: %s\nTo replay it, add -run Seeds -seed %[1]d.", seed, w.violation.rule, w.violation.text)
				if failed.Add(1) <= reportedSeeds {
					t.Logf("the end of seed %d:\n%s", seed, simulate(seed, nil, true).report(reportedLines))
				}
			}
		})
	}
	for n := range *seedCount {
		queue <- *firstSeed + n
	}
	close(queue)
	threads.Wait()
	t.Logf("%d seeds, %d steps and %d inner calls in %v", runs.Load(), steps.Load(), innerCalls.Load(), time.Since(began).Round(time.Millisecond))
}

func TestASeedReplays(t *testing.T) {
	t.Parallel()
	var before string
	for seed := range uint64(2) {
		traced := simulate(seed, nil, true)
		trace := traced.report(math.MaxInt)
		require.Equal(t, trace, simulate(seed, nil, true).report(math.MaxInt))
		require.Equal(t, traced.step, simulate(seed, nil, false).step, "tracing has changed the run")
		require.NotEqual(t, before, trace)
		before = trace
	}
}
