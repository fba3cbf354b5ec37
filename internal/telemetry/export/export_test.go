package export

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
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
