package scenarios

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/bench/internal/report"
)

func TestTheSearchEndsCloseToTheLimit(t *testing.T) {
	for _, limit := range []int{1, 2, 5, 31, 32, 100, 3000} {
		late := func(sessions int) (report.Values, error) {
			if sessions > limit {
				return nil, nil
			}
			return report.Values{report.Streams: float64(sessions)}, nil
		}
		queueing := func(sessions int) (report.Values, error) {
			return report.Values{report.Streams: float64(min(sessions, limit))}, nil
		}
		for _, try := range []func(int) (report.Values, error){late, queueing} {
			best, err := search(32, try)
			require.NoError(t, err)
			require.LessOrEqual(t, best[report.Streams], float64(limit))
			require.GreaterOrEqual(t, best[report.Streams]*searchPrecision, float64(limit))
		}
	}
	_, err := search(32, func(int) (report.Values, error) { return nil, nil })
	require.ErrorContains(t, err, "not even one stream")
}
