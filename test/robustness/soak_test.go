//go:build robustness

package robustness

import (
	"flag"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/test/robustness/internal/cluster"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

var (
	soakFor   = flag.Duration("soak", 20*time.Minute, "how long TestSoak runs on each backend")
	soakPause = flag.Duration("soak.pause", 5*time.Second, "how long each of its callers rests between two actions")
)

// The records and the ledger grow by design.
var mayGrow = regexp.MustCompile(`record|message|idem`)

var serverGauges = map[string]string{
	"resident bytes": "process_resident_memory_bytes", "goroutines": "go_goroutines", "open files and sockets": "process_open_fds",
}

// TestSoak keeps a steady load on a fixed set of sessions, and compares the last quarter of the run with the second.
func TestSoak(t *testing.T) {
	row := newTable(t, "backend", "measure", "second quarter", "last quarter")
	eachBackend(t, func(t *testing.T, backend string) {
		// Whatever expires does so within the first quarter.
		c, _ := newCluster(t, backend, "--event-retention=1m", "--sweep-interval=5s")
		c.StartMixed(true)
		startWorkers(c, "", 2, 1)
		callers := workload.StartCallers(t.Context(), workload.CallersConfig{Access: c.Access, Seed: *seed, Pause: *soakPause, IDs: 12}, nil)

		const samples = 60
		series, turnsAt := map[string][]float64{}, make([]int, samples)
		tick := time.Tick(*soakFor / samples)
		for n := range samples {
			<-tick
			turnsAt[n] = callers.SafeTurns()
			for name, value := range measure(t, c) {
				if series[name] == nil {
					series[name] = make([]float64, samples)
				}
				series[name][n] = value
			}
		}

		const quarter = samples / 4
		early, late := turnsAt[2*quarter-1]-turnsAt[quarter-1], turnsAt[samples-1]-turnsAt[3*quarter-1]
		row(backend, "turns", early, late)
		assert.Greater(t, late, early/2, "the load has fallen away")
		for _, name := range slices.Sorted(maps.Keys(series)) {
			before, after := median(series[name][quarter:2*quarter]), median(series[name][3*quarter:])
			row(backend, name, int64(before), int64(after))
			// A steady leak would more than double in that time. The slack is for what is small.
			slack := 30.0
			if strings.HasSuffix(name, "bytes") {
				slack = 256 << 10
			}
			if !mayGrow.MatchString(name) {
				assert.LessOrEqual(t, after, 1.25*before+slack, "%s has grown", name)
			}
		}
		row(backend, "turns in all", "", callers.SafeTurns())
	})
}

func measure(t *testing.T, c *cluster.Cluster) map[string]float64 {
	values, err := c.Database.Sizes(t.Context())
	require.NoError(t, err)
	for _, server := range c.Servers {
		metrics := telemetrytest.Scrape(t, "http://"+server.Admin)
		for name, metric := range serverGauges {
			value, found := metrics.Find(metric)
			require.True(t, found, metric)
			values["servers' "+name] += value
		}
	}
	return values
}

func median[T float64 | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
