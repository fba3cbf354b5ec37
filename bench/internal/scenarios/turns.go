package scenarios

import (
	"context"
	"errors"
	"fmt"
	"time"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

// A contender starts on the meter's store, tells the meter of its processes, and is stopped when use returns.
type contender func(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error

func (r *Run) turns(ctx context.Context) {
	r.interleave(ctx, report.Turns, r.Passes, []subject{
		r.atEveryShape(report.Held, rig.Postgres, r.held),
		r.atEveryShape(report.Fresh, rig.Postgres, r.fresh),
		r.atEveryShape(report.Split, rig.Postgres, r.split),
		r.atEveryShape(report.DBOS, rig.Postgres, peer(peers.DBOS)),
		r.atEveryShape(report.Direct, rig.Postgres, peer(peers.Direct)),
		r.atEveryShape(report.LangGraphJS, rig.Postgres, peer(peers.LangGraphJS.Start)),
		r.atEveryShape(report.LangGraphPython, rig.Postgres, peer(peers.LangGraphPython.Start)),
		r.atEveryShape(report.Floor, rig.Postgres, peer(peers.Floor)),
	})
}

func (r *Run) backends(ctx context.Context) {
	var subjects []subject
	for _, backend := range []rig.Backend{rig.SQLite, rig.Mongo, rig.Redis} {
		subjects = append(subjects, r.atEveryShape(fmt.Sprintf("%s, on %s", report.Held, backend), backend, r.held))
	}
	r.interleave(ctx, report.Backends, r.Passes, subjects)
}

func (r *Run) growth(ctx context.Context) {
	withBytes := func(name string, bytes int) subject {
		shape := report.Shape{Sessions: 1, History: bytes / (load.InputBytes + load.ReplyBytes)}
		return subject{name, func(ctx context.Context, record recorder) error {
			return r.measureTurns(ctx, rig.Postgres, r.held, []report.Shape{shape}, func(_ report.Shape, values report.Values) {
				record(report.Shape{}, values)
			})
		}}
	}
	r.interleave(ctx, report.Growth, r.Passes, []subject{withBytes(report.ShortHistory, 20_000), withBytes(report.LongHistory, 20_000_000)})
}

func (r *Run) held(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
	return r.withGateway(ctx, meter.Store, func(gateway *rig.Gateway) error {
		meter.Servers = gateway.PIDs
		return use(&load.Deployment{Gateway: gateway.Client, Keep: true})
	})
}

func (r *Run) fresh(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
	return r.withGateway(ctx, meter.Store, func(gateway *rig.Gateway) error {
		meter.Servers = gateway.PIDs
		return use(&load.Deployment{Gateway: gateway.Client, Keep: true, Fresh: true})
	})
}

func (r *Run) split(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
	gateway, err := r.Rig.ServeSplit(ctx, meter.Store)
	if err != nil {
		return err
	}
	defer gateway.Stop()
	meter.Servers = gateway.PIDs
	return use(&load.Deployment{Gateway: gateway.Client, Keep: true})
}

func peer(start peers.Starter) contender {
	return func(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
		started, err := start(ctx, meter.Store.URL)
		if err != nil {
			return err
		}
		meter.Clients = started.PIDs
		return errors.Join(use(started.Target), started.Close())
	}
}

func (r *Run) atEveryShape(name string, backend rig.Backend, c contender) subject {
	return subject{name, func(ctx context.Context, record recorder) error {
		return r.measureTurns(ctx, backend, c, report.Shapes, record)
	}}
}

func (r *Run) measureTurns(ctx context.Context, backend rig.Backend, c contender, shapes []report.Shape, record recorder) error {
	return r.withStore(ctx, backend, func(store *rig.Store) error {
		unused := &rig.Meter{Store: store}
		return c(ctx, unused, func(target load.Target) error {
			// This opens the connections, prepares the statements and wakes any JIT compiler.
			if _, err := (load.Workload{Sessions: 32, History: 20, Duration: r.Length / 2}).Run(ctx, target); err != nil {
				return fmt.Errorf("warm up: %w", err)
			}
			for _, shape := range shapes {
				meter := *unused
				result, err := load.Workload{
					Sessions: shape.Sessions, History: shape.History, Duration: r.Length,
					Watch: func() (func() error, error) { return meter.Start(ctx) },
				}.Run(ctx, target)
				if err != nil {
					return fmt.Errorf("%s: %w", shape, err)
				}
				record(shape, turnValues(shape, result, meter))
			}
			return nil
		})
	})
}

func turnValues(shape report.Shape, result load.Result, meter rig.Meter) report.Values {
	turns := float64(result.Turns)
	values := report.Values{
		report.Rate: result.TurnsPerSecond, report.Mean: 1000 * float64(shape.Sessions) / result.TurnsPerSecond,
		report.P50: result.P50Millis, report.P99: result.P99Millis, report.MeanHistory: result.MeanHistory,
	}
	for metric, used := range map[report.Metric]time.Duration{
		report.DatabaseCPU: meter.DatabaseCPU, report.ServerCPU: meter.ServerCPU, report.ClientCPU: meter.ClientCPU,
	} {
		if used > 0 { // or there is no such process
			values[metric] = millis(used) / turns
		}
	}
	if meter.Store.SQL != nil {
		values[report.WAL] = float64(meter.WALBytes) / 1000 / turns
	}
	return values
}
