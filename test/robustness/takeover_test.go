//go:build robustness

package robustness

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/cluster"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

var takeovers = flag.Int("takeovers", 10, "how many takeovers of each kind TestTakeover times")

// TestTakeover measures, from the signal to a worker until a reader sees its turn start on another.
// The two workers use different servers, whose flags are the defaults. Times are reported, not judged.
func TestTakeover(t *testing.T) {
	const lease = 2 * time.Second
	row := newTable(t, "backend", "signal", "median", "worst", "aim")
	eachBackend(t, func(t *testing.T, backend string) {
		c, _ := newCluster(t, backend)
		c.StartPair()
		workers := map[string]*cluster.Process{}
		for i, name := range []string{"worker-1", "worker-2"} {
			workers[name] = c.StartWorker(workload.WorkerConfig{
				Name: name, Access: workload.Access{Gateways: c.Gateways[i : i+1], Tokens: c.Tokens},
				Library: &workload.LibraryConfig{Lease: lease, ShutdownGrace: -1},
			})
		}
		caller, err := workload.NewClient(c.Access, workload.Tenants[0], nil)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), drainLimit+time.Duration(*takeovers)*time.Minute)
		defer cancel()
		_, err = caller.Submit(ctx, client.Submission{SessionID: "s", Agent: workload.Agent, Input: workload.EndlessInput, MaxAttempts: 1000})
		require.NoError(t, err)
		starts := watchStarts(ctx, caller)

		random := rand.New(rand.NewPCG(*seed, 0))
		takeOver := func(stop func(*cluster.Process)) time.Duration {
			// The other worker gets to wait, and the signal falls anywhere between two renewals.
			time.Sleep(time.Second + time.Duration(random.Int64N(int64(lease/2))))
			var status *client.Status
			for status.GetRunningTurn() == nil || status.GetHolder() == "" {
				status, err = caller.GetStatus(ctx, "s")
				require.NoError(t, err)
			}
			holder, signalled := workers[status.GetHolder()], time.Now()
			stop(holder)
			defer holder.Start()
			for start := range starts {
				if start.attempt > status.GetRunningTurn().GetAttempt() {
					return start.at.Sub(signalled).Round(time.Millisecond)
				}
			}
			require.FailNow(t, "no worker took over")
			return 0
		}
		measure := func(signal string, stop func(*cluster.Process), aim time.Duration) {
			var times []time.Duration
			for range max(*takeovers, 1) {
				times = append(times, takeOver(stop))
			}
			row(backend, signal, median(times), slices.Max(times), aim)
		}
		measure("kill -9, with a lease of "+lease.String(), (*cluster.Process).Kill, lease+time.Second)
		measure("SIGTERM", (*cluster.Process).Terminate, 200*time.Millisecond)
	})
}

type start struct {
	attempt int32
	at      time.Time
}

func watchStarts(ctx context.Context, caller *client.Client) <-chan start {
	starts := make(chan start, 1000) // There are no more attempts, so the reader never waits.
	go func() {
		defer close(starts)
		for event := range caller.Events(ctx, "s", client.EventFilter{}) {
			if event.GetKind() == v1.EventKind_EVENT_KIND_TURN_STARTED {
				starts <- start{event.GetAttempt(), time.Now()}
			}
		}
	}()
	return starts
}
