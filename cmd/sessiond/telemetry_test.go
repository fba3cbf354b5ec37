package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

func TestABadTelemetryVariableIsLoggedAndTheServerServes(t *testing.T) {
	t.Parallel()
	type outcome struct {
		logged  []string
		exports bool
	}
	for variables, want := range map[string]outcome{
		"TRACES_EXPORTER=pigeon METRICS_EXPORTER=dove":                          {[]string{"OTEL_TRACES_EXPORTER=pigeon", "OTEL_METRICS_EXPORTER=dove"}, false},
		"EXPORTER_OTLP_PROTOCOL=http/json":                                      {[]string{"not exporting traces", "not exporting metrics", "protocol"}, false},
		"EXPORTER_OTLP_ENDPOINT=127.0.0.1:port":                                 {[]string{"OTEL_EXPORTER_OTLP_ENDPOINT is not a URL"}, false},
		"RESOURCE_ATTRIBUTES=team,__name__=x,=y,...=z METRICS_PRODUCERS=pigeon": {[]string{"OTEL_RESOURCE_ATTRIBUTES", "not exporting metrics"}, true},
		"RESOURCE_ATTRIBUTES=team=%ff SERVICE_NAME=\xff":                        {[]string{"ignoring OTEL_RESOURCE_ATTRIBUTES", "ignoring OTEL_SERVICE_NAME"}, true},
		"BSP_MAX_QUEUE_SIZE=99999999999999 BSP_MAX_EXPORT_BATCH_SIZE=-1 BSP_SCHEDULE_DELAY=0 METRIC_EXPORT_INTERVAL=1m EXPORTER_OTLP_TIMEOUT=long": {
			[]string{"OTEL_BSP_MAX_QUEUE_SIZE", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "OTEL_BSP_SCHEDULE_DELAY", "OTEL_METRIC_EXPORT_INTERVAL", "OTEL_EXPORTER_OTLP_TIMEOUT"}, true,
		},
		"TRACES_SAMPLER=dice PROPAGATORS=smoke EXPORTER_OTLP_HEADERS=hunter2 EXPORTER_OTLP_CERTIFICATE=missing.pem": {
			[]string{"sampler", "propagator", "parse headers", "missing.pem"}, true,
		},
		"TRACES_EXPORTER=OTLP METRICS_EXPORTER=None EXPORTER_OTLP_PROTOCOL=HTTP/protobuf\r": {nil, true},
	} {
		first, _, _ := strings.Cut(variables, "=")
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			var exported atomic.Bool
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/v1/traces" {
					exported.Store(true)
				}
			}))
			defer collector.Close()
			sh := newShell(t).with("OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL)
			for variable := range strings.SplitSeq(variables, " ") {
				sh = sh.with("OTEL_" + variable)
			}
			server, url := sh.serve("--store=sqlite::memory:")
			_, err := dial(t, url).Submit(t.Context(), client.Submission{SessionID: "s1", Agent: "a", Input: "hello"})
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, statusOf(t, "http://"+server.await(&server.stderr, `listener=admin address=(\S+)`)[1]+"/metrics"))

			log := server.signal(syscall.SIGTERM).exits(0).stderr.String()
			for _, cause := range want.logged {
				require.Contains(t, log, cause)
			}
			require.NotContains(t, log, "hunter2")
			require.Equal(t, want.exports, exported.Load())
			for line := range strings.Lines(log) {
				require.Regexp(t, "^time=", line, "a line did not go through the server's log")
			}
		})
	}
}

func statusOf(t *testing.T, url string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}
