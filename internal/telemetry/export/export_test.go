package export

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx/fxtest"
)

func TestNothingIsExportedUnlessAVariableAsks(t *testing.T) {
	for variables, want := range map[string]string{
		"":                                               "none none",
		"SERVICE_NAME=x EXPORTER_OTLP_ENDPOINT=":         "none none",
		"EXPORTER_OTLP_ENDPOINT=x":                       "otlp otlp",
		"EXPORTER_OTLP_TRACES_ENDPOINT=x":                "otlp none",
		"EXPORTER_OTLP_METRICS_ENDPOINT=x":               "none otlp",
		"TRACES_EXPORTER=console":                        "console none",
		"EXPORTER_OTLP_ENDPOINT=x METRICS_EXPORTER=none": "otlp none",
		"EXPORTER_OTLP_ENDPOINT=x SDK_DISABLED=True":     "none none",
	} {
		t.Run(variables, func(t *testing.T) {
			for _, variable := range strings.Fields(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv("OTEL_"+name, value)
			}
			require.Equal(t, want, exporterOf("TRACES")+" "+exporterOf("METRICS"))
		})
	}
}

func TestAnUnknownExporterIsRefusedByName(t *testing.T) {
	for _, variable := range []string{"OTEL_TRACES_EXPORTER", "OTEL_METRICS_EXPORTER"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "pigeon")
			_, err := New("sessiond", fxtest.NewLifecycle(t), slog.New(slog.DiscardHandler))
			require.ErrorContains(t, err, variable+"=pigeon")
		})
	}
}
