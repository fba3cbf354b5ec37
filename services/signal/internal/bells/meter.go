package bells

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"aimon.example/sessiond.git/internal/telemetry"
)

// Replicas come and go, so their numbers are forgotten when there are this many.
const maxSenders = 1000

// A stopwatch times a replica's own notices, from sending one to hearing it, so that
// no two clocks are compared. It times one at once, and skips those sent meanwhile.
type stopwatch struct {
	lag   metric.Float64Histogram
	timed atomic.Pointer[timedNotice]
}

type timedNotice struct {
	number int64
	sent   time.Time
}

func newStopwatch(meter telemetry.Meter, name string) *stopwatch {
	return &stopwatch{lag: meter.Histogram(name, "The time from sending a bell through the database to hearing it.", telemetry.Milliseconds)}
}

func (s *stopwatch) sending(number int64) {
	if s.timed.Load() == nil {
		s.timed.Store(&timedNotice{number, time.Now()})
	}
}

func (s *stopwatch) heard(ctx context.Context, number int64) {
	timed := s.timed.Load()
	if timed == nil || number < timed.number {
		return
	}
	s.timed.Store(nil)
	if number == timed.number { // Otherwise that one was lost.
		s.lag.Record(ctx, telemetry.InMilliseconds(time.Since(timed.sent)))
	}
}

// gaps counts the numbers that are skipped in each sender's notices. It is for one goroutine.
// The count is an estimate: a notice that failed and was sent again leaves a gap too.
type gaps struct {
	dropped metric.Int64Counter
	last    map[string]int64
}

func newGaps(meter telemetry.Meter, name string) *gaps {
	return &gaps{dropped: meter.Counter(name, "Batches of bells that this replica did not hear, judging by their numbers."), last: map[string]int64{}}
}

func (g *gaps) heard(ctx context.Context, sender string, number int64) {
	last, known := g.last[sender]
	if known && number > last+1 {
		g.dropped.Add(ctx, number-last-1)
	}
	if !known && len(g.last) >= maxSenders {
		clear(g.last)
	}
	g.last[sender] = max(last, number)
}
