// Package export sets up the OpenTelemetry SDK from the standard OTEL_* variables.
// Unless they name an endpoint or an exporter, nothing is sent anywhere.
package export

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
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
// OTEL_SERVICE_NAME overrides serviceName. A bad variable is logged, and costs at most the export that it is for.
func New(serviceName string, hooks fx.Lifecycle, log *slog.Logger) (*telemetry.Telemetry, error) {
	ctx := context.Background()
	tidyVariables(log)
	// The process detector is left out: a command line may hold a store's password.
	self, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", serviceName), attribute.String("service.instance.id", rand.Text())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn("ignoring part of OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	metrics, err := newMeterProvider(ctx, self, registry, log)
	if err != nil {
		return nil, err
	}
	spans, ok := newExporter(ctx, "TRACES", autoexport.NewSpanExporter, log)
	if !ok {
		hooks.Append(flushOnStop(log, metrics.Shutdown))
		return telemetry.New(metrics, scrape, nil, nil), nil
	}
	traces := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithBatcher(spans))
	hooks.Append(flushOnStop(log, metrics.Shutdown, traces.Shutdown))
	return telemetry.New(metrics, scrape, traces, autoprop.NewTextMapPropagator()), nil
}

func newMeterProvider(ctx context.Context, self *resource.Resource, registry *prometheus.Registry, log *slog.Logger) (*sdkmetric.MeterProvider, error) {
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
	if exporterOf("METRICS") != "prometheus" {
		if pushed, ok := newExporter(ctx, "METRICS", autoexport.NewMetricReader, log); ok {
			options = append(options, sdkmetric.WithReader(pushed))
		}
	}
	return sdkmetric.NewMeterProvider(options...), nil
}

// newExporter reports false if the variables ask for no exporter of the signal, or for one that cannot be made.
func newExporter[Exporter, Option any](
	ctx context.Context, signal string, create func(context.Context, ...Option) (Exporter, error), log *slog.Logger,
) (exporter Exporter, ok bool) {
	if exporterOf(signal) == none {
		return exporter, false
	}
	err := checkEndpoint(signal)
	if err == nil {
		exporter, err = create(ctx)
	}
	if err != nil {
		log.WarnContext(ctx, "not exporting "+strings.ToLower(signal), "OTEL_"+signal+"_EXPORTER", exporterOf(signal), "error", err)
	}
	return exporter, err == nil
}

// LogErrorsTo has the SDK, which is global to the process, report its own errors to log.
func LogErrorsTo(log *slog.Logger) {
	otel.SetLogger(logr.FromSlogHandler(log.Handler()))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export telemetry", "error", err) }))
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
