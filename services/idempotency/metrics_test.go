package idempotency_test

import (
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
)

// measured returns a ledger, and a function that reads a counter, a gauge, or a histogram's count.
func measured(t *testing.T, url string, log io.Writer, adjust ...func(*idempotency.Config)) (ledger, func(name string) float64) {
	reader, definition := sdkmetric.NewManualReader(), idempotency.Define(configure(t, adjust))
	mount := definition.Mount
	definition.Mount = func(host service.Host) error {
		host.Meter = telemetry.New(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), nil, nil, nil).Meter
		host.Log = slog.New(slog.NewTextHandler(log, nil))
		return mount(host)
	}
	return serve(t, definition, url), func(name string) (value float64) {
		var all metricdata.ResourceMetrics
		require.NoError(t, reader.Collect(t.Context(), &all))
		for _, metric := range all.ScopeMetrics[0].Metrics {
			if metric.Name != "aimon.session."+name {
				continue
			}
			switch data := metric.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					value += float64(point.Value)
				}
			case metricdata.Gauge[float64]:
				value = data.DataPoints[0].Value
			case metricdata.Histogram[float64]:
				value = float64(data.DataPoints[0].Count)
			}
		}
		return value
	}
}

func TestStepsInDoubtAndEndingsAreCountedOnce(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		log := new(strings.Builder)
		l, read := measured(t, url, log)
		run := l.startWith(l.put(&pb.PutRequest{}), 1, durable)
		id, joined := run.GetTurnId(), l.steer("")
		for range 2 {
			l.viewOf(l.rpc.Recover(t.Context(), &pb.RecoverRequest{SessionKey: l.key, TurnId: id, RunNumber: run.GetNumber(), Fence: 2, Attempt: &pb.Attempt{UnendedSteps: 2}}))
		}
		l.start(id, 2)
		for range 2 {
			l.commit(&pb.EndRequest{TurnId: id, State: suspended, Waits: []*sessionv1.Wait{question("a")}, UsedTurnIds: []string{joined}, Attempt: &pb.Attempt{UnendedSteps: 1}})
			l.answer(id, "a", "")
		}
		require.EqualValues(t, 3, read("step.in_doubt_total"))
		require.EqualValues(t, 2, read("turn.ended_total"))
		require.Equal(t, 2, strings.Count(log.String(), `msg="steps in doubt" tenant=default session=s turn=`+id))
	})
}

func TestALateTimerShowsUntilItFiresAndAnOldWaitIsCountedOnce(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		log := new(strings.Builder)
		l, read := measured(t, url, log, func(c *idempotency.Config) { c.OldWaitAge = time.Millisecond })
		patient := l.of("has a timeout")
		patient.ask(timer("sleep", month))
		asked := l.ask(question("approve"))
		require.Eventually(t, func() bool { return read("timer.overdue_seconds") > 0 }, 2*time.Minute, 50*time.Millisecond)
		for range 2 {
			l.fire()
			patient.fire()
		}
		require.EqualValues(t, 1, read("wait.old_total"))
		require.EqualValues(t, 1, read("timer.delay"))
		require.Equal(t, 1, strings.Count(log.String(), `msg="old wait" tenant=default session=s turn=`+asked))
		require.Eventually(t, func() bool { return read("timer.overdue_seconds") == 0 }, 2*time.Minute, 50*time.Millisecond)
	})
}
