package check

import (
	"cmp"
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/test/robustness/internal/history"
)

// A worker is one registration, and so one lease.
type worker struct {
	register   *history.Call
	heartbeats []*history.Call
	// confirmed is the last call to have been sent that extended the lease.
	confirmed *history.Call
	// unanswered has the numbers of the claims whose reply it has said that it never got.
	unanswered map[int64]bool
}

// workersIn returns the workers by their tokens.
func workersIn(calls []*history.Call) map[scoped]*worker {
	workers := map[scoped]*worker{}
	for _, call := range calls {
		if reply, ok := call.Reply().(*v1.RegisterResponse); ok {
			workers[scoped{call.Tenant, reply.GetWorker()}] = &worker{register: call, confirmed: call, unanswered: map[int64]bool{}}
		}
		request, ok := call.Request.(*v1.HeartbeatRequest)
		if !ok {
			continue
		}
		w := workers[scoped{call.Tenant, request.GetWorker()}]
		if w.heartbeats = append(w.heartbeats, call); call.OK() {
			w.confirmed = call
		}
		for _, number := range request.GetUnansweredClaims() {
			w.unanswered[number] = true
		}
	}
	return workers
}

// liveUntil is the least time for which the lease lasted. It had no gap before then, since one that expires never comes back.
func (w *worker) liveUntil() history.Time {
	return w.confirmed.Sent + cmp.Or(w.register.Request.(*v1.RegisterRequest).GetLease().AsDuration(), limits.DefaultLease) - clockSlack
}

// disowned returns when the worker first sent a heartbeat that lets the gateway release a claim.
func (w *worker) disowned(c *claim) history.Time {
	for _, call := range w.heartbeats {
		known := call.Request.(*v1.HeartbeatRequest)
		if c.number <= known.GetLastClaimNumber() && !slices.Contains(known.GetClaims(), c.number) && !slices.Contains(known.GetClaims(), c.id) {
			return call.Sent
		}
	}
	return history.Never
}

// checkWorker requires that a worker's lease does not end early, or come back.
func (r *Report) checkWorker(w *worker, faults []history.Fault) {
	for _, call := range w.heartbeats {
		if call.Reason() != "LEASE_LOST" {
			continue
		}
		wiped := slices.ContainsFunc(faults, func(f history.Fault) bool {
			return f.EndsLeases && f.Ended >= w.register.Sent && f.Began <= call.Returned
		})
		switch {
		case w.confirmed.Sent > call.Returned:
			r.add(LeaseModel, "a worker's lease came back", call, w.confirmed)
		case call.Returned < w.liveUntil() && !wiped:
			r.add(LeaseModel, "a worker's lease ended early", w.confirmed, call)
		}
	}
}
