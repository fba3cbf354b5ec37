package scenarios

import (
	"context"
	"time"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	streamedHistory = 20
	// A window of streamed turns lasts this many times --length.
	streamedLengths = 2
	// Peers can trade delay for cost. Batches of this length take about the delay that sessiond's targets allow.
	peerInterval = 80 * time.Millisecond
)

func (r *Run) streamed(ctx context.Context) {
	on := func(backend rig.Backend, name string, c contender[load.StreamTarget]) subject {
		return r.streamedSubject(name, backend, r.Sessions, c)
	}
	r.interleave(ctx, report.Streamed, []subject{
		on(rig.Postgres, report.GoWorker, r.streaming),
		on(rig.Postgres, report.DBOS, peer(peers.DBOSStreams{NotifyInterval: peerInterval}.Start)),
		on(rig.Postgres, report.DBOSDefaults, peer(peers.DBOSStreams{}.Start)).once(),
		on(rig.Postgres, report.Temporal, peer(peers.Temporal{BatchInterval: peerInterval}.Start)).after(peers.BuildTemporal),
		on(rig.Postgres, report.DBOSBatched, peer(peers.DBOSStreams{BatchInterval: peerInterval}.Start)).once(),
		on(rig.Postgres, report.Bound, peer(peers.Bound)).once(),
		on(rig.Postgres, report.PythonWorker, r.withWorkerOf(python)).after(python.build),
		on(rig.Postgres, report.TypeScriptWorker, r.withWorkerOf(typeScript)).after(typeScript.build),
		on(rig.Mongo, report.OnMongo, r.streaming),
		on(rig.Redis, report.OnRedis, r.streaming).once(),
		on(rig.SQLite, report.OnSQLite, r.streaming).once(),
	})
}

func (r *Run) streaming(ctx context.Context, meter *rig.Meter, use func(load.StreamTarget) error) error {
	return r.withTwoGateways(ctx, meter, func(callers, workers *rig.Gateway) error {
		return use(&load.StreamingDeployment{Deployment: across(callers, workers)})
	})
}

// streamedSubject counts statements in its first pass, in a second window, so that no time includes the counting.
func (r *Run) streamedSubject(name string, backend rig.Backend, sessions int, c contender[load.StreamTarget]) subject {
	count := backend == rig.Postgres
	return subject{name: name, measure: func(ctx context.Context, record recorder) error {
		values, err := r.measureStreams(ctx, backend, c, load.Streaming{Sessions: sessions, History: streamedHistory}, count)
		if err == nil {
			record(report.Shape{}, values)
		}
		count = false
		return err
	}}
}

func (r *Run) measureStreams(
	ctx context.Context, backend rig.Backend, c contender[load.StreamTarget], streaming load.Streaming, countStatements bool,
) (values report.Values, err error) {
	err = r.withStore(ctx, backend, func(store *rig.Store) error {
		meter := &rig.Meter{Store: store}
		return c(ctx, meter, func(target load.StreamTarget) error {
			return streaming.Run(ctx, target, func(measure load.Measure) (err error) {
				if values, err = r.timeStreams(ctx, meter, measure); err != nil {
					return err
				}
				values[report.Sessions] = float64(streaming.Sessions)
				if countStatements {
					values[report.Statements], err = r.statementsPerTurn(ctx, store, measure)
				}
				return err
			})
		})
	})
	return values, err
}

// turnsOf counts parts of turns too, since a window cuts through one in every session.
func turnsOf(result load.StreamResult) float64 { return float64(result.Tokens) / load.Tokens }

func (r *Run) timeStreams(ctx context.Context, meter *rig.Meter, measure load.Measure) (report.Values, error) {
	stop, err := meter.Start(ctx)
	if err != nil {
		return nil, err
	}
	result, err := measure(streamedLengths * r.Length)
	if err != nil {
		return nil, err
	}
	if err := stop(); err != nil {
		return nil, err
	}
	values := costs(meter, turnsOf(result))
	values[report.P50], values[report.P99], values[report.FirstToken] = result.TokenP50Millis, result.TokenP99Millis, result.FirstTokenP50Millis
	values[report.Streams] = float64(result.Tokens) * load.TokenGap.Seconds() / result.Seconds
	if len(meter.Servers) > 0 {
		values[report.PeakMemory], err = rig.PeakMiB(meter.Servers)
	}
	return values, err
}

func (r *Run) statementsPerTurn(ctx context.Context, store *rig.Store, measure load.Measure) (float64, error) {
	var result load.StreamResult
	statements, err := store.CountStatements(ctx, func() (err error) {
		result, err = measure(streamedLengths * r.Length)
		return err
	})
	return statements / turnsOf(result), err
}
