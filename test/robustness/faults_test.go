//go:build robustness

package robustness

import (
	"cmp"
	"context"
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/test/robustness/internal/check"
	"aimon.example/sessiond.git/test/robustness/internal/cluster"
	"aimon.example/sessiond.git/test/robustness/internal/history"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

var (
	turnsWanted  = flag.Int("turns", 20_000, "the least number of turns on each backend")
	faultsWanted = flag.Int("faults", 200, "the number of faults on each backend")
	callerCount  = flag.Int("callers", 0, "how many callers submit at once; lower it on a slow machine")
	replay       = flag.String("history", "", "the folder of a failed run, for TestSavedHistory")
)

// Only a run that fails waits for these.
const (
	drainLimit = 5 * time.Minute
	stallLimit = 5 * time.Minute
)

func TestFaults(t *testing.T) {
	kinds := map[string]map[string]int{}
	var ran []string
	row := newTable(t, "backend", "turns", "events", "faults", "calls", "in doubt", "started again", "reclaimed", "stale writes refused", "streams resumed", "violations", "time")
	chainRow := newTable(t, "backend", "steps", "waits", "sub-agents", "retries", "timers fired", "steering used")
	eachBackend(t, func(t *testing.T, backend string) {
		began := time.Now()
		c, dir := newCluster(t, backend, append(hurried, "--event-retention=24h")...)
		c.StartMixed(false)
		workers, count := 2, *callerCount
		if backend == "mongo" {
			// Three members do each write. Under the full load, two cores would let every short lease run out.
			workers, count = 1, cmp.Or(count, 6)
		}
		startWorkers(c, dir, workers, workers)
		recorder := newRecorder(t, dir)
		callers := workload.StartCallers(t.Context(), workload.CallersConfig{Access: c.Access, Seed: *seed, Count: count}, recorder)

		// The faults are spread evenly over the turns.
		ctx := whileTurnsFlow(t, callers)
		faults := c.Harm(ctx, *seed, *faultsWanted, func(n int) bool { return callers.SafeTurns() >= (n+1)**turnsWanted/(*faultsWanted+1) })
		awaitTurns(ctx, callers, *turnsWanted)
		report := finish(t, c, callers, dir, faults, drainLimit)

		row(backend, report.Turns, report.Events, len(faults), report.Calls, report.CallsInDoubt, report.StartedAgain, report.Reclaims, report.StaleWritesRefused,
			report.Resumptions, len(report.Violations), time.Since(began).Round(time.Second))
		chainRow(backend, report.Steps, report.Waits, report.SubAgents, report.Retries, report.Timers, report.Joined)
		ran = append(ran, backend)
		for _, fault := range faults {
			if kinds[fault.Kind] == nil {
				kinds[fault.Kind] = map[string]int{}
			}
			kinds[fault.Kind][backend]++
		}
		requireClean(t, report, dir)
		require.GreaterOrEqual(t, report.Turns, *turnsWanted)
	})

	cells := func(first string, each func(backend string) any) []any {
		cells := []any{first}
		for _, backend := range ran {
			cells = append(cells, each(backend))
		}
		return cells
	}
	row = newTable(t, cells("fault", func(backend string) any { return backend })...)
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		row(cells(kind, func(backend string) any { return kinds[kind][backend] })...)
	}
}

// TestSavedHistory checks a failed run's history again. The same seed would not bring the same timing.
func TestSavedHistory(t *testing.T) {
	if *replay == "" {
		t.Skip("-history names no folder")
	}
	requireClean(t, judge(t, *replay), *replay)
}

func newRecorder(t *testing.T, dir string) *history.Recorder {
	recorder, err := history.NewRecorder(dir, "callers")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, recorder.Close()) })
	return recorder
}

// whileTurnsFlow returns a context that ends if the callers get nowhere.
func whileTurnsFlow(t *testing.T, callers *workload.Callers) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for seen := -1; callers.SafeTurns() > seen && ctx.Err() == nil; {
			seen = callers.SafeTurns()
			select {
			case <-time.After(stallLimit):
			case <-ctx.Done():
			}
		}
	}()
	return ctx
}

func awaitTurns(ctx context.Context, callers *workload.Callers, turns int) {
	for callers.SafeTurns() < turns && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
}

func finish(t *testing.T, c *cluster.Cluster, callers *workload.Callers, dir string, faults []history.Fault, limit time.Duration) *check.Report {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	callers.Finish(ctx)
	for _, worker := range c.Workers {
		worker.Kill() // so that no file is read before a call that another file shows the effect of
	}
	require.NoError(t, history.SaveFaults(dir, faults))
	return judge(t, dir)
}

func judge(t *testing.T, dir string) *check.Report {
	h, err := history.Load(dir)
	require.NoError(t, err)
	return check.Run(h)
}

func requireClean(t *testing.T, report *check.Report, dir string) {
	if len(report.Violations) == 0 {
		return
	}
	shown := map[check.Rule]int{}
	for _, violation := range report.Violations {
		if shown[violation.Rule]++; shown[violation.Rule] <= 3 {
			t.Errorf("%.3000s", violation)
		}
	}
	require.NoError(t, report.Save(dir))
	t.Fatalf("violations: %v", shown)
}
