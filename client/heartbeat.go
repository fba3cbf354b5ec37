package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// So many unanswered claims are repeated after a heartbeat has reported them, since a stalled call may win its claim late.
const keptUnanswered = 64

func (w *Worker) heartbeat(ctx context.Context, l *lease) error {
	request, unknown := w.heartbeatRequest(l)
	sent := time.Now()
	reply, err := attempt(ctx, w.client, w.renewalTimeout(), w.client.workers.Heartbeat, request)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.checkAll = w.checkAll || request.GetCheckAll() && !errors.Is(err, ErrLeaseLost)
		return err
	}
	w.confirm(l, sent)
	w.pageToken = reply.GetPageToken()
	w.unanswered = w.unanswered[max(len(request.GetUnansweredClaims())-keptUnanswered, 0):]
	for _, sessionID := range unknown {
		delete(w.earlyHints, sessionID)
	}
	for _, hint := range reply.GetHints() {
		w.applyHint(hint)
	}
	return nil
}

// heartbeatRequest also returns the unknown sessions that had hints. The reply repeats those that are still due.
func (w *Worker) heartbeatRequest(l *lease) (_ *sessionv1.HeartbeatRequest, unknown []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	request := &sessionv1.HeartbeatRequest{
		Worker: l.id, LastClaimNumber: w.lastClaimNumber, UnansweredClaims: slices.Clone(w.unanswered),
		PageToken: w.pageToken, CheckAll: w.checkAll || len(w.earlyHints) > 0,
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
func (w *Worker) sendLastHeartbeat() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	err := retry(ctx, "Heartbeat", forever, func() error {
		w.mu.Lock()
		due := w.checkAll
		w.mu.Unlock()
		if !due {
			return nil
		}
		return w.heartbeat(ctx, w.lease)
	})
	if err != nil && !errors.Is(err, ErrLeaseLost) {
		w.log.Warn("cannot release every session; the lease will expire", "error", err)
	}
}
