package api

import (
	"cmp"
	"context"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// A heartbeatPage is where the next check of a worker's claims begins.
type heartbeatPage struct {
	After string `json:"a,omitempty"`
	// All means that a check of all pages is still due.
	All bool `json:"all,omitempty"`
}

var heartbeatPages = token.Kind[heartbeatPage]{Field: "pageToken", Purpose: "one that this worker's Heartbeat returned"}

// This many checks may go on after their heartbeats have been answered. Any other stops at its next step.
const maxLateChecks = 32

// Heartbeat implements WorkerService.
func (s workerService) Heartbeat(ctx context.Context, req *sessionv1.HeartbeatRequest) (*sessionv1.HeartbeatResponse, error) {
	w, err := openWorker(ctx, req.GetWorker())
	if err := cmp.Or(err, checkHeartbeat(req)); err != nil {
		return nil, err
	}
	// A page token of an earlier lease only starts the pages again.
	page, _ := heartbeatPages.OpenOptional(w.Key, req.GetPageToken())
	if keys.Validate(page.After) != nil {
		page.After = ""
	}
	// A worker that has no slots at all takes no sessions, so nobody needs to hear of it.
	full := req.GetFreeSlots() == 0 && len(req.GetRunningSessionIds()) > 0
	err = s.Protocol.Heartbeat(ctx, w.Worker, full)
	if err != nil && !fault.LeaseLost.Is(err) {
		return nil, err
	}
	// A lease that has expired gets no other heartbeat.
	req.CheckAll = req.GetCheckAll() || page.All || err != nil
	page.All = req.GetCheckAll()
	return s.checkClaims(ctx, w, req, page), err
}

func checkHeartbeat(req *sessionv1.HeartbeatRequest) error {
	if count := max(len(req.GetClaims()), len(req.GetUnansweredClaims()), len(req.GetRunningSessionIds())); count > limits.ClaimsPerWorker {
		return fault.TooLarge.Errorf("a list of the heartbeat has %d items, over the limit of %d", count, limits.ClaimsPerWorker)
	}
	for _, id := range req.GetRunningSessionIds() {
		if err := check.ID("an id in runningSessionIds", id); err != nil {
			return err
		}
	}
	return check.Count("freeSlots", req.GetFreeSlots())
}

// checkClaims does not wait long, since a ledger that hangs must not cost the worker its lease.
func (s workerService) checkClaims(ctx context.Context, w worker, req *sessionv1.HeartbeatRequest, page heartbeatPage) *sessionv1.HeartbeatResponse {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.heartbeatInterval(w)+time.Second)
	done := make(chan *sessionv1.HeartbeatResponse, 1)
	s.Background.Go(func() {
		defer cancel()
		hints, next, err := s.Protocol.CheckClaims(ctx, w.Worker, req, page.After)
		s.logCutShort(context.WithoutCancel(ctx), "check the worker's claims", err)
		done <- &sessionv1.HeartbeatResponse{Hints: hints, Checked: err == nil, PageToken: heartbeatPages.Seal(w.Key, heartbeatPage{next, page.All && err != nil})}
	})
	select {
	case res := <-done:
		return res
	case <-time.After(min(w.Lease/6, time.Second)):
	}
	if s.lateChecks.Add(1) > maxLateChecks {
		cancel()
	}
	context.AfterFunc(ctx, func() { s.lateChecks.Add(-1) })
	return &sessionv1.HeartbeatResponse{PageToken: heartbeatPages.Seal(w.Key, page)}
}
