package simulation

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// maxDepth keeps the number of sub-agents small.
const maxDepth = 2

type actionKind int

const (
	emitting actionKind = iota
	checkpointing
	stepping
	repeatableStepping
	takingInput
	waiting
)

// An action is one line of a handler.
type action struct {
	kind  actionKind
	name  string
	waits []*sessionv1.Wait
}

// planOf returns what every handler of a chain does, from the top.
func (w *world) planOf(s *session, c *chain) []action {
	if c.plan != nil {
		return c.plan
	}
	kinds := []actionKind{emitting, emitting, emitting, checkpointing, checkpointing}
	length := w.rand.IntN(4)
	if w.mishap(w.mix.steps) {
		kinds = []actionKind{emitting, checkpointing, stepping, stepping, repeatableStepping}
		length += 2
	}
	if w.mishap(w.mix.waits) {
		kinds, length = append(kinds, waiting, waiting), length+1
	}
	if w.mix.steer > 0 {
		kinds = append(kinds, takingInput, takingInput)
	}
	c.plan = make([]action, length)
	for i := range c.plan {
		a := action{kind: pick(w, kinds...), name: w.name("s")}
		for n := range pick(w, 1, 1, 2, 3) {
			if a.kind == waiting {
				a.waits = append(a.waits, w.newWait(s, fmt.Sprint(a.name, ".", n)))
			}
		}
		c.plan[i] = a
	}
	return c.plan
}

// newWait returns a call, a question, or a sleep.
func (w *world) newWait(s *session, name string) *sessionv1.Wait {
	wait := &sessionv1.Wait{Name: name}
	if w.chance(0.3) {
		wait.Timeout = durationpb.New(w.upTo(pick(w, 10*time.Millisecond, lease)))
	}
	switch {
	case s.depth() < maxDepth && w.chance(w.mix.calls):
		wait.Call = &sessionv1.Call{Agent: agent, Input: w.newInput().GetInput(), MaxAttempts: pick[int32](w, 0, 2)}
	case wait.GetTimeout() == nil || w.chance(0.7):
		if wait.Question = "?"; w.chance(w.mix.grants) {
			wait.Grant = pick(w, grantNames...)
		}
	}
	return wait
}
