package check

import (
	"cmp"
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/test/robustness/internal/history"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

// Leases run by the database's clock, which is rounded and is not the history's.
const clockSlack = 50 * time.Millisecond

// leaseState is who has the lease, the least time for which they keep it, and
// when something was first sent or done that could end it early.
type leaseState struct {
	holder             *claim
	until, endableFrom history.Time
}

// A leaseOperation has the state that its call would leave if it won the lease.
type leaseOperation struct {
	leaseState
	call *history.Call
}

// A lease passes on only if it may have run out or been ended, and is renewed only by its holder.
var leaseModel = porcupine.Model{
	Init: func() any { return leaseState{} },
	Step: func(before, input, _ any) (bool, any) {
		state, op := before.(leaseState), input.(leaseOperation)
		switch own := state.holder == op.holder; op.call.Method {
		case "Renew":
			state.until = max(state.until, op.until)
			return own, state
		case "Release":
			if own {
				return true, leaseState{}
			}
			return true, state
		default:
			return own || min(state.until, state.endableFrom) <= op.call.Returned, op.leaseState
		}
	},
	DescribeOperation: func(input, _ any) string {
		return fmt.Sprintf("%s %p", input.(leaseOperation).call.Method, input.(leaseOperation).holder)
	},
}

func (t *trail) checkLease(faults []history.Fault) {
	var operations []porcupine.Operation
	add := func(state leaseState, from history.Time, call *history.Call) {
		operations = append(operations, operation(leaseOperation{state, call}, from, call.Returned, call))
	}
	for _, c := range t.claims {
		// The tries of one request share a holder id, so one that is late can end the lease or win it anew.
		// Only the record's fence binds such a claim.
		if len(c.request.calls) > 1 {
			add(leaseState{holder: c}, c.request.sent(), c.grant)
			continue
		}
		add(leaseState{c, c.liveUntil(c.grant), t.endableFrom(c, faults)}, c.request.sent(), c.grant)
		// A Reclaim that fails may have won the lease all the same.
		regainedFrom := history.Never
		for _, call := range c.calls {
			if call.Method == "Reclaim" && !call.OK() {
				regainedFrom = min(regainedFrom, call.Sent)
			}
		}
		for _, call := range c.calls {
			switch {
			case !call.OK():
			case call.Method == "Renew" && call.Returned < regainedFrom:
				add(leaseState{holder: c, until: c.liveUntil(call)}, call.Sent, call)
			// A reclaimed lease is sure of no time: a gateway that saw the claim without one may yet revoke it.
			case call.Method == "Reclaim" || call.Method == "Release":
				add(leaseState{holder: c}, call.Sent, call)
			}
		}
	}
	t.linearize(LeaseModel, leaseModel, operations)
}

// liveUntil returns the least time for which the claim's lease lasts, given a call that won or renewed it.
func (c *claim) liveUntil(call *history.Call) history.Time {
	if c.worker != nil {
		return c.worker.liveUntil()
	}
	asked := c.grant.Request.(interface{ GetLease() *durationpb.Duration }).GetLease().AsDuration()
	return call.Sent + cmp.Or(asked, limits.DefaultLease) - clockSlack
}

func (t *trail) endableFrom(c *claim, faults []history.Fault) history.Time {
	first := history.Never
	if c.worker != nil {
		first = c.worker.disowned(c)
	}
	consider := func(from, until history.Time) {
		if until >= c.request.sent() {
			first = min(first, from)
		}
	}
	for _, call := range c.calls {
		if commit, _ := call.Request.(*v1.CompleteTurnRequest); call.Method == "Release" || commit.GetRelease() {
			consider(call.Sent, history.Never)
		}
	}
	for _, call := range t.calls {
		if request, _ := call.Request.(*v1.RequestYieldRequest); request.GetForce() {
			consider(call.Sent, call.Over())
		}
	}
	if t.mayBeAbandoned(c) {
		consider(c.request.sent()+workload.ShortestGrace-clockSlack, history.Never)
	}
	for _, deletion := range t.deletes {
		consider(deletion.sent(), deletion.acked())
	}
	for _, fault := range faults {
		if fault.EndsLeases {
			consider(fault.Began, fault.Ended)
		}
	}
	return first
}
