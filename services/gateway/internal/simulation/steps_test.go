package simulation

import (
	"cmp"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// This file checks G9, and that usage is counted once.

const (
	stepEnded   = sessionv1.StepState_STEP_STATE_ENDED
	stepInDoubt = sessionv1.StepState_STEP_STATE_IN_DOUBT
)

// A step is what has become of one name in a chain.
type step struct {
	effects int
	// outcomes are those that the records have acknowledged. There are more only where retries have run a failed step again.
	outcomes []outcomeOfStep
}

type outcomeOfStep struct {
	text   string
	failed bool
	// These are of the attempt that stored it.
	turn      *turn
	startedAt int64
}

func (c *chain) step(name string) *step {
	if c.steps[name] == nil {
		c.steps[name] = new(step)
	}
	return c.steps[name]
}

func (st *step) has(text string) bool {
	return slices.ContainsFunc(st.outcomes, func(o outcomeOfStep) bool { return o.text == text })
}

func textOf(result string, failure *sessionv1.TurnError) string {
	return cmp.Or(result, failure.GetMessage())
}

func (w *world) newUsage() *sessionv1.Usage {
	return &sessionv1.Usage{PromptTokens: 1 + w.rand.Int64N(1000)}
}

// mayRunAgain reports whether a turn may run a step whose outcome is stored.
func (o outcomeOfStep) mayRunAgain(in *turn) bool { return o.failed && o.turn.retry < in.retry }

func (w *world) stepWritten(s *session, write *recordsv1.WriteStepRequest, before *recordsv1.Head, refusedFor *sessionv1.Step) {
	w.checkWriter(s, write.GetWriter(), before)
	t, text := s.turn(write.GetTurnId()), textOf(write.GetResult(), write.GetError())
	if t.commit != nil {
		w.violate(stepsOnce, s, "%s writes the step %s after its commit", t.id, write.GetName())
	}
	st := t.chain.step(write.GetName())
	if !write.GetEnd() || refusedFor != nil || st.has(text) {
		return
	}
	if n := len(st.outcomes); n > 0 && !st.outcomes[n-1].mayRunAgain(t) {
		w.violate(stepsOnce, s, "the step %s had ended with %q, and ends with %q", write.GetName(), st.outcomes[n-1].text, text)
	}
	st.outcomes = append(st.outcomes, outcomeOfStep{text, write.GetError() != nil, t, t.startedAt})
	t.tokens += write.GetUsage().GetPromptTokens()
}

// checkEffect comes when a handler runs a step's function. One that has lost its session cannot know of later attempts.
func (w *world) checkEffect(s *session, t *turn, shown *sessionv1.Turn, name string, repeatable bool) {
	st := t.chain.step(name)
	if st.effects++; st.effects > 1 && !repeatable {
		w.violate(stepsOnce, s, "the step %s is not repeatable, and runs again in %s", name, t.id)
	}
	if n := len(st.outcomes); n > 0 && !w.isErased(s, t) {
		if last := st.outcomes[n-1]; last.startedAt < shown.GetStartedAt().AsTime().UnixNano() && !last.mayRunAgain(t) {
			w.violate(stepsOnce, s, "the step %s has ended, and runs again in %s", name, t.id)
		}
	}
}

func (w *world) checkReplayed(s *session, t *turn, shown *sessionv1.Step) {
	if text := textOf(shown.GetResult(), shown.GetError()); shown.GetState() == stepEnded && !t.chain.step(shown.GetName()).has(text) {
		w.violate(stepsOnce, s, "%s gets %q for the step %s, which did not end so", t.id, text, shown.GetName())
	}
}

func (w *world) auditJournal(s *session, t *turn, shown *sessionv1.Turn) {
	kept := ask(w.records.ListSteps, &recordsv1.ListStepsRequest{SessionKey: s.key, ChainId: cmp.Or(shown.GetChainId(), t.id)}).GetSteps()
	for _, a := range t.chain.plan {
		outcomes := t.chain.step(a.name).outcomes
		if len(outcomes) > 0 && !slices.ContainsFunc(kept, func(step *sessionv1.Step) bool {
			return step.GetName() == a.name && textOf(step.GetResult(), step.GetError()) == outcomes[len(outcomes)-1].text
		}) {
			w.violate(turnsKept, s, "the journal of %s lacks the outcome of the step %s", t.id, a.name)
		}
	}
}

func (w *world) auditUsage(s *session, entries []*idempotencyv1.Entry) {
	var sum int64
	for _, entry := range entries {
		t := s.turn(entry.GetTurn().GetTurnId())
		if counted := entry.GetTurn().GetUsage().GetPromptTokens(); counted != t.tokens {
			w.violate(usageOnce, s, "%s has used %d tokens, and shows %d", t.id, t.tokens, counted)
		}
		sum += t.tokens
	}
	if counted := w.record(s).GetRecord().GetTotals().GetPromptTokens(); counted != sum {
		w.violate(usageOnce, s, "the turns have used %d tokens, and the totals show %d", sum, counted)
	}
}
