package scenarios

import (
	"context"
	"fmt"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

func (r *Run) instant(ctx context.Context) {
	at := func(shapes []report.Shape, backend rig.Backend, name string, c contender[load.Target]) subject {
		return subject{name: name, measure: func(ctx context.Context, record recorder) error {
			return r.measureTurns(ctx, backend, c, shapes, record)
		}}
	}
	all, main := report.Shapes, report.Shapes[:1]
	r.interleave(ctx, report.Instant, []subject{
		at(all, rig.Postgres, report.Held, r.held),
		at(all, rig.Postgres, report.Fresh, r.fresh),
		at(all, rig.Postgres, report.OneGateway, r.oneGateway),
		at(all, rig.Postgres, report.Split, r.split),
		at(all, rig.Postgres, report.DBOS, peer(peers.DBOS)),
		at(all, rig.Postgres, report.Direct, peer(peers.Direct)),
		at(all, rig.Postgres, report.LangGraphJS, peer(peers.LangGraphJS.Start)).once(),
		at(all, rig.Postgres, report.LangGraphPython, peer(peers.LangGraphPython.Start)).once(),
		at(all, rig.Postgres, report.Floor, peer(peers.Floor)).once(),
		at(main, rig.Mongo, report.OnMongo, r.held).once(),
		at(main, rig.Redis, report.OnRedis, r.held).once(),
		at(main, rig.SQLite, report.OnSQLite, r.held).once(),
	})
}

func (r *Run) growth(ctx context.Context) {
	withBytes := func(name string, bytes int) subject {
		shape := report.Shape{Sessions: 1, History: bytes / (load.InputBytes + load.ReplyBytes)}
		return subject{name: name, measure: func(ctx context.Context, record recorder) error {
			return r.measureTurns(ctx, rig.Postgres, r.oneGateway, []report.Shape{shape}, func(_ report.Shape, values report.Values) {
				record(report.Shape{}, values)
			})
		}}
	}
	r.interleave(ctx, report.Growth, []subject{withBytes(report.ShortHistory, 20_000), withBytes(report.LongHistory, 20_000_000)})
}

func (r *Run) held(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
	return r.withTwoGateways(ctx, meter, func(callers, workers *rig.Gateway) error { return use(new(across(callers, workers))) })
}

func (r *Run) oneGateway(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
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

func (r *Run) measureTurns(ctx context.Context, backend rig.Backend, c contender[load.Target], shapes []report.Shape, record recorder) error {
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
				record(shape, turnValues(shape, result, &meter))
			}
			return nil
		})
	})
}

func turnValues(shape report.Shape, result load.Result, meter *rig.Meter) report.Values {
	values := costs(meter, float64(result.Turns))
	values[report.Rate], values[report.Mean] = result.TurnsPerSecond, 1000*float64(shape.Sessions)/result.TurnsPerSecond
	values[report.P50], values[report.P99], values[report.MeanHistory] = result.P50Millis, result.P99Millis, result.MeanHistory
	return values
}
