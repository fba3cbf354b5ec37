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
	// between was recorded while no step ran. Each run records it anew, so it must not be replayed with a step.
	between sessionmodel.Usage
	running int
	earlier []*Step // stored by earlier runs, and not yet counted
	counted map[string]bool
}

func (m *usageMeter) enterStep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running++; m.running == 1 {
		m.between = addUsage(m.tracker.Usage(), -1, m.reported)
	}
}

func (m *usageMeter) leaveStep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running--
}

// takeRest is take for the commit, which also reports what was recorded between steps.
func (m *usageMeter) takeRest() *sessionv1.Usage {
	m.mu.Lock()
	m.between = sessionmodel.Usage{}
	m.mu.Unlock()
	return m.take()
}

// take returns what steps have spent and not reported, or nil, and counts it as reported.
func (m *usageMeter) take() *sessionv1.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.reported
	if m.reported = addUsage(m.tracker.Usage(), -1, m.between); m.reported == before {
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

// catchUp counts towards the budget what earlier runs stored up to the named step or wait, or all of it if that is new.
// So it includes nested steps, which the replay of their outer step does not ask for.
func (m *usageMeter) catchUp(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.earlier) > 0 && !m.counted[name] {
		step := m.earlier[0]
		stored := step.GetUsage()
		usage := sessionmodel.Usage{
			Iterations: stored.GetIterations(), PromptTokens: stored.GetPromptTokens(),
			CompletionTokens: stored.GetCompletionTokens(), TotalTokens: stored.GetTotalTokens(),
		}
		usage.TotalTokens = sessionmodel.SessionTotals{}.AddTurn(usage).TotalTokens
		m.tracker.Record(usage)
		if m.counted == nil {
			m.counted = map[string]bool{}
		}
		m.reported, m.earlier, m.counted[step.GetName()] = addUsage(m.reported, 1, usage), m.earlier[1:], true
	}
}

func addUsage(a sessionmodel.Usage, sign int64, b sessionmodel.Usage) sessionmodel.Usage {
	return sessionmodel.Usage{
		Iterations:       a.Iterations + sign*b.Iterations,
		PromptTokens:     a.PromptTokens + sign*b.PromptTokens,
		CompletionTokens: a.CompletionTokens + sign*b.CompletionTokens,
		TotalTokens:      a.TotalTokens + sign*b.TotalTokens,
	}
}
