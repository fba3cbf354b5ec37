package check

import (
	"fmt"
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// An outcome is a step's result or error. Each that a worker sends is unique.
type outcome struct{ result, failure string }

func outcomeOf(step interface {
	GetResult() string
	GetError() *v1.TurnError
},
) outcome {
	return outcome{step.GetResult(), step.GetError().GetMessage()}
}

// A stepWrite is one BeginStep or EndStep.
type stepWrite struct {
	*tries
	claim *claim
	stepKey
}

type stepKey struct {
	turnID, name string
	ends         bool
	outcome
}

// reply returns the step that the write was acknowledged with.
func (w stepWrite) reply() *v1.Step {
	if w.ack == nil {
		return nil
	}
	return w.ack.Reply().(interface{ GetStep() *v1.Step }).GetStep()
}

// stored reports whether the write surely changed the journal, and mayBeStored whether it can have.
func (w stepWrite) stored() bool {
	if w.ends {
		return w.ack != nil && w.reply() == nil
	}
	return w.reply().GetState() == v1.StepState_STEP_STATE_NEW
}

func (w stepWrite) mayBeStored() bool { return w.stored() || (w.ack == nil && w.inDoubt) }

func (w stepWrite) tokens() int64 {
	end, _ := w.calls[0].Request.(*v1.EndStepRequest)
	return tokensOf(end.GetUsage())
}

func (w stepWrite) isOfRun(c *claim, turnID string) bool { return w.claim == c && w.turnID == turnID }

func (c *claim) stepWrites() (writes []stepWrite) {
	all := map[stepKey]*tries{}
	for _, call := range c.calls {
		switch request := call.Request.(type) {
		case *v1.BeginStepRequest:
			note(all, stepKey{turnID: request.GetTurnId(), name: request.GetName()}, call)
		case *v1.EndStepRequest:
			note(all, stepKey{request.GetTurnId(), request.GetName(), true, outcomeOf(request)}, call)
		}
	}
	for key, tries := range all {
		writes = append(writes, stepWrite{tries, c, key})
	}
	return writes
}

// A journalView is a whole journal, as a turn's start or ListSteps gave it.
type journalView struct {
	steps []*v1.Step
	call  *history.Call
	// claim and turnID are set for a start.
	claim  *claim
	turnID string
}

// checkSteps is G9.
func (t *trail) checkSteps() {
	for _, first := range t.turns {
		if !first.safe || first.first != first {
			continue
		}
		byName, views, retries := map[string][]stepWrite{}, []journalView{}, 0
		for _, u := range first.chain() {
			for _, write := range t.stepWrites[u.id] {
				byName[write.name] = append(byName[write.name], write)
			}
			for _, s := range u.starts {
				views = append(views, journalView{s.GetJournal().GetSteps(), s.call, s.claim, u.id})
			}
			if u.isRetry {
				retries++
			}
		}
		for _, call := range t.calls {
			if reply, ok := call.Reply().(*v1.ListStepsResponse); ok && call.Request.(*v1.ListStepsRequest).GetTurnId() == first.id {
				views = append(views, journalView{steps: reply.GetSteps(), call: call})
			}
		}
		for name, writes := range byName {
			t.report.Steps++
			t.checkOneOutcome(name, writes, views, retries)
			t.checkOneRun(writes)
			for _, view := range views {
				t.checkJournal(view, writes)
			}
		}
	}
}

func stepNamed(steps []*v1.Step, name string) *v1.Step {
	if i := slices.IndexFunc(steps, func(step *v1.Step) bool { return step.GetName() == name }); i >= 0 {
		return steps[i]
	}
	return nil
}

// checkOneOutcome requires that all who saw the step ended saw the same. Only a failure gives way, and only to a retry.
func (t *trail) checkOneOutcome(name string, writes []stepWrite, views []journalView, retries int) {
	seen := map[outcome]*history.Call{}
	see := func(step *v1.Step, call *history.Call) {
		if step.GetState() == v1.StepState_STEP_STATE_ENDED {
			seen[outcomeOf(step)] = call
		}
	}
	for _, write := range writes {
		if see(write.reply(), write.ack); write.ends && write.stored() {
			seen[write.outcome] = write.ack
		}
	}
	for _, view := range views {
		see(stepNamed(view.steps, name), view.call)
	}
	var evidence []*history.Call
	results := 0
	for got, call := range seen {
		if evidence = append(evidence, call); got.failure == "" {
			results++
		}
		if !slices.ContainsFunc(writes, func(w stepWrite) bool { return w.outcome == got && w.mayBeStored() }) {
			t.violation(Steps, "step "+name+" has an outcome that no worker of its chain stored", call)
		}
	}
	if results > 1 || len(seen) > 1+retries {
		t.violation(Steps, fmt.Sprintf("step %s has %d outcomes after %d retries", name, len(seen), retries), evidence...)
	}
}

// checkOneRun requires that one attempt is told to run a step that is not repeatable. The other
// workers misbehave, but for the Go client an EndStep shows that the step's function has run.
func (t *trail) checkOneRun(writes []stepWrite) {
	for _, earlier := range writes {
		for _, later := range writes {
			if !earlier.stored() || later.isOfRun(earlier.claim, earlier.turnID) || later.sent() < earlier.sent() {
				continue
			}
			switch {
			case !earlier.ends && !later.ends && later.stored():
				t.violation(Steps, "step "+later.name+" was new to two attempts", earlier.ack, later.ack)
			case later.ends && later.claim.worker != nil && earlier.failure == "" && earlier.acked() < later.sent():
				t.violation(Steps, "step "+later.name+" ran again", earlier.ack, later.calls[0])
			}
		}
	}
}

// checkJournal requires a journal to have what other attempts had stored before it was read.
func (t *trail) checkJournal(view journalView, writes []stepWrite) {
	for _, write := range writes {
		if !write.stored() || write.acked() > view.call.Sent || write.isOfRun(view.claim, view.turnID) {
			continue
		}
		state := stepNamed(view.steps, write.name).GetState()
		if state != v1.StepState_STEP_STATE_ENDED && (write.ends || state != v1.StepState_STEP_STATE_IN_DOUBT) {
			t.violation(Steps, fmt.Sprintf("a later journal has step %s as %v", write.name, state), write.ack, view.call)
		}
	}
}
