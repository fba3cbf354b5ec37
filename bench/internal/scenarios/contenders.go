package scenarios

import (
	"context"
	"errors"
	"slices"
	"time"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

// A contender starts on the meter's store, tells the meter of its processes, and is stopped when use returns.
type contender[Target any] func(ctx context.Context, meter *rig.Meter, use func(Target) error) error

func peer[Target any](start peers.Starter[Target]) contender[Target] {
	return func(ctx context.Context, meter *rig.Meter, use func(Target) error) error {
		started, err := start(ctx, meter.Store.URL)
		if err != nil {
			return err
		}
		meter.Servers, meter.Clients = started.Servers, started.Clients
		return errors.Join(use(started.Target), started.Close())
	}
}

func (r *Run) withTwoGateways(ctx context.Context, meter *rig.Meter, use func(callers, workers *rig.Gateway) error) error {
	return r.withGateway(ctx, meter.Store, func(callers *rig.Gateway) error {
		return r.withGateway(ctx, meter.Store, func(workers *rig.Gateway) error {
			meter.Servers = slices.Concat(callers.PIDs, workers.PIDs)
			return use(callers, workers)
		})
	})
}

// across leaves its sessions to whoever drops the database.
func across(callers, workers *rig.Gateway) load.Deployment {
	return load.Deployment{Gateway: callers.Client, WorkerGateway: workers.Client, Keep: true}
}

// costs divides what the meter has read among that many turns.
func costs(meter *rig.Meter, turns float64) report.Values {
	values := report.Values{report.CPU: millis(meter.DatabaseCPU+meter.ServerCPU+meter.ClientCPU) / turns}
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
