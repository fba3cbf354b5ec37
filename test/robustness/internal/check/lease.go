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
)

// Leases run by the database's clock, which is rounded and is not the history's.
const clockSlack = 50 * time.Millisecond

// A tenure is a claim as the lease sees it.
type tenure struct {
	length time.Duration
	// endableFrom is when something was first sent or done that could end it early.
	endableFrom history.Time
}

// leaseState is who has the lease, and the least time for which they keep it.
type leaseState struct {
	holder *tenure
	until  history.Time
}

type leaseOperation struct {
	tenure *tenure
	call   *history.Call
}

// A lease passes on only if it may have run out or been ended, and is renewed only by its holder.
var leaseModel = porcupine.Model{
	Init: func() any { return leaseState{} },
	Step: func(before, input, _ any) (bool, any) {
		state, op := before.(leaseState), input.(leaseOperation)
		until := op.call.Sent + op.tenure.length - clockSlack
		switch op.call.Method {
		case "Renew":
			return state.holder == op.tenure, leaseState{op.tenure, max(state.until, until)}
		case "Release":
			if state.holder == op.tenure {
				return true, leaseState{}
			}
			return true, state
		default:
			return state.holder == nil || min(state.until, state.holder.endableFrom) <= op.call.Returned, leaseState{op.tenure, until}
		}
	},
	DescribeOperation: func(input, _ any) string {
		return fmt.Sprintf("%s %p", input.(leaseOperation).call.Method, input.(leaseOperation).tenure)
	},
}

func (t *trail) checkLease(faults []history.Fault) {
	var operations []porcupine.Operation
	for _, c := range t.claims {
		asked := c.grant.Request.(interface{ GetLease() *durationpb.Duration }).GetLease().AsDuration()
		held := &tenure{length: cmp.Or(asked, limits.DefaultLease), endableFrom: t.endableFrom(c, faults)}
		operations = append(operations, operation(leaseOperation{held, c.grant}, c.request.sent(), c.grant.Returned, c.grant))
		// The tries of one request share a holder id, so one that is late can end the lease or win it anew.
		// Only the record's fence binds such a claim.
		if len(c.request.calls) > 1 {
			held.endableFrom = 0
			continue
		}
		for _, call := range c.calls {
			if call.OK() && (call.Method == "Renew" || call.Method == "Release") {
				operations = append(operations, operation(leaseOperation{held, call}, call.Sent, call.Returned, call))
			}
		}
	}
	t.linearize(LeaseModel, leaseModel, operations)
}

func (t *trail) endableFrom(c *claim, faults []history.Fault) history.Time {
	first := history.Never
	consider := func(from, until history.Time) {
		if until >= c.request.sent() {
			first = min(first, from)
		}
	}
	for _, call := range c.calls {
		if call.Method == "Release" {
			consider(call.Sent, history.Never)
		}
	}
	for _, call := range t.calls {
		if request, _ := call.Request.(*v1.RequestYieldRequest); request.GetForce() {
			consider(call.Sent, call.Over())
		}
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
