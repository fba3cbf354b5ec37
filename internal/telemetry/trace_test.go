package telemetry_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.uber.org/fx"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
)

const (
	callersTraceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	callersSpanID  = "00f067aa0ba902b7"
	callersParent  = "00-" + callersTraceID + "-" + callersSpanID + "-01"
)

// A receiver is an OTLP collector over HTTP.
type receiver struct {
	url string

	mu      sync.Mutex
	bodies  []byte
	spans   []span
	metrics []string
}

type span struct{ service, name, traceID, id, parentID string }

func startReceiver(t *testing.T) *receiver {
	r := new(receiver)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		assert.NoError(t, err)
		assert.NoError(t, r.receive(request.URL.Path, body))
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) receive(path string, body []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bodies = append(r.bodies, body...)
	if path == "/v1/metrics" {
		data := new(metricspb.MetricsData)
		err := proto.Unmarshal(body, data)
		for _, scope := range data.GetResourceMetrics()[0].GetScopeMetrics() {
			for _, metric := range scope.GetMetrics() {
				r.metrics = append(r.metrics, metric.GetName())
			}
		}
		return err
	}
	data := new(tracepb.TracesData)
	err := proto.Unmarshal(body, data)
	for _, process := range data.GetResourceSpans() {
		var service string
		for _, attribute := range process.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, s := range process.GetScopeSpans()[0].GetSpans() {
			r.spans = append(r.spans, span{service, s.GetName(), hex.EncodeToString(s.GetTraceId()), hex.EncodeToString(s.GetSpanId()), hex.EncodeToString(s.GetParentSpanId())})
		}
	}
	return err
}

// under returns the spans with that parent and name.
func (r *receiver) under(parentID, name string) []span {
	return slices.DeleteFunc(slices.Clone(r.spans), func(s span) bool { return s.parentID != parentID || !strings.HasSuffix(s.name, name) })
}

func (r *receiver) only(t *testing.T, parentID, name string) span {
	t.Helper()
	found := r.under(parentID, name)
	require.Len(t, found, 1, "%s under %s, among %v", name, parentID, r.spans)
	return found[0]
}

