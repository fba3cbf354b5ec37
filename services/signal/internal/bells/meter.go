package bells

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	// Replicas come and go, so their numbers are forgotten when there are this many.
	maxSenders = 1000

	lagSampleInterval = 100 * time.Millisecond
	// A notice that has not been heard by then is taken for lost.
	lagTimeout = time.Minute
)

// A stopwatch times a sample of a replica's own notices, from sending one to
// hearing it, so that no two clocks are compared.
type stopwatch struct {
	lag metric.Float64Histogram

	mu sync.Mutex
	// timed is the number of the notice that is awaited, or 0.
	timed int64
	sent  time.Time
}

func newStopwatch(meter telemetry.Meter, name string) *stopwatch {
	return &stopwatch{lag: meter.Histogram(name, "The time from sending a bell through the database to hearing it.", telemetry.Milliseconds)}
}

// sending reports whether the notice is one of the sample.
func (s *stopwatch) sending(number int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if since := time.Since(s.sent); since < lagSampleInterval || s.timed != 0 && since < lagTimeout {
		return false
	}
	s.timed, s.sent = number, time.Now()
	return true
}

func (s *stopwatch) heard(ctx context.Context, number int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timed != 0 && number == s.timed {
		s.lag.Record(ctx, telemetry.InMilliseconds(time.Since(s.sent)))
	}
	if number >= s.timed {
		s.timed = 0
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
