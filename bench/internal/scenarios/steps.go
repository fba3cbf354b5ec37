package scenarios

import (
	"context"
	"errors"
	"fmt"
	"time"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	longTurnSteps = 1000
	timedSteps    = 100
	// longTurns are timed in each pass, after one that warms up.
	longTurns = 5
)

type stepRunner func(context.Context, *client.RunningTurn, string, func(context.Context) (string, error)) (string, error)

func (r *Run) steps(ctx context.Context) {
	at := func(name string, c contender[load.Target]) subject {
		return subject{name: name, measure: func(ctx context.Context, record recorder) error {
			return r.measureTurns(ctx, rig.Postgres, c, report.StepShapes, record)
		}}
	}
	r.interleave(ctx, report.Steps, []subject{
		at(report.Repeatable, r.durable(inSteps(client.RunRepeatableStep[string]))),
		at(report.DBOS, peer(peers.DBOSSteps)),
		at(report.Temporal, peer(peers.TemporalSteps{}.Start)).after(peers.BuildTemporal),
		at(report.NotRepeatable, r.durable(inSteps(client.RunStep[string]))),
		at(report.TemporalLocal, peer(peers.TemporalSteps{Local: true}.Start)).after(peers.BuildTemporal).once(),
		at(report.NoSteps, r.held),
	})
}

func (r *Run) durable(handler client.Handler) contender[load.Target] {
	return func(ctx context.Context, meter *rig.Meter, use func(load.Target) error) error {
		return r.withTwoGateways(ctx, meter, func(callers, workers *rig.Gateway) error {
			deployment := across(callers, workers)
			deployment.DurableHandler = handler
			return use(&deployment)
		})
	}
}

// inSteps answers with what the steps have returned, so the driver checks them too.
func inSteps(run stepRunner) client.Handler {
	return func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		reply, err := load.Handle(ctx, turn)
		if err != nil {
			return "", err
		}
		return runSteps(ctx, turn, run, reply, 0, peers.Steps)
	}
}

func runSteps(ctx context.Context, turn *client.RunningTurn, run stepRunner, reply string, from, to int) (pieces string, _ error) {
	for step := from; step < to; step++ {
		piece, err := run(ctx, turn, fmt.Sprint("step-", step), func(context.Context) (string, error) { return peers.Piece(reply, step%peers.Steps), nil })
		if err != nil {
			return "", err
		}
		pieces += piece
	}
	return pieces, nil
}

func (r *Run) journal(ctx context.Context) {
	after := func(name string, earlier int) subject {
		return subject{name: name, measure: func(ctx context.Context, record recorder) error {
			return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error { return r.measureSteps(ctx, store, earlier, record) })
		}}
	}
	r.interleave(ctx, report.Journal, []subject{after(report.FirstSteps, 0), after(report.LastSteps, longTurnSteps-timedSteps)})
}

// measureSteps times the steps that follow so many earlier ones of their turn.
func (r *Run) measureSteps(ctx context.Context, store *rig.Store, earlier int, record recorder) error {
	steps := &stepTimer{meter: &rig.Meter{Store: store}, earlier: earlier}
	return r.durable(steps.handle)(ctx, steps.meter, func(target load.Target) (err error) {
		ids := load.SessionIDs(1)
		defer func() { err = errors.Join(err, target.Finish(context.WithoutCancel(ctx), ids)) }()
		err = target.Prepare(ctx, ids, 0)
		for turn := 0; turn <= longTurns && err == nil; turn++ {
			_, err = target.Turn(ctx, ids[0], turn)
		}
		if err != nil {
			return err
		}
		values := costs(steps.meter, longTurns*timedSteps)
		values[report.Mean] = millis(steps.elapsed) / (longTurns * timedSteps)
		record(report.Shape{}, values)
		return nil
	})
}

type stepTimer struct {
	meter   *rig.Meter
	earlier int
	warm    bool
	elapsed time.Duration
}

func (s *stepTimer) handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	reply, err := load.Handle(ctx, turn)
	if err != nil {
		return "", err
	}
	run := func(from, to int) error {
		_, err := runSteps(ctx, turn, client.RunRepeatableStep[string], reply, from, to)
		return err
	}
	if !s.warm {
		s.warm = true
		return reply, run(0, longTurnSteps)
	}
	if err := run(0, s.earlier); err != nil {
		return "", err
	}
	stop, err := s.meter.Start(ctx)
	if err != nil {
		return "", err
	}
	started := time.Now()
	err = run(s.earlier, s.earlier+timedSteps)
	s.elapsed += time.Since(started)
	return reply, errors.Join(err, stop())
}
