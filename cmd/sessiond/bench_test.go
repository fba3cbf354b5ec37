//go:build unix

package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/cli/load"
)

func TestBenchMeasuresTurnsAndDeletesOnlyItsOwnSessions(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	sh.output(submit("--no-wait", "s1", "hello")...)
	before := sh.output("list", "--json")

	var result load.Result
	require.NoError(t, json.Unmarshal([]byte(sh.output("bench", "--json", "--sessions=2", "--duration=50ms")), &result))
	require.GreaterOrEqual(t, result.Turns, 2)
	require.InDelta(t, 20, result.MeanHistory, 10)
	require.Positive(t, result.P50Millis)
	require.Regexp(t, `TURNS/S.*\n2 +\d+ +fresh `, sh.output("bench", "--claims=Fresh", "--sessions=2", "--duration=50ms"))
	require.Equal(t, before, sh.output("list", "--json"))
	require.Contains(t, sh.run(2, "bench", "--sessions=0").stderr.String(), "--sessions must be")
}
