package scenarios

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const (
	liveWorkers = 50
	newTurns    = 20
	// By default that is 30 seconds: a whole number of renewals, parks and sweeps.
	idleLengths = 20
)

func (r *Run) live(ctx context.Context) {
	over := func(name string, sessions int) subject {
		return subject{name, func(ctx context.Context, record recorder) error {
			return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error {
				if err := countStatements(ctx, store); err != nil {
					return err
				}
				return r.withGateway(ctx, store, func(gateway *rig.Gateway) error {
					return r.measureLive(ctx, store, gateway, sessions, name == report.HTTP2, record)
				})
			})
		}}
	}
	// These figures are counts, which one pass gives well enough. On HTTP/1.1 each parked call takes a connection,
	// and so many would pass a usual limit on open files.
	r.interleave(ctx, report.Live, 1, []subject{over(report.HTTP2, r.Live), over(report.HTTP1, max(r.Live/4, 1))})
}

func countStatements(ctx context.Context, store *rig.Store) error {
	_, err := store.SQL.Exec(ctx, `CREATE EXTENSION pg_stat_statements;
		ALTER DATABASE `+store.SQL.Config().ConnConfig.Database+` SET pg_stat_statements.track = 'top'`)
	return err
}

func statementsSoFar(ctx context.Context, store *rig.Store) (count float64, err error) {
	err = store.SQL.QueryRow(ctx, `SELECT sum(calls)::float8 FROM pg_stat_statements
		WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&count)
	return count, err
}

func (r *Run) measureLive(ctx context.Context, store *rig.Store, gateway *rig.Gateway, sessions int, http2 bool, record recorder) error {
	ctx, fail := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer fail(nil)
	for range liveWorkers {
		workers.Go(func() { fail(work(ctx, gateway.URL, sessions, http2)) })
	}
	if err := startSessions(ctx, gateway, sessions, atOnce); err != nil {
		return err
	}
	values, err := r.watchIdle(ctx, store, gateway)
	if err != nil {
		return err
	}
	parked, err := gateway.Metric(ctx, "aimon_session_gateway_parked_calls")
	if err != nil {
		return err
	}
	peak, err := rig.PeakMemory(gateway.PIDs[0])
	if err != nil {
		return err
	}
	// A few calls are between two parks at any moment. If more are missing, the figures are those of fewer sessions.
	live := sessions
	if parked < 1.9*float64(sessions) {
		live = int(parked / 2)
	}
	values[report.Sessions], values[report.PeakMemory] = float64(live), peak/(1<<20)
	values[report.RenewalsDue] = float64(live) / (limits.DefaultLease / 3).Seconds()
	defer record(report.Shape{}, values)
	if live < sessions {
		return fmt.Errorf("only %d of %d sessions stayed live, with their calls parked", live, sessions)
	}
	looks, err := looksForWork(ctx, gateway)
	if err == nil {
		values[report.WaitingWorkers], values[report.Looks] = liveWorkers, looks
	}
	return err
}

// work runs a worker that has connections of its own, and room for every session.
func work(ctx context.Context, url string, sessions int, http2 bool) error {
	var options []client.Option
	if http2 {
		transport := &http.Transport{Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		defer transport.CloseIdleConnections()
		options = append(options, client.WithHTTPClient(&http.Client{Transport: transport}))
	}
	gateway, err := client.New(url, options...)
	if err != nil {
		return err
	}
	defer gateway.Close()
	worker, err := gateway.NewWorker(client.WorkerConfig{Agent: agent, MaxLiveSessions: sessions + newTurns, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	return worker.Run(ctx, load.Handle)
}

func startSessions(ctx context.Context, gateway *rig.Gateway, count, together int) error {
	ids := load.SessionIDs(count)
	return load.Each(ctx, count, together, func(ctx context.Context, i int) error {
		turn, err := gateway.Client.SubmitAndWait(ctx, client.Submission{SessionID: ids[i], Agent: agent, Input: load.Input(ids[i], 0)})
		if err == nil && turn.GetAnswer() != load.Reply(ids[i], 0) {
			err = fmt.Errorf("a turn is %s, with the wrong reply", turn.GetState())
		}
		return err
	})
}

func (r *Run) watchIdle(ctx context.Context, store *rig.Store, gateway *rig.Gateway) (report.Values, error) {
	time.Sleep(r.Length) // for the last turns to settle
	meter := rig.Meter{Store: store, Servers: gateway.PIDs}
	before, err := statementsSoFar(ctx, store)
	if err != nil {
		return nil, err
	}
	stop, err := meter.Start(ctx)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	select {
	case <-time.After(idleLengths * r.Length):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := stop(); err != nil {
		return nil, err
	}
	after, err := statementsSoFar(ctx, store)
	seconds := time.Since(started).Seconds()
	return report.Values{
		report.IdleStatements: (after - before) / seconds, report.IdleWAL: float64(meter.WALBytes) / 1000 / seconds,
		report.IdleServerCores: meter.ServerCPU.Seconds() / seconds, report.IdleDatabaseCores: meter.DatabaseCPU.Seconds() / seconds,
	}, err
}

// looksForWork returns how often the inbox is asked for work when one new session gets a turn. Each worker that
// wakes asks at least once, so no more than that many woke.
func looksForWork(ctx context.Context, gateway *rig.Gateway) (float64, error) {
	const metric = "aimon_session_inbox_take_ready_seconds"
	before, err := gateway.Metric(ctx, metric)
	if err != nil {
		return 0, err
	}
	if err := startSessions(ctx, gateway, newTurns, 1); err != nil {
		return 0, err
	}
	after, err := gateway.Metric(ctx, metric)
	return (after - before) / newTurns, err
}
