//go:build unix

package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

func TestAgentsShowsWorkersAndABacklogThatHasNone(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	require.Empty(t, sh.output("agents", "--json"))
	runWorker(t, gateway, client.WorkerConfig{Concurrency: 3}, answerWithInput)
	sh.run(0, submit("s", "x")...)
	sh.run(0, "submit", "--agent=unserved", "--no-wait", "waiting", "x")

	require.Regexp(t, `^AGENT +WORKERS +FREE SLOTS +BACKLOG +SINCE\na +1 +[1-3] +0 *\nunserved +0 +0 +1 +\d{4}-\S+\n$`, sh.output("agents"))
	require.Regexp(t, `^AGENT +HOLDER .*\na +in-test +[1-3] +[01] +\d{4}-\S+ +\d{4}-\S+\n$`, sh.output("agents", "--workers"))
	require.Regexp(t, `^\{"name":"unserved",.*"backlog":1,.*\}\n$`, sh.output("agents", "--agent=unserved", "--json"))
	sh.run(2, "agents", "--agent=")
}
