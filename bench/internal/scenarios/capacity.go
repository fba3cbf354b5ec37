package scenarios

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"time"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	// The search moves by this factor until it has a load that is held and one that is not.
	searchFactor = 4
	// It ends when those two are within this factor of each other.
	searchPrecision = 1.2
	// A step with a token this late is given up.
	hopelessDelay = 3 * time.Second
	// An overloaded contender may keep its tokens prompt by starting turns late. Its load then counts as too high.
	minStreamingShare = 0.75
	// Longer histories would only lengthen each step's set-up.
	capacityHistory = 2
	// The limit on the delay leaves peers room for longer batches than in the streamed scenario.
	capacityInterval = 2 * peerInterval
)

// capacity searches for the most streams whose p99 token delay stays within the limit.
func (r *Run) capacity(ctx context.Context) {
	searchFor := func(name string, c contender[load.StreamTarget]) subject {
		return subject{name: name, measure: func(ctx context.Context, record recorder) error {
			best, err := search(r.Sessions, func(sessions int) (report.Values, error) { return r.tryLoad(ctx, name, c, sessions) })
			if err == nil {
				record(report.Shape{}, best)
			}
			return err
		}}.once()
	}
	r.interleave(ctx, report.Capacity, []subject{
		searchFor(report.GoWorker, r.streaming),
		searchFor(report.DBOS, peer(peers.DBOSStreams{NotifyInterval: capacityInterval}.Start)),
		searchFor(report.Temporal, peer(peers.Temporal{BatchInterval: capacityInterval}.Start)).after(peers.BuildTemporal),
	})
}

// tryLoad returns no values for a load that the contender could not carry. Each step has new processes and a new
// database, so that none works off the backlog of the last.
func (r *Run) tryLoad(ctx context.Context, name string, c contender[load.StreamTarget], sessions int) (report.Values, error) {
	values, err := r.measureStreams(ctx, rig.Postgres, c, load.Streaming{Sessions: sessions, History: capacityHistory, MaxDelay: hopelessDelay}, false)
	if errors.Is(err, load.ErrWrong) || ctx.Err() != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	if err != nil {
		log.Printf("%s, %d sessions: %v", name, sessions, err)
		return nil, nil
	}
	log.Printf("%s, %d sessions: %.0f streams, p99 %.0f ms", name, sessions, values[report.Streams], values[report.P99])
	if values[report.P99] >= report.MaxTokenDelayMillis {
		return nil, nil
	}
	return values, nil
}

// search returns the values of the step with the most streams.
func search(sessions int, try func(sessions int) (report.Values, error)) (best report.Values, _ error) {
	var held, tooMany int
	for sessions > held && sessions != tooMany {
		values, err := try(sessions)
		if err != nil {
			return nil, err
		}
		if values[report.Streams] > best[report.Streams] {
			best = values
		}
		if values[report.Streams] >= minStreamingShare*float64(sessions) {
			held = sessions
		} else {
			tooMany = sessions
		}
		switch {
		case tooMany == 0:
			sessions *= searchFactor
		case held == 0:
			sessions = max(sessions/searchFactor, 1)
		case float64(tooMany) > searchPrecision*float64(held):
			sessions = int(math.Round(math.Sqrt(float64(held * tooMany))))
		}
	}
	if best == nil {
		return nil, fmt.Errorf("not even one stream had a p99 under %d ms", report.MaxTokenDelayMillis)
	}
	return best, nil
}
