package report

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATargetIsJudgedOnMediansAgainstTheFastestPeer(t *testing.T) {
	r := new(Results)
	add := func(subject string, rates ...float64) {
		for _, rate := range rates {
			r.Samples = append(r.Samples, Sample{Key{Turns, subject, Shape{32, 20}}, Values{Rate: rate}})
		}
	}
	const row = "| Held: rate over the fastest peer's, 32 sessions, 20 turns of history | "
	add(Held, 9000, 1500, 1000)
	add(Floor, 20000)
	add(Direct, 600)
	add(LangGraphJS, 70)
	add(LangGraphPython, 50)
	require.Contains(t, r.Markdown(), row+"– | at least 2 | not measured |", "a peer is missing")
	add(DBOS, 1000)
	require.Contains(t, r.Markdown(), row+"1.50 | at least 2 | **missed** |")
	add(Held, 2500, 2500)
	require.Contains(t, r.Markdown(), row+"2.50 | at least 2 | met |")
}

func TestASmallerRunMeetsNoTargetOfSize(t *testing.T) {
	const row = "| 10,000 live sessions: peak memory over 1 GiB | "
	for sessions, want := range map[float64]string{100: "– | at most 1 | not measured |", 10_000: "0.50 | at most 1 | met |"} {
		r := Results{Samples: []Sample{{Key{Scenario: Live, Subject: HTTP2}, Values{Sessions: sessions, PeakMemory: 512}}}}
		require.Contains(t, r.Markdown(), row+want)
	}
}
