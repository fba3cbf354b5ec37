package report

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATargetIsJudgedOnMediansAgainstTheFastestPeer(t *testing.T) {
	r := new(Results)
	add := func(subject string, rates ...float64) {
		for _, rate := range rates {
			r.Samples = append(r.Samples, Sample{Key{Instant, subject, Shape{32, 20}}, Values{Rate: rate}})
		}
	}
	const row = "| Held: rate over the fastest peer's, 32 sessions, 20 turns of history | "
	add(Held, 9000, 1400, 1000)
	add(Floor, 20000)
	add(Direct, 600)
	add(LangGraphJS, 70)
	add(LangGraphPython, 50)
	require.Contains(t, r.Markdown(), row+"– | at least 1.5 | not measured |", "a peer is missing")
	add(DBOS, 1000)
	require.Contains(t, r.Markdown(), row+"1.40 | at least 1.5 | **missed** |")
	add(Held, 2500, 2500)
	require.Contains(t, r.Markdown(), row+"2.50 | at least 1.5 | met |")
}

func TestTheBestStreamedPeerIsChosenForEachFigure(t *testing.T) {
	r := new(Results)
	for subject, figures := range map[string][2]float64{
		GoWorker: {20, 6}, DBOS: {90, 40}, DBOSDefaults: {120, 5}, Temporal: {300, 20}, Bound: {10, 1},
	} {
		r.Samples = append(r.Samples, Sample{keyOf(Streamed, subject), Values{Sessions: 32, CPU: figures[0], FirstToken: figures[1]}})
	}
	require.Contains(t, r.Markdown(), "CPU over sessiond's | 4.50 | at least 4 | met |")
	require.Contains(t, r.Markdown(), "delay over the best peer's | 1.20 | at most 1 | **missed** |")
}

func TestARunOfStepsAloneHasOnlyTheirPart(t *testing.T) {
	r := Results{Failures: []string{"journal: Steps 1 to 100: pass 1: broken"}}
	for subject, cpu := range map[string]float64{Repeatable: 10, DBOS: 8, Temporal: 100, TemporalLocal: 5} {
		r.Samples = append(r.Samples, Sample{Key{Steps, subject, Shape{32, 20}}, Values{CPU: cpu}})
	}
	parts := r.Parts()
	require.Len(t, parts, 1)
	require.Equal(t, StepsPart, parts[0].Name)
	require.Contains(t, parts[0].Markdown, "DBOS Go's, 32 sessions, 20 turns of history | 1.25 | at most 1 | **missed** |")
	require.Contains(t, parts[0].Markdown, "Temporal's, 32 sessions, 20 turns of history | 0.10 | at most 1 | met |")
	require.Contains(t, parts[0].Markdown, "**Failed:** journal")
}

func TestASmallerRunMeetsNoTargetOfSize(t *testing.T) {
	const row = "| 100,000 idle sessions: the gateway's peak memory, MiB | "
	for sessions, want := range map[float64]string{100: "– | at most 256 | not measured |", 100_000: "128 | at most 256 | met |"} {
		r := Results{Samples: []Sample{{keyOf(Idle, Held), Values{Sessions: sessions, PeakMemory: 128}}}}
		require.Contains(t, r.Markdown(), row+want)
	}
}
