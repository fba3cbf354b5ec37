package scenarios

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	newTurns = 20
	// By default that is 30 seconds: a whole number of renewals, polls and sweeps.
	idleLengths = 20
	// This many sessions, picked at random, must still be held afterwards.
	idleSample = 500
)

func (r *Run) idle(ctx context.Context) {
	// These figures are counts, which one pass gives well enough.
	r.interleave(ctx, report.Idle, []subject{subject{name: report.Held, measure: func(ctx context.Context, record recorder) error {
		return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error {
			return r.withGateway(ctx, store, func(gateway *rig.Gateway) error { return r.measureIdle(ctx, store, gateway, record) })
		})
	}}.once()})
}

func (r *Run) measureIdle(ctx context.Context, store *rig.Store, gateway *rig.Gateway, record recorder) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	workers, err := rig.Command{Args: []string{self, "hold", gateway.URL, fmt.Sprint(r.Idle)}}.Start(ctx)
	if err != nil {
		return err
	}
	defer workers.Stop()
	values, err := r.watchIdle(ctx, store, gateway)
	if err != nil {
		return err
	}
	if values[report.PeakMemory], err = rig.PeakMiB(gateway.PIDs); err != nil {
		return err
	}
	if err := checkHeld(ctx, gateway.Client, r.Idle); err != nil {
		return err
	}
	values[report.Sessions], values[report.Workers] = float64(r.Idle), idleWorkers
	defer record(report.Shape{}, values)
	looks, err := looksForWork(ctx, gateway)
	if err == nil {
		values[report.Looks] = looks
	}
	return err
}

func (r *Run) watchIdle(ctx context.Context, store *rig.Store, gateway *rig.Gateway) (report.Values, error) {
	meter := rig.Meter{Store: store, Servers: gateway.PIDs}
	length := idleLengths * r.Length
	statements, err := store.CountStatements(ctx, func() error {
		stop, err := meter.Start(ctx)
		if err != nil {
			return err
		}
		if err := load.Sleep(ctx, length); err != nil {
			return err
		}
		return stop()
	})
	seconds := length.Seconds()
	return report.Values{
		report.IdleStatements: statements / seconds, report.IdleWAL: float64(meter.WALBytes) / 1000 / seconds,
		report.IdleServerCores: meter.ServerCPU.Seconds() / seconds, report.IdleDatabaseCores: meter.DatabaseCPU.Seconds() / seconds,
	}, err
}

func checkHeld(ctx context.Context, gateway *client.Client, sessions int) error {
	return load.Each(ctx, min(idleSample, sessions), atOnce, func(ctx context.Context, _ int) error {
		id := idleID(rand.N(sessions))
		status, err := gateway.GetStatus(ctx, id)
		if err == nil && status.GetHolder() == "" {
			err = fmt.Errorf("the session %s is no longer held", id)
		}
		return err
	})
}

// looksForWork returns how often the inbox is asked for work when one new session gets a turn.
func looksForWork(ctx context.Context, gateway *rig.Gateway) (float64, error) {
	const metric = "aimon_session_inbox_take_ready_seconds"
	before, err := gateway.Metric(ctx, metric)
	if err != nil {
		return 0, err
	}
	for _, id := range load.SessionIDs(newTurns) {
		turn, err := gateway.Client.SubmitAndWait(ctx, client.Submission{SessionID: id, Agent: agent, Input: load.Input(id, 0)})
		if err != nil {
			return 0, err
		}
		if turn.GetAnswer() != load.Reply(id, 0) {
			return 0, fmt.Errorf("a turn is %s, with the wrong reply", turn.GetState())
		}
	}
	after, err := gateway.Metric(ctx, metric)
	return (after - before) / newTurns, err
}

const idleWorkers = 50

func idleID(n int) string { return fmt.Sprint("idle-", n) }

// Hold runs the idle scenario's workers, which share the sessions and also wait for new ones. It prints a line when
// all are held, and then runs until a worker fails. It is for a process of its own, which is killed, since closing
// the workers would take as long again.
func Hold(ctx context.Context, url string, sessions int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err := load.Each(ctx, idleWorkers, idleWorkers, func(opening context.Context, first int) error {
		gateway, err := client.New(url)
		if err != nil {
			return err
		}
		worker, err := gateway.NewWorker(client.WorkerConfig{Agent: agent, Holder: fmt.Sprint("worker-", first), IdleRelease: time.Hour})
		if err != nil {
			return err
		}
		go func() { fail(worker.Run(ctx, load.Handle)) }()
		for n := first; n < sessions && err == nil; n += idleWorkers {
			_, err = worker.Open(opening, idleID(n), client.OpenOptions{})
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Println("ready")
	<-ctx.Done()
	return context.Cause(ctx)
}
