package scenarios

import (
	"context"
	"errors"
	"time"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

// So many turns are timed on each side of report.SaverHistory.
const saverMargin = 40

func (r *Run) savers(ctx context.Context) {
	var subjects []subject
	for _, language := range []struct {
		name    string
		program peers.Program
		sdk     sdk
		build   bool // pip builds a package as it installs it, and npm does not.
	}{{report.LangGraphPython, peers.LangGraphPython, python, false}, {report.LangGraphJS, peers.LangGraphJS, typeScript, true}} {
		for _, graph := range []string{report.DefaultGraph, report.LeanGraph} {
			program := language.program.With("GRAPH=" + graph)
			onPostgres := subject{name: report.SaverSubject(language.name, graph, report.PostgresSaver), measure: func(ctx context.Context, record recorder) error {
				return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error { return measureSaver(ctx, program, &rig.Meter{Store: store}, record) })
			}}
			onSessiond := subject{name: report.SaverSubject(language.name, graph, report.SessiondSaver), measure: func(ctx context.Context, record recorder) error {
				return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error {
					return r.withGateway(ctx, store, func(gateway *rig.Gateway) error {
						return measureSaver(ctx, program.With("SESSIOND_URL="+gateway.URL), &rig.Meter{Store: store, Servers: gateway.PIDs}, record)
					})
				})
			}}
			subjects = append(subjects, onPostgres, onSessiond.after(func(ctx context.Context) error {
				if language.build {
					if err := language.sdk.build(ctx); err != nil {
						return err
					}
				}
				return program.InstallSDK(ctx, language.sdk.dir)
			}))
		}
	}
	r.interleave(ctx, report.Savers, subjects)
}

// measureSaver grows one thread turn by turn, since what a checkpointer stores and reads depends on how its history came about.
func measureSaver(ctx context.Context, program peers.Program, meter *rig.Meter, record recorder) (err error) {
	graph, err := program.StartGraph(ctx, meter.Store.URL, 2)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, graph.Close()) }()
	meter.Clients = graph.Clients
	thread := load.SessionIDs(1)[0]

	// Each process takes two turns, so even turns find the thread as the other has left it.
	var elapsed [2]time.Duration
	run := func(from, to int) error {
		for turn := from; turn < to; turn++ {
			started := time.Now()
			if err := graph.Target.TurnIn(ctx, turn/2%2, thread, turn); err != nil {
				return err
			}
			elapsed[turn%2] += time.Since(started)
		}
		return nil
	}
	metered := func(from, to int) error {
		stop, err := meter.Start(ctx)
		if err != nil {
			return err
		}
		return errors.Join(run(from, to), stop())
	}

	empty, err := meter.Store.TableBytes(ctx)
	if err := errors.Join(err, run(0, report.SaverHistory-saverMargin)); err != nil {
		return err
	}
	clear(elapsed[:])
	if err := metered(report.SaverHistory-saverMargin, report.SaverHistory); err != nil {
		return err
	}
	full, err := meter.Store.TableBytes(ctx)
	if err := errors.Join(err, metered(report.SaverHistory, report.SaverHistory+saverMargin)); err != nil {
		return err
	}
	values := costs(meter, 2*saverMargin)
	values[report.MovedMean], values[report.Mean] = millis(elapsed[0])/saverMargin, millis(elapsed[1])/saverMargin
	values[report.Stored] = float64(full-empty) / 1000
	record(report.Shape{}, values)
	return nil
}
