package service

import (
	"context"
	"testing"

	"connectrpc.com/connect/v2"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/telemetry"
)

// BenchmarkObserver shows what each inner call pays for metrics when no exporter is set.
func BenchmarkObserver(b *testing.B) {
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter))
	for name, interceptors := range map[string][]connect.ServerInterceptor{
		"without": nil,
		"with":    {newObserver(telemetry.New(metrics, nil, nil, nil)).intercept},
	} {
		b.Run(name, func(b *testing.B) {
			spec := connect.Spec{Procedure: leasev1.LeaseServiceExtendProcedure, StreamType: connect.StreamTypeUnary}
			server := connect.NewServer(interceptors...)
			server.Register(connect.Method{Spec: spec, Handler: func(context.Context, connect.Spec, connect.ServerStream) error { return nil }})
			b.ReportAllocs()
			for b.Loop() {
				if err := server.Call(b.Context(), spec.Procedure, nil, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
