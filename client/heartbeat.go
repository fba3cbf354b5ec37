package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const (
	// So many unanswered claims are repeated after the gateway has checked them, since a stalled call may win its claim late.
	keptUnanswered = 64
	maxUnanswered  = 10_000
)

func (w *Worker) heartbeat(ctx context.Context, l *lease) (checked bool, _ error) {
	request, unknown := w.heartbeatRequest(l)
	sent := time.Now()
	reply, err := attempt(ctx, w.client, w.renewalTimeout(), w.client.workers.Heartbeat, request)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.checkAll = w.checkAll || request.GetCheckAll() && !errors.Is(err, ErrLeaseLost)
		return false, err
	}
	w.confirm(l, sent)
	w.pageToken = reply.GetPageToken()
	if reply.GetChecked() {
		w.unanswered = w.unanswered[max(len(request.GetUnansweredClaims())-keptUnanswered, 0):]
	}
	for _, sessionID := range unknown {
		delete(w.earlyHints, sessionID)
	}
	for _, hint := range reply.GetHints() {
		w.applyHint(hint)
	}
	return reply.GetChecked(), nil
}

// heartbeatRequest also returns the unknown sessions that had hints. The reply repeats those that are still due.
func (w *Worker) heartbeatRequest(l *lease) (_ *sessionv1.HeartbeatRequest, unknown []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	request := &sessionv1.HeartbeatRequest{
		Worker: l.id, LastClaimNumber: w.lastClaimNumber, UnansweredClaims: slices.Clone(w.unanswered),
		PageToken: w.pageToken, CheckAll: w.checkAll || len(w.earlyHints) > 0 || w.connected.ctx.Err() != nil,
	}
	if w.takesSessions {
		request.FreeSlots = int32(cap(w.slots) - len(w.slots))
	}
	for id, s := range w.claims {
		request.Claims = append(request.Claims, id)
		if s != nil && s.run != nil {
			request.RunningSessionIds = append(request.RunningSessionIds, s.id)
		}
	}
	w.checkAll = false
	w.reportedFull.Store(request.GetFreeSlots() == 0)
	return request, slices.Collect(maps.Keys(w.earlyHints))
}

// sendLastHeartbeat has the gateway release the claims that the closing worker could not.
// It is repeated until they are checked. Every heartbeat after the end of w.connected checks all.
func (w *Worker) sendLastHeartbeat() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	w.mu.Lock()
	checked := !w.checkAll && len(w.unanswered) == 0
	w.mu.Unlock()
	var err error
	for pause := time.Duration(0); !checked && err == nil; pause = minPollInterval {
		sleep(ctx, pause)
		err = retry(ctx, "Heartbeat", forever, func() (err error) {
			checked, err = w.heartbeat(ctx, w.lease)
			return err
		})
	}
	if err != nil && !errors.Is(err, ErrLeaseLost) {
		w.log.Warn("cannot release every session; the lease will expire", "error", err)
	}
}
