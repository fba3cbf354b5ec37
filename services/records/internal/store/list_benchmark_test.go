package store

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var manySessions = flag.Int("sessions", 20_000, "How many sessions BenchmarkFirstPage compares with a thousand. A multiple of 100.")

// BenchmarkFirstPage reads two stores in turn, so that the machine's load bears on both alike.
func BenchmarkFirstPage(b *testing.B) {
	const page = 50
	for _, backend := range []struct {
		name     string
		newStore func(testing.TB) string
	}{
		{"sqlite", testdb.SQLite},
		{"postgres", testdb.Postgres},
		{"mongo", testdb.Mongo},
		// Removing a million keys from a shared server would take minutes.
		{"redis", func(t testing.TB) string { return testdb.StartRedis(t, testdb.RedisSingle).URL() }},
	} {
		b.Run(backend.name, func(b *testing.B) {
			few, db := seed(b, migrated(b, backend.newStore(b)), 1000), migrated(b, backend.newStore(b))
			began := time.Now()
			stores := []Store{few, seed(b, db, *manySessions)}
			seeding := time.Since(began)

			for _, list := range []struct{ name, owner string }{{"owner", "owner-7"}, {"tenant", ""}} {
				b.Run(list.name, func(b *testing.B) {
					var spent [2]time.Duration
					for b.Loop() {
						for i, s := range stores {
							began := time.Now()
							rows, err := s.List(b.Context(), Filter{Owner: list.owner, Recent: true, AfterActiveAt: EndOfTime, Limit: page})
							spent[i] += time.Since(began)
							require.NoError(b, err)
							require.Len(b, rows, page)
						}
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(1000*spent[0].Seconds()/float64(b.N), "few-ms")
					b.ReportMetric(1000*spent[1].Seconds()/float64(b.N), "many-ms")
					b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
					b.ReportMetric(seeding.Seconds(), "seeding-s")
				})
			}
		})
	}
}
