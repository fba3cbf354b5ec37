package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// A Meter makes instruments whose names share a prefix. The names are constants,
// so one that OpenTelemetry refuses is a defect, and panics.
type Meter struct {
	meter  metric.Meter
	prefix string
}

// Under returns a Meter with one more part to its prefix.
func (m Meter) Under(part string) Meter { return Meter{meter: m.meter, prefix: m.prefix + part + "."} }

// A Scale is a histogram's unit and buckets.
type Scale struct {
	unit   string
	bounds []float64
}

// The scales. Milliseconds has no unit, or Prometheus would show `_ms_milliseconds`.
var (
	CallSeconds  = Scale{"s", []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}}
	TurnSeconds  = Scale{"s", []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 60, 300, 900, 3600}}
	Milliseconds = Scale{"", []float64{.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 1000, 5000, 30_000}}
	Bytes        = Scale{"By", []float64{64, 256, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20}}
	Items        = Scale{"", []float64{0, 1, 10, 100, 1000}}
)

// InMilliseconds converts d for the Milliseconds scale.
func InMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Histogram returns a histogram.
func (m Meter) Histogram(name, help string, scale Scale) metric.Float64Histogram {
	return must(m.meter.Float64Histogram(m.prefix+name,
		metric.WithDescription(help), metric.WithUnit(scale.unit), metric.WithExplicitBucketBoundaries(scale.bounds...)))
}

// Counter returns a counter without labels. It shows as 0 from the start, since a rate misses a series' first value.
func (m Meter) Counter(name, help string) metric.Int64Counter {
	counter := m.LabelledCounter(name, help)
	counter.Add(context.Background(), 0)
	return counter
}

// LabelledCounter returns a counter that has no series yet.
func (m Meter) LabelledCounter(name, help string) metric.Int64Counter {
	return must(m.meter.Int64Counter(m.prefix+name, metric.WithDescription(help)))
}

// Gauge returns a gauge, for Observe to report.
func (m Meter) Gauge(name, help string) metric.Float64ObservableGauge {
	return must(m.meter.Float64ObservableGauge(m.prefix+name, metric.WithDescription(help)))
}

// Total returns a counter that something else keeps, for Observe to report.
func (m Meter) Total(name, help string) metric.Int64ObservableCounter {
	return must(m.meter.Int64ObservableCounter(m.prefix+name, metric.WithDescription(help)))
}

// Observe calls report at each scrape or export. Series that it leaves out are gone.
func (m Meter) Observe(report func(metric.Observer), gauges ...metric.Observable) metric.Registration {
	return must(m.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		report(o)
		return nil
	}, gauges...))
}

// Labels takes names and values in turn. Keep the result: building it costs more than recording with it.
func Labels(pairs ...string) metric.MeasurementOption {
	labels := make([]attribute.KeyValue, len(pairs)/2)
	for i := range labels {
		labels[i] = attribute.String(pairs[2*i], pairs[2*i+1])
	}
	return metric.WithAttributeSet(attribute.NewSet(labels...))
}

// Series is Labels for a histogram, in the form in which Record allocates nothing.
func Series(pairs ...string) []metric.RecordOption { return []metric.RecordOption{Labels(pairs...)} }

func must[T any](instrument T, err error) T {
	if err != nil {
		panic(err)
	}
	return instrument
}
