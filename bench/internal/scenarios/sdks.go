package scenarios

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

var (
	//go:embed workers/worker.py
	pythonWorker string
	//go:embed workers/worker.mjs
	nodeWorker string
)

// An sdk has a worker that runs in the SDK's own folder, where its import finds the checked-out code.
type sdk struct {
	dir, makeTarget string
	args            []string
}

var (
	python     = sdk{"../sdk/python", "setup", []string{".venv/bin/python", "-c", pythonWorker}}
	typeScript = sdk{"../sdk/typescript", "build", []string{"node", "--input-type=module", "--eval", nodeWorker}}
)

// proseFile is relative to an SDK's folder.
const proseFile = "../../internal/cli/load/opticks.txt"

func (s sdk) build(ctx context.Context) error {
	return rig.Command{Dir: s.dir, Args: []string{"make", s.makeTarget}}.Build(ctx)
}

func (r *Run) withWorkerOf(s sdk) contender[load.StreamTarget] {
	return func(ctx context.Context, meter *rig.Meter, use func(load.StreamTarget) error) error {
		return r.withTwoGateways(ctx, meter, func(callers, workers *rig.Gateway) error {
			args := slices.Concat(s.args, []string{workers.URL, agent, fmt.Sprint(max(2*r.Sessions, 64)), proseFile})
			worker, err := rig.Command{Dir: s.dir, Args: args}.Start(ctx)
			if err != nil {
				return err
			}
			defer worker.Stop()
			meter.Clients = []int{worker.PID}
			deployment := across(callers, workers)
			deployment.Agent = agent
			return use(&load.StreamingDeployment{Deployment: deployment})
		})
	}
}
