package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// So many unanswered claims are repeated after the gateway has checked them, since a stalled call may win its claim late.
const keptUnanswered = 64

// How long a gateway that hangs may delay a shutdown that has nothing left to release.
const leavingTimeout = time.Second

func (w *Worker) heartbeat(ctx context.Context) (checked bool, _ error) {
	request, sent := w.heartbeatRequest(), time.Now()
	reply, err := attempt(ctx, w.client, w.renewalTimeout(), w.client.workers.Heartbeat, request)
	w.mu.Lock()
	defer w.mu.Unlock()
	if reply.GetChecked() {
		w.unanswered = w.unanswered[max(len(request.GetUnansweredClaims())-keptUnanswered, 0):]
		w.checking = false
	} else if request.GetCheckAll() {
		// After a reply the page token remembers the check, and asking again would start another.
		w.checking, w.checkAll = true, w.checkAll || err != nil
	}
	if err == nil {
		w.confirm(sent)
		w.pageToken = reply.GetPageToken()
		w.applyHints(reply.GetHints())
	}
	return reply.GetChecked(), err
}

func (w *Worker) heartbeatRequest() *sessionv1.HeartbeatRequest {
	w.mu.Lock()
	defer w.mu.Unlock()
	request := &sessionv1.HeartbeatRequest{
		Worker: w.lease.id, Claims: slices.Collect(maps.Keys(w.claimCalls)), LastClaimNumber: w.lastClaimNumber,
		UnansweredClaims: slices.Clone(w.unanswered), PageToken: w.pageToken, CheckAll: w.checkAll, Leaving: w.accepting.Err() != nil,
	}
	if w.takesSessions {
		request.FreeSlots = int32(cap(w.slots) - len(w.slots))
	}
	for id, s := range w.claims {
		if request.Claims = append(request.Claims, id); s.run != nil {
			request.RunningSessionIds = append(request.RunningSessionIds, s.id)
		}
	}
	w.checkAll = false
	w.reportedFull.Store(request.GetFreeSlots() == 0)
	return request
}

// sendLastHeartbeat takes the closing worker off the list of agents, and has the gateway release
// the claims that the worker could not. Only for those is it repeated, until they are checked.
func (w *Worker) sendLastHeartbeat() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	w.mu.Lock()
	w.checkAll = w.checkAll || len(w.unanswered) > 0
	checked := !w.checkAll && !w.checking
	w.mu.Unlock()
	if checked && w.lease.isConfirmed() {
		brief, cancel := context.WithTimeout(ctx, leavingTimeout)
		defer cancel()
		_, _ = w.heartbeat(brief) // The worker leaves the list anyway when its lease runs out.
	}
	var err error
	for pause := time.Duration(0); !checked && err == nil; pause = minPollInterval {
		sleep(ctx, pause)
		err = retry(ctx, "Heartbeat", fixedWindow(forever), func() (err error) {
			checked, err = w.heartbeat(ctx)
			return err
		})
	}
	if err != nil && !errors.Is(err, ErrLeaseLost) {
		w.log.Warn("cannot release every session; the lease will expire", "error", err)
	}
}
