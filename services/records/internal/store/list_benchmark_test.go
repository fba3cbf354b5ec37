package store

import (
	"flag"
	"slices"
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
			small, db := seed(b, migrated(b, backend.newStore(b)), 1000), migrated(b, backend.newStore(b))
			began := time.Now()
			stores := []Store{small, seed(b, db, *manySessions)}
			seeding := time.Since(began)

			for _, list := range []struct{ name, owner string }{{"owner", "owner-7"}, {"tenant", ""}} {
				b.Run(list.name, func(b *testing.B) {
					var spent [2][]float64
					for b.Loop() {
						for i, s := range stores {
							began := time.Now()
							rows, err := s.List(b.Context(), Filter{Owner: list.owner, Recent: true, AfterActiveAt: EndOfTime, Limit: page})
							spent[i] = append(spent[i], 1000*time.Since(began).Seconds())
							require.NoError(b, err)
							require.Len(b, rows, page)
						}
					}
					few, many := median(spent[0]), median(spent[1])
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(few, "few-ms")
					b.ReportMetric(many, "many-ms")
					b.ReportMetric(many/few, "ratio")
					b.ReportMetric(seeding.Seconds(), "seeding-s")
				})
			}
		})
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
