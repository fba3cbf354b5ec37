//go:build scenarios

// Package frameworks runs one set of scenarios against every framework's adapter. See README.md.
package frameworks

import (
	"context"
	"flag"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

var (
	chosen = flag.String("frameworks", strings.Join(slices.Sorted(maps.Keys(frameworks)), ","), "the adapters to test, separated by commas")
	// Only a scenario that fails waits this long.
	patience = flag.Duration("patience", 2*time.Minute, "how long a scenario may take")
)

// The handlers that a driver's worker can run.
const (
	durable       = "durable"
	plain         = "plain"
	withoutSignal = "withoutSignal"
)

// Those that begin with "durable" use the durable handler, and those with "store" only the one-line store.
var scenarios = map[string]func(*scene){
	"durableTurns":               durableTurns,
	"durableKilled":              durableKilled,
	"durableRetry":               durableRetry,
	"durableBrokenStream":        durableBrokenStream,
	"durableParallelCalls":       durableParallelCalls,
	"durableReusedCallIDs":       durableReusedCallIDs,
	"durableToolFails":           durableToolFails,
	"durableApprovalGiven":       durableApprovalGiven,
	"durableApprovalRefused":     durableApprovalRefused,
	"durableApprovalCancelled":   durableApprovalCancelled,
	"durableModelFailsAfterTool": in(durable, modelFailsAfterTool),
	"durableStopAfterTool":       in(durable, stopAfterTool),
	"durableStopDuringTool":      in(durable, stopDuringTool),
	"durableToolAfterStop":       in(durable, toolAfterStop),
	"storeModelFailsAfterTool":   in(plain, modelFailsAfterTool),
	"storeStopAfterTool":         in(plain, stopAfterTool),
	"storeStopDuringTool":        in(plain, stopDuringTool),
	"storeToolAfterStop":         in(plain, toolAfterStop),
	"storeWithoutSignal":         storeWithoutSignal,
	"storeRuns":                  storeRuns,
	"storeLimits":                storeLimits,
	"storeWriters":               storeWriters,
	"storePhoto":                 storePhoto,
}

// in runs a scenario with a worker for that handler.
func in(handler string, scenario func(*scene)) func(*scene) {
	return func(s *scene) {
		s.work(handler)
		scenario(s)
	}
}

// A rig is what the scenarios of one framework share.
type rig struct {
	framework
	witness *client.Client
	world   *world
	// A driver is slow to start, so all that need not kill one use these two.
	first, second func() *driver
	failed        atomic.Bool
}

func TestFrameworks(t *testing.T) {
	eachFramework(t, func(name string, r *rig) {
		for _, scenario := range slices.Sorted(maps.Keys(scenarios)) {
			t.Run(scenario+"_"+name, func(t *testing.T) {
				if reason := r.whyNot(scenario); reason != "" {
					t.Skip(reason)
				}
				t.Parallel()
				scenarios[scenario](r.newScene(t))
			})
		}
	})
}

// eachFramework starts a server, and makes a rig on it for each chosen framework.
func eachFramework(t *testing.T, use func(name string, r *rig)) {
	url := "http://" + process.StartServer(t, process.ServerBinary(t), t.TempDir(), "").Address
	witness, err := client.New(url)
	require.NoError(t, err)
	t.Cleanup(witness.Close)
	for name := range strings.SplitSeq(*chosen, ",") {
		f, known := frameworks[name]
		require.True(t, known, "the framework %q is not one of %q", name, slices.Sorted(maps.Keys(frameworks)))
		r := &rig{framework: f, witness: witness, world: startWorld(t)}
		r.env = slices.Concat(r.world.env(), f.env, []string{"SESSIOND_URL=" + url, "TMPDIR=" + t.TempDir()})
		start := func() *driver { return r.startDriver(t) }
		r.first, r.second = sync.OnceValue(start), sync.OnceValue(start)
		use(name, r)
	}
}

// A scene is what one scenario works with. Its agent is its alone.
type scene struct {
	*testing.T
	*rig
	ctx            context.Context
	agent, handler string
}

func (r *rig) newScene(t *testing.T) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), *patience)
	t.Cleanup(cancel)
	s := &scene{T: t, rig: r, ctx: ctx, agent: newID()}
	t.Cleanup(s.noteFailure)
	return s
}

// noteFailure has the framework's drivers show their logs, if the scenario has failed.
func (s *scene) noteFailure() { s.failed.CompareAndSwap(false, s.Failed()) }
