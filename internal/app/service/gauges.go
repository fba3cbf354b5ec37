package service

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	readingLife = 2 * time.Second
	// A reading that was slow lives this many times as long as it took, so that scrapes cannot keep a store busy.
	readingRestFactor = 5
	// A scrape waits this long for a new reading, and then makes do with the last.
	scrapePatience = 2 * time.Second
	readingTimeout = 30 * time.Second
)

// BackendMeter makes the instruments `aimon.session.<backend>.*`.
func (h Host) BackendMeter() telemetry.Meter { return h.Meter.Under(string(h.DB.URL().Kind())) }

// A Reading reports what was read from a store. It is called at each scrape until the next reading.
type Reading func(metric.Observer)

// ReadOnScrape feeds gauges from the store. It reads only when they are asked for, one reading
// at a time, and keeps that briefly. While the store fails, the gauges are absent and not stale.
func (h Host) ReadOnScrape(name string, read func(context.Context) (Reading, error), gauges ...metric.Observable) {
	var last atomic.Pointer[Reading]
	// The loop receives from this only between readings, so a second send waits for the first one's reading.
	asked := make(chan bool)
	registration := h.Meter.Observe(func(to metric.Observer) {
		patience, cancel := context.WithTimeout(context.Background(), scrapePatience)
		defer cancel()
		for _, refresh := range []bool{true, false} {
			select {
			case asked <- refresh:
			case <-patience.Done():
			}
		}
		if reading := last.Load(); reading != nil {
			(*reading)(to)
		}
	}, gauges...)

	h.Loops.Run(name, func(ctx context.Context) {
		defer registration.Unregister() //nolint:errcheck // The SDK's never fails.
		var freshUntil time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case refresh := <-asked:
				if !refresh || time.Now().Before(freshUntil) {
					continue
				}
			}
			began := time.Now()
			last.Store(h.takeReading(ctx, name, read))
			freshUntil = time.Now().Add(max(readingLife, readingRestFactor*time.Since(began)))
		}
	})
}

func (h Host) takeReading(ctx context.Context, name string, read func(context.Context) (Reading, error)) *Reading {
	limited, cancel := context.WithTimeout(ctx, readingTimeout)
	defer cancel()
	reading, err := read(limited)
	if err == nil {
		return &reading
	}
	if ctx.Err() == nil {
		h.Log.WarnContext(ctx, "background job failed", "job", name, "error", err)
	}
	return nil
}