// runTurn submits a turn and waits for it, and has a worker run it with handler.
func runTurn(t *testing.T, ctx context.Context, url string, beforeWork func(), handler client.Handler) *client.Turn {
	c, err := client.New(url)
	require.NoError(t, err)
	defer c.Close()
	worker, err := c.NewWorker(client.WorkerConfig{Agent: "agent", Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer worker.Close()

	ended := make(chan *client.Turn, 1)
	working, stop := context.WithCancel(t.Context())
	go func() {
		defer stop()
		turn, err := c.SubmitAndWait(ctx, client.Submission{SessionID: "s", Agent: "agent", Input: telemetrytest.UserText})
		assert.NoError(t, err)
		ended <- turn
	}()
	beforeWork()
	require.NoError(t, worker.Run(working, handler))
	return <-ended
}

func TestOneTraceFollowsATurn(t *testing.T) {
	fast := []string{"--poll-interval", "20ms", "--sweep-interval", "50ms"}
	// Each layout returns the gateway's server first, and the inner services' last.
	layouts := map[string]func(*testing.T) []*apptest.Server{
		"sessiond": func(t *testing.T) []*apptest.Server {
			return []*apptest.Server{apptest.Start(t, "sqlite::memory:", fast...)}
		},
		"sessiond-lease-records-inbox-signal-idempotency-tasks": func(t *testing.T) []*apptest.Server {
			inner := apptest.Start(t, "sqlite::memory:", "--target", everyService)
			flags := append([]string{"--target", "gateway"}, fast...)
			for service := range strings.SplitSeq(everyService, ",") {
				flags = append(flags, "--"+service+"-url", inner.InternalURL)
			}
			return []*apptest.Server{apptest.Start(t, "sqlite::memory:", flags...), inner}
		},
	}
	for innerName, layout := range layouts {
		t.Run(innerName, func(t *testing.T) {
			collector, workerSpans := startReceiver(t), tracetest.NewSpanRecorder()
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
			t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000") // So only the flush at shutdown sends anything.
			otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(workerSpans)))
			defer otel.SetTracerProvider(noop.NewTracerProvider())
			servers := layout(t)

			pollAndSweep := func() {
				inner := servers[len(servers)-1].AdminURL
				telemetrytest.AwaitRise(t, inner, 20, "aimon_session_idempotency_revisions_seconds")
				telemetrytest.AwaitRise(t, inner, 2, "aimon_session_idempotency_take_unchecked_seconds")
			}
			turn := runTurn(t, telemetry.WithParent(t.Context(), callersParent), servers[0].URL, pollAndSweep,
				func(ctx context.Context, turn *client.RunningTurn) (string, error) {
					turn.History.Append(`"` + telemetrytest.UserText + `"`)
					event := telemetrytest.UserText + strings.Repeat(".", 10_000) // Too large to go with the commit.
					return "", errors.Join(turn.Checkpoint(ctx), turn.Emit(ctx, event), errors.New(telemetrytest.UserText))
				})
			for _, server := range servers {
				server.Stop()
			}

			submit := collector.only(t, callersSpanID, "TurnService/Submit")
			assert.Equal(t, "00-"+callersTraceID+"-"+submit.id+"-01", turn.GetTraceparent())
			assert.Equal(t, innerName, collector.only(t, submit.id, "inbox.deliver").service)
			assert.Empty(t, collector.under(submit.id, "idempotency.find"), "polls add no spans")
			collector.only(t, submit.id, "queue wait")

			require.Len(t, workerSpans.Ended(), 1)
			run := workerSpans.Ended()[0]
			assert.Equal(t, submit.id, run.Parent().SpanID().String())
			assert.Empty(t, run.Status().Description)
			runID := run.SpanContext().SpanID().String()
			collector.only(t, collector.only(t, runID, "HolderService/Append").id, "records.write")
			collector.only(t, collector.only(t, runID, "WorkerService/Emit").id, "signal.publish")
			collector.only(t, collector.only(t, runID, "HolderService/CompleteTurn").id, "records.write")

			for _, s := range collector.spans {
				if s.parentID == "" {
					assert.Equal(t, "aimon.session.v1.HolderService/Release", s.name, "nothing else begins a trace")
				}
			}
			assert.NotContains(t, string(collector.bodies), telemetrytest.UserText)
			assert.Subset(t, collector.metrics, []string{"aimon.session.lock.acquire", "aimon.session.sqlite.inbox.deliver.bytes", "aimon.session.gateway.rpc"})
		})
	}
}

func TestWithoutAnExporterTheCallersTraceStillReachesTheWorker(t *testing.T) {
	t.Parallel()
	var recorder *telemetry.Telemetry
	server := apptest.StartWith(t, fx.Populate(&recorder), "sqlite::memory:")
	assert.Nil(t, recorder.Tracer)

	turn := runTurn(t, telemetry.WithParent(t.Context(), callersParent), server.URL, func() {},
		func(ctx context.Context, _ *client.RunningTurn) (string, error) {
			return trace.SpanContextFromContext(ctx).TraceID().String(), nil
		})
	assert.Equal(t, callersTraceID, turn.GetAnswer())
	assert.Equal(t, callersParent, turn.GetTraceparent())
	assert.Empty(t, telemetrytest.NewDriver(t, server.URL).Submit("untraced", "agent", "").GetTraceparent())
}

func TestAMalformedTraceparentIsIgnored(t *testing.T) {
	t.Parallel()
	assert.Empty(t, telemetry.Parent(telemetry.WithParent(t.Context(), "00-"+telemetrytest.UserText)))
}

func TestLogsCarryTheTraceID(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	log := slog.New(telemetry.LogTraces(slog.NewJSONHandler(&out, nil))).With("service", "gateway")
	log.InfoContext(t.Context(), "outside")
	assert.NotContains(t, out.String(), "trace_id")
	log.InfoContext(telemetry.Mute(telemetry.WithParent(t.Context(), callersParent)), "inside")
	assert.Contains(t, out.String(), `"trace_id":"`+callersTraceID+`"`)
}
