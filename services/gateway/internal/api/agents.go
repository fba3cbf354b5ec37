package api

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

const maxListedWorkers = 100

var agentPages = token.Kind[string]{Field: "pageToken", Purpose: "one that ListAgents returned"}

// ListAgents implements WorkerService.
func (s workerService) ListAgents(ctx context.Context, req *sessionv1.ListAgentsRequest) (*sessionv1.ListAgentsResponse, error) {
	tenant := tenantOf(ctx)
	after, err := agentPages.OpenOptional(tenant, req.GetPageToken())
	if err := cmp.Or(check.OptionalID("agent", req.GetAgent()), check.Count("pageSize", req.GetPageSize()), err); err != nil {
		return nil, err
	}
	only, size := admit.CallOf(ctx).Agents, pageSize(req.GetPageSize(), limits.DefaultPageSize)
	// allowReach has refused an agent that the token does not cover.
	if req.GetAgent() != "" {
		only = []string{req.GetAgent()}
	}
	// The one that is over tells whether a page follows.
	backlogs, err := s.Ledger.ListBacklogs(ctx, &idempotencyv1.ListBacklogsRequest{Tenant: tenant, Agents: only, After: after, Limit: size + 1})
	if err != nil {
		return nil, err
	}
	live, err := s.Leases.ListWorkers(ctx, &leasev1.ListWorkersRequest{Tenant: tenant})
	if err != nil {
		return nil, err
	}
	workers := slices.DeleteFunc(live.GetWorkers(), func(w *leasev1.LiveWorker) bool {
		agent, hasLeft := w.GetReport().GetAgent(), w.GetReport().GetLeaving() && w.GetReport().GetRunningTurns() == 0
		return hasLeft || agent <= after || len(only) > 0 && !slices.Contains(only, agent)
	})
	res := &sessionv1.ListAgentsResponse{Agents: agentsOf(backlogs.GetBacklogs(), workers)}
	if len(res.GetAgents()) > int(size) {
		res.Agents, res.NextPageToken = res.GetAgents()[:size], agentPages.Seal(tenant, res.GetAgents()[size-1].GetName())
	}
	return res, nil
}

func agentsOf(backlogs []*idempotencyv1.Backlog, workers []*leasev1.LiveWorker) []*sessionv1.Agent {
	agents := map[string]*sessionv1.Agent{}
	for _, b := range backlogs {
		agents[b.GetAgent()] = &sessionv1.Agent{Name: b.GetAgent(), Backlog: b.GetSessions(), BacklogSince: b.GetSince()}
	}
	slices.SortFunc(workers, func(a, b *leasev1.LiveWorker) int {
		return cmp.Or(cmp.Compare(a.GetReport().GetHolder(), b.GetReport().GetHolder()), a.GetOpenedAt().AsTime().Compare(b.GetOpenedAt().AsTime()))
	})
	for _, w := range workers {
		name := w.GetReport().GetAgent()
		if agents[name] == nil {
			agents[name] = &sessionv1.Agent{Name: name}
		}
		addWorker(agents[name], w)
	}
	return slices.SortedFunc(maps.Values(agents), func(a, b *sessionv1.Agent) int { return cmp.Compare(a.GetName(), b.GetName()) })
}

func addWorker(agent *sessionv1.Agent, w *leasev1.LiveWorker) {
	report := w.GetReport()
	shown := &sessionv1.AgentWorker{
		Holder: report.GetHolder(), RunningTurns: report.GetRunningTurns(), RegisteredAt: w.GetOpenedAt(), HeartbeatAt: w.GetReportedAt(),
	}
	if !report.GetLeaving() {
		shown.FreeSlots = report.GetFreeSlots()
	}
	agent.WorkerCount++
	// A worker with no limit may report the greatest number that it can.
	agent.FreeSlots += min(shown.GetFreeSlots(), math.MaxInt32-agent.GetFreeSlots())
	if len(agent.GetWorkers()) < maxListedWorkers {
		agent.Workers = append(agent.Workers, shown)
	}
}
