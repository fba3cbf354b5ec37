// Package export sets up the OpenTelemetry SDK from the standard OTEL_* variables.
// Unless they name an endpoint or an exporter, nothing is sent anywhere.
package export

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/telemetry"
)

const (
	flushTimeout = 5 * time.Second
	// A metric's further series are summed into one, labelled otel_metric_overflow.
	maxSeries = 20_000
)

// New returns the telemetry of a process, which is flushed when the process stops.
// OTEL_SERVICE_NAME overrides serviceName.
func New(serviceName string, hooks fx.Lifecycle, log *slog.Logger) (*telemetry.Telemetry, error) {
	ctx := context.Background()
	// The process detector is left out: a command line may hold a store's password.
	self, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", serviceName), attribute.String("service.instance.id", rand.Text())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	metrics, err := newMeterProvider(ctx, self, registry)
	if err != nil {
		return nil, err
	}
	if exporterOf("TRACES") == none {
		hooks.Append(flushOnStop(log, metrics.Shutdown))
		return telemetry.New(metrics, scrape, nil, nil), nil
	}

	spans, err := autoexport.NewSpanExporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER=%s: %w", exporterOf("TRACES"), err)
	}
	traces := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithBatcher(spans))
	hooks.Append(flushOnStop(log, metrics.Shutdown, traces.Shutdown))
	return telemetry.New(metrics, scrape, traces, autoprop.NewTextMapPropagator()), nil
}

func newMeterProvider(ctx context.Context, self *resource.Resource, registry *prometheus.Registry) (*sdkmetric.MeterProvider, error) {
	scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo(),
		otelprometheus.WithTranslationStrategy(otlptranslator.UnderscoreEscapingWithSuffixes))
	if err != nil {
		return nil, err
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(self), sdkmetric.WithReader(scraped), sdkmetric.WithCardinalityLimit(maxSeries)}
	if exporterOf("TRACES") == none {
		options = append(options, sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter))
	}
	// For `prometheus`, autoexport would open a second listener beside the admin one.
	if name := exporterOf("METRICS"); name != none && name != "prometheus" {
		pushed, err := autoexport.NewMetricReader(ctx)
		if err != nil {
			return nil, fmt.Errorf("OTEL_METRICS_EXPORTER=%s: %w", name, err)
		}
		options = append(options, sdkmetric.WithReader(pushed))
	}
	return sdkmetric.NewMeterProvider(options...), nil
}

const none = "none"

// exporterOf departs from the standard in one thing: its default is not OTLP to localhost.
func exporterOf(signal string) string {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true") {
		return none
	}
	implied := none
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" || os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT") != "" {
		implied = "otlp"
	}
	return cmp.Or(os.Getenv("OTEL_"+signal+"_EXPORTER"), implied)
}

// flushOnStop lets a collector that is down neither hold up a shutdown nor fail it.
func flushOnStop(log *slog.Logger, shutdowns ...func(context.Context) error) fx.Hook {
	return fx.StopHook(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		var flushes sync.WaitGroup
		for _, shutdown := range shutdowns {
			flushes.Go(func() {
				if err := shutdown(ctx); err != nil {
					log.WarnContext(ctx, "cannot flush telemetry", "error", err)
				}
			})
		}
		flushes.Wait()
	})
}
