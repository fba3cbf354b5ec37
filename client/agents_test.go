package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

func (f *fixture) agents() []*client.Agent {
	return collect(f.t, f.ListAgents(f.ctx, client.AgentFilter{Agent: agent}))
}

// awaitSlots waits until the agent's only worker shows these.
func (f *fixture) awaitSlots(free, running int32) {
	f.eventually(func() bool {
		agents := f.agents()
		return len(agents) == 1 && agents[0].GetWorkerCount() == 1 &&
			agents[0].GetFreeSlots() == free && agents[0].GetWorkers()[0].GetRunningTurns() == running
	})
}

func TestAWorkerShowsItsSlotsBeforeItsFirstHeartbeat(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("Heartbeat", wiretest.DropRequest)
	f.work(c, client.WorkerConfig{Concurrency: 3}, echo)
	f.awaitSlots(3, 0)
}

func TestAWorkerIsListedUntilItHasShutDown(t *testing.T) {
	f, g := start(t, "--poll-interval", "200ms"), newGate()
	f.submit("s", "block")
	require.EqualValues(t, 1, f.agents()[0].GetBacklog())
	require.Empty(t, collect(t, f.ListAgents(f.ctx, client.AgentFilter{Agent: "another"})))

	stop := f.work(f.Client, client.WorkerConfig{Concurrency: 3, ShutdownGrace: time.Hour}, g.handle)
	f.awaitSlots(2, 1)
	stopped := make(chan error, 1)
	go func() { stopped <- stop() }()
	f.awaitSlots(0, 1)
	close(g.proceed)
	require.NoError(t, receive(t, stopped))
	require.Empty(t, f.agents())
}
