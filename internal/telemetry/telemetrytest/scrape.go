// Package telemetrytest drives a server through every operation, and reads its metrics.
package telemetrytest

import (
	"net/http"
	"slices"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// Patience bounds a wait for something that must happen.
const Patience = 90 * time.Second

// Metrics is one scrape, by the names that Prometheus shows.
type Metrics map[string]*dto.MetricFamily

// Scrape reads /metrics on an admin listener.
func Scrape(t require.TestingT, adminURL string) Metrics {
	response, err := http.Get(adminURL + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(t, err)
	return families
}

// Find sums a metric's series that have all the labels, each written "name=value". A histogram's value is its count.
func (m Metrics) Find(name string, labels ...string) (sum float64, found bool) {
	for _, series := range m[name].GetMetric() {
		var has []string
		for _, label := range series.GetLabel() {
			has = append(has, label.GetName()+"="+label.GetValue())
		}
		if !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) }) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
			found = true
		}
	}
	return sum, found
}

// Sum is Find, with 0 for no series.
func (m Metrics) Sum(name string, labels ...string) float64 {
	sum, _ := m.Find(name, labels...)
	return sum
}

// AwaitRise waits until a metric is above a value.
func AwaitRise(t testing.TB, adminURL string, above float64, name string, labels ...string) {
	t.Helper()
	for deadline := time.Now().Add(Patience); Scrape(t, adminURL).Sum(name, labels...) <= above; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "%s%v has not risen above %v", name, labels, above)
	}
}
