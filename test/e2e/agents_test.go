package e2e

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
)

var agentScenarios = []scenario{anAgentShowsItsWorkersAndBacklog}

// listedAgent returns nil if the peer's agent is not listed.
func (p peer) listedAgent() *v1.Agent {
	p.t.Helper()
	agents := call(p, p.workers.ListAgents, &v1.ListAgentsRequest{Agent: p.agent}).GetAgents()
	if len(agents) == 0 {
		return nil
	}
	p.must.Equal([]string{p.agent}, each(agents, (*v1.Agent).GetName))
	return agents[0]
}

func (p peer) registerAs(holder string, freeSlots int32) *worker {
	p.t.Helper()
	request := &v1.RegisterRequest{Agent: p.agent, Holder: holder, Lease: long, FreeSlots: freeSlots}
	return &worker{p: p, token: call(p, p.workers.Register, request).GetWorker()}
}

func summaryOf(agent *v1.Agent) string {
	workers := each(agent.GetWorkers(), func(w *v1.AgentWorker) string {
		return fmt.Sprintf("%s %d/%d", w.GetHolder(), w.GetFreeSlots(), w.GetRunningTurns())
	})
	return fmt.Sprintf("backlog %d, free %d, workers %d %v", agent.GetBacklog(), agent.GetFreeSlots(), agent.GetWorkerCount(), workers)
}

func anAgentShowsItsWorkersAndBacklog(t *testing.T, a, b peer) {
	require.Nil(t, b.listedAgent())
	turnID := a.submit("first")
	a.submit("second")
	require.Equal(t, "backlog 1, free 0, workers 0 []", summaryOf(b.listedAgent()))
	require.Equal(t, a.turns()[0].GetCreatedAt().AsTime(), b.listedAgent().GetBacklogSince().AsTime())

	west, east := a.registerAs("west", 4), b.registerAs("east", 2)
	require.Equal(t, "backlog 1, free 6, workers 2 [east 2/0 west 4/0]", summaryOf(b.listedAgent()))

	claim := west.startNext().GetClaim()
	running := &v1.HeartbeatRequest{FreeSlots: 3, Claims: west.claims, LastClaimNumber: west.number, RunningSessionIds: []string{a.id}}
	west.send(running)
	listed := b.listedAgent()
	require.Equal(t, "backlog 0, free 5, workers 2 [east 2/0 west 3/1]", summaryOf(listed))
	require.Nil(t, listed.GetBacklogSince())
	require.True(t, listed.GetWorkers()[1].GetHeartbeatAt().AsTime().After(listed.GetWorkers()[1].GetRegisteredAt().AsTime()))

	running.Leaving = true
	west.send(running)
	east.send(&v1.HeartbeatRequest{FreeSlots: 2, Leaving: true})
	require.Equal(t, "backlog 0, free 0, workers 1 [west 0/1]", summaryOf(b.listedAgent()))

	a.complete(claim, turnID)
	west.expire()
	require.Equal(t, "backlog 1, free 0, workers 0 []", summaryOf(b.listedAgent()))
}

func TestAgentsAreListedInPagesToThoseWhoReachThem(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin := p.as(keys.Create("acme", auth.Admin))
	for _, agent := range []string{"e", "b", "c"} {
		admin.forAgent(agent).on(agent).submit("input")
	}
	for _, agent := range []string{"d", "c", "a"} {
		admin.forAgent(agent).register()
	}
	names := func(p peer, size int32) (pages []string) {
		for request := (&v1.ListAgentsRequest{PageSize: size}); len(pages) == 0 || request.GetPageToken() != ""; {
			page := call(p, p.workers.ListAgents, request)
			pages, request.PageToken = append(pages, fmt.Sprint(each(page.GetAgents(), (*v1.Agent).GetName))), page.GetNextPageToken()
		}
		return pages
	}
	require.Equal(t, []string{"[a b c d e]"}, names(admin, 0))
	require.Equal(t, []string{"[a b]", "[c d]", "[e]"}, names(admin, 2))
	require.Equal(t, []string{"[a]", "[b]", "[c]", "[d]", "[e]"}, names(admin, 1))

	narrow, other := p.as(keys.Create("acme", auth.Caller, "d", "b", "unused")), p.as(keys.Create("beta", auth.Admin))
	require.Equal(t, []string{"[b]", "[d]"}, names(narrow, 1))
	refused(narrow, "PERMISSION_DENIED", narrow.workers.ListAgents, &v1.ListAgentsRequest{Agent: "c"})
	require.Equal(t, []string{"[]"}, names(other, 0))
	pageToken := call(admin, admin.workers.ListAgents, &v1.ListAgentsRequest{PageSize: 1}).GetNextPageToken()
	refused(other, "INVALID_FIELD", other.workers.ListAgents, &v1.ListAgentsRequest{PageToken: pageToken})
}

func TestAnAgentsTotalsCoverTheWorkersThatAreNotListed(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	for i := range 101 {
		p.registerAs(fmt.Sprintf("%03d", 100-i), 2)
	}
	agent := p.listedAgent()
	require.Len(t, agent.GetWorkers(), 100)
	require.Equal(t, "099", agent.GetWorkers()[99].GetHolder())
	require.Equal(t, []int32{101, 202}, []int32{agent.GetWorkerCount(), agent.GetFreeSlots()})

	p.registerAs("unlimited", math.MaxInt32)
	require.EqualValues(t, math.MaxInt32, p.listedAgent().GetFreeSlots())
}
