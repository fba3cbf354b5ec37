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

	measure := func(flags ...string) (result load.StreamResult) {
		args := append([]string{"bench", "--json", "--sessions=2", "--duration=50ms"}, flags...)
		require.NoError(t, json.Unmarshal([]byte(sh.output(args...)), &result))
		require.InDelta(t, 20, result.MeanHistory, 10)
		require.Positive(t, result.Turns)
		require.Positive(t, result.P50Millis)
		return result
	}
	streamed := measure()
	require.Positive(t, streamed.Tokens)
	require.Positive(t, streamed.TokenP50Millis)
	require.Positive(t, streamed.FirstTokenP50Millis)
	instant := measure("--turn=instant")
	require.GreaterOrEqual(t, instant.Turns, 2)
	require.Zero(t, instant.Tokens)

	fresh := []string{"bench", "--claims=Fresh", "--sessions=2", "--duration=50ms"}
	require.Regexp(t, `TURNS/S.*FIRST TOKEN\n2 +\d+ +fresh `, sh.output(fresh...))
	require.Regexp(t, `TURNS/S +P50 +P99\n2 +\d+ +fresh `, sh.output(append(fresh, "--turn=Instant")...))
	require.Equal(t, before, sh.output("list", "--json"))
	require.Contains(t, sh.run(2, "bench", "--sessions=0").stderr.String(), "--sessions must be")
	require.Contains(t, sh.run(2, "bench", "--turn=slow").stderr.String(), "--turn must be")
}
