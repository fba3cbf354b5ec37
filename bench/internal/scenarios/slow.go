package scenarios

import (
	"context"
	"math/rand/v2"
	"time"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	slowSessions = 600
	slowLengths  = 8
	// This outlasts all that sessiond saves on a turn that is short, or that follows another closely.
	slowPause = 2100 * time.Millisecond
)

// slow measures what a turn costs at the pace of a model and a person.
func (r *Run) slow(ctx context.Context) {
	r.interleave(ctx, report.Slow, r.Passes, []subject{{report.Held, func(ctx context.Context, record recorder) error {
		return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error {
			return r.withGateway(ctx, store, func(gateway *rig.Gateway) error {
				meter := rig.Meter{Store: store, Servers: gateway.PIDs}
				shape := report.Shape{Sessions: slowSessions, History: 20}
				result, err := load.Workload{
					Sessions: shape.Sessions, History: shape.History, Duration: slowLengths * r.Length,
					Watch: func() (func() error, error) { return meter.Start(ctx) },
				}.Run(ctx, hesitant{&load.Deployment{Gateway: gateway.Client, Keep: true, Think: slowPause}})
				if err == nil {
					record(report.Shape{}, turnValues(shape, result, meter))
				}
				return err
			})
		})
	}}})
}

// hesitant callers pause before each turn, for different times, so that they do not move in step.
type hesitant struct{ load.Target }

func (h hesitant) Turn(ctx context.Context, sessionID string, turn int) (string, error) {
	time.Sleep(slowPause + rand.N(slowPause))
	return h.Target.Turn(ctx, sessionID, turn)
}
