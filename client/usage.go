package client

import (
	"sync"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A usageMeter shares a tracker's usage out among a turn's steps and its commit, so that sessiond counts each part once.
type usageMeter struct {
	tracker *sessionmodel.BudgetTracker

	mu       sync.Mutex
	reported sessionmodel.Usage
}

// take returns what has not been reported, or nil, and counts it as reported.
func (m *usageMeter) take() *sessionv1.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.reported
	if m.reported = m.tracker.Usage(); m.reported == before {
		return nil
	}
	return modelproto.UsageProto(addUsage(m.reported, -1, before))
}

// giveBack undoes a take whose usage sessiond has not counted.
func (m *usageMeter) giveBack(usage *sessionv1.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reported = addUsage(m.reported, -1, modelproto.Usage(usage))
}

// replay counts a stored step's usage towards the budget, and as reported.
func (m *usageMeter) replay(stored *sessionv1.TurnUsage) {
	usage := sessionmodel.Usage{
		Iterations: stored.GetIterations(), PromptTokens: stored.GetPromptTokens(),
		CompletionTokens: stored.GetCompletionTokens(), TotalTokens: stored.GetTotalTokens(),
	}
	usage.TotalTokens = sessionmodel.SessionTotals{}.AddTurn(usage).TotalTokens
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tracker.Record(usage)
	m.reported = addUsage(m.reported, 1, usage)
}

func addUsage(a sessionmodel.Usage, sign int64, b sessionmodel.Usage) sessionmodel.Usage {
	return sessionmodel.Usage{
		Iterations:       a.Iterations + sign*b.Iterations,
		PromptTokens:     a.PromptTokens + sign*b.PromptTokens,
		CompletionTokens: a.CompletionTokens + sign*b.CompletionTokens,
		TotalTokens:      a.TotalTokens + sign*b.TotalTokens,
	}
}
