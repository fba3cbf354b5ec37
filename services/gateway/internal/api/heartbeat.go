package api

import (
	"cmp"
	"context"
	"time"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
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
	// Passes counts how often a check of all claims has yet to reach the last one.
	Passes int `json:"p,omitempty"`
}

// checkingAll finishes a pass that is under way before it begins another, so that asking again and again starves no claim.
func (p heartbeatPage) checkingAll() heartbeatPage {
	if p.Passes > 0 && p.After != "" {
		return heartbeatPage{p.After, 2}
	}
	return heartbeatPage{Passes: 1}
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
	err = s.Protocol.Heartbeat(ctx, w.Worker, &leasev1.WorkerReport{
		Agent: w.Agent, Holder: w.holder, FreeSlots: req.GetFreeSlots(), RunningTurns: int32(len(req.GetRunningSessionIds())), Leaving: req.GetLeaving(),
	})
	if err != nil && !fault.LeaseLost.Is(err) {
		return nil, err
	}
	// This is an expired worker's last heartbeat, and so its last chance to hand back the turns that it never saw.
	if req.GetCheckAll() || err != nil {
		page = page.checkingAll()
	}
	req.CheckAll = page.Passes > 0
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
		then := heartbeatPage{next, page.Passes}
		if page.Passes > 0 && err != nil {
			then = page
		} else if page.Passes > 0 && next == "" {
			then.Passes--
		}
		done <- &sessionv1.HeartbeatResponse{Hints: hints, Checked: err == nil && then.Passes == 0, PageToken: heartbeatPages.Seal(w.Key, then)}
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
