package idempotency_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
)

var manySessions = flag.Int("sessions", 1_000_000, "how many sessions BenchmarkFirstPageOfTurns compares with a thousand")

// BenchmarkFirstPageOfTurns reads the same page among few sessions and among many, in turn, so that both meet the same noise.
// It reports the medians. `make bench-lists` runs it.
func BenchmarkFirstPageOfTurns(b *testing.B) {
	for _, backend := range []struct {
		name     string
		newStore func(testing.TB) string
	}{{"sqlite", testdb.SQLite}, {"postgres", testdb.Postgres}, {"mongo", testdb.Mongo}, {"redis", testdb.Redis}} {
		b.Run(backend.name, func(b *testing.B) {
			var ledgers []pb.LedgerServiceClient
			for _, sessions := range []int{1000, *manySessions} {
				url, began := backend.newStore(b), time.Now()
				ledgers = append(ledgers, pb.NewLedgerServiceClient(servicetest.Start(b, idempotency.Define(servicetest.Defaults[idempotency.Config](b)), url)))
				seeding{turns: sessions}.into(b, servicetest.Open(b, url))
				b.Logf("seeded %d sessions in %s", sessions, time.Since(began).Round(time.Millisecond))
			}
			compare := func(name string, req *pb.ListTenantRequest) {
				b.Run(name, func(b *testing.B) {
					var took [2][]float64
					for b.Loop() {
						for i, rpc := range ledgers {
							began := time.Now()
							page, err := rpc.ListTenant(b.Context(), req)
							took[i] = append(took[i], time.Since(began).Seconds()*1000)
							require.NoError(b, err)
							require.Len(b, page.GetTurns(), int(req.GetLimit()))
						}
					}
					few, many := slices.Sorted(slices.Values(took[0]))[b.N/2], slices.Sorted(slices.Values(took[1]))[b.N/2]
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(few, "ms-among-few")
					b.ReportMetric(many, "ms-among-many")
					b.ReportMetric(many/few, "ratio")
				})
			}
			compare("failed", &pb.ListTenantRequest{State: failed, Limit: 100})
			compare("waiting", &pb.ListTenantRequest{Waiting: true, Limit: 100})
			compare("any", &pb.ListTenantRequest{Limit: 100})
			compare("brief", &pb.ListTenantRequest{Limit: 1000, Brief: true})
		})
	}
}
