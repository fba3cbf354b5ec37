// Package check judges a history against the guarantees.
//
// No check depends on how long anything took. A call in doubt may have had its effect at any time after it
// was sent, or never, and a check fails only if no such choice explains what the clients saw.
package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// A Rule is something that a history can break.
type Rule string

// The rules.
const (
	OneWriter      Rule = "G1 one writer"
	NothingLost    Rule = "G2 nothing lost"
	Once           Rule = "G3 once"
	Order          Rule = "G4 order"
	Exact          Rule = "G5 exact"
	NoSilentGap    Rule = "G6 no silent gap"
	InterruptsLand Rule = "G7 interrupts land"
	Tenants        Rule = "G8 tenants"
	Steps          Rule = "G9 steps"
	Kept           Rule = "G10 kept"
	AnsweredOnce   Rule = "G11 answered once"
	Steering       Rule = "steering"
	Timers         Rule = "timers"
	LeaseModel     Rule = "lease model"
	RecordModel    Rule = "record model"
	Tasks          Rule = "tasks"
	// CleanErrors is broken by an error that blames sessiond itself, which clients do not retry.
	CleanErrors Rule = "clean errors"
)

// A Violation is one breach, with the calls that show it.
type Violation struct {
	Rule     Rule
	Text     string
	Evidence []*history.Call

	trail *trail
	// visualize is set if a model was broken.
	visualize func(path string) error
}

func (v Violation) String() string {
	text := string(v.Rule) + ": " + v.Text
	if v.trail != nil {
		text += fmt.Sprintf(" (tenant %s, session %q)", v.trail.tenant, v.trail.id)
	}
	return text + listing(v.Evidence)
}

func listing(calls []*history.Call) string {
	var text strings.Builder
	for _, call := range calls {
		fmt.Fprint(&text, "\n    ", call)
	}
	return text.String()
}

// A Report is the verdict, and how much it rests on.
type Report struct {
	Violations []Violation

	Calls, CallsInDoubt int
	// Turns counts those that were acknowledged or that sessiond made, and that no delete could reach.
	Turns int
	// StartedAgain counts the turns that had more than one attempt.
	StartedAgain int
	// StaleWritesRefused counts the record writes that were answered LEASE_LOST.
	StaleWritesRefused int
	// Resumptions counts the streams that went on from a cursor and got an event.
	Resumptions int
	// Events counts the DATA events of those turns.
	Events int
	// Reclaims counts the Reclaims that succeeded.
	Reclaims int
	// These count the steps, waits, sub-agents and retries of those turns, their timers that fired, and those that joined another.
	Steps, Waits, SubAgents, Retries, Timers, Joined int
}

// Count returns how often a rule was broken.
func (r *Report) Count(rule Rule) (n int) {
	for _, violation := range r.Violations {
		if violation.Rule == rule {
			n++
		}
	}
	return n
}

func (r *Report) add(rule Rule, text string, evidence ...*history.Call) {
	r.Violations = append(r.Violations, Violation{Rule: rule, Text: text, Evidence: evidence})
}

// Run checks a history that ends with the workload's audit.
func Run(h history.History) *Report {
	r := &Report{Calls: len(h.Calls)}
	for _, call := range h.Calls {
		if call.InDoubt() && !slices.Contains([]string{"Events", "Renew", "Attach"}, call.Method) { // Clients hang up on those by design.
			r.CallsInDoubt++
		}
		if call.Method == "Reclaim" && call.OK() {
			r.Reclaims++
		}
		if call.Reason() == "INTERNAL" {
			r.add(CleanErrors, "a call failed as internal", call)
		}
	}
	r.checkTexts(h.Calls)
	r.checkTasks(h.Calls)
	workers := workersIn(h.Calls)
	for _, w := range workers {
		r.checkWorker(w, h.Faults)
	}
	for _, t := range r.split(h.Calls, workers) {
		t.checkEndings()
		t.checkOnce()
		t.checkOrder()
		t.checkInterrupts()
		t.checkEvents()
		t.checkSteps()
		t.checkWaits()
		t.checkSteering()
		t.checkTimers()
		t.checkLease(h.Faults)
		t.checkRecord()
	}
	return r
}

// Save writes the first violations to dir, each with all the calls of its session.
func (r *Report) Save(dir string) (err error) {
	for i, violation := range r.Violations[:min(len(r.Violations), 20)] {
		name, text := filepath.Join(dir, fmt.Sprint("violation-", i+1)), violation.String()
		if violation.trail != nil {
			text += "\n\nAll the session's calls:" + listing(violation.trail.calls)
		}
		err = errors.Join(err, os.WriteFile(name+".txt", []byte(text+"\n"), 0o600))
		if violation.visualize != nil {
			err = errors.Join(err, violation.visualize(name+".html"))
		}
	}
	return err
}

// linearize has porcupine look for an order of the operations that the model accepts. Each one's Metadata is its call.
func (t *trail) linearize(rule Rule, model porcupine.Model, operations []porcupine.Operation) {
	switch porcupine.CheckOperationsTimeout(model, operations, searchLimit) {
	case porcupine.Ok:
	case porcupine.Unknown:
		t.violation(rule, "the search for an order of the calls did not finish")
	case porcupine.Illegal:
		for i := range operations {
			operations[i].ClientId = i // One row each, since they overlap freely.
		}
		_, info := porcupine.CheckOperationsVerbose(model, operations, searchLimit)
		t.violation(rule, "no order of the calls fits the model; the longest stops short of this one", firstLeftOut(info, operations)...)
		t.report.Violations[len(t.report.Violations)-1].visualize = func(path string) error { return porcupine.VisualizePath(model, info, path) }
	}
}

func firstLeftOut(info porcupine.LinearizationInfo, operations []porcupine.Operation) (call []*history.Call) {
	var longest []int
	for _, order := range slices.Concat(info.PartialLinearizations()...) {
		if len(order) > len(longest) {
			longest = order
		}
	}
	earliest := int64(history.Never)
	for i, operation := range operations {
		if operation.Return < earliest && !slices.Contains(longest, i) {
			earliest, call = operation.Return, []*history.Call{operation.Metadata.(*history.Call)}
		}
	}
	return call
}

func operation(input any, from, until history.Time, call *history.Call) porcupine.Operation {
	return porcupine.Operation{Input: input, Call: int64(from), Return: int64(until), Metadata: call}
}
