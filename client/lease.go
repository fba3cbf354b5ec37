package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/grafana/dskit/backoff"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const (
	// The time between heartbeats while no stream brings hints.
	pollInterval = time.Second
	// So many unanswered claims are repeated after a heartbeat has reported them, since a stalled call may win its claim late.
	keptUnanswered = 64
)

// A lease is one registration of the worker, which holds all of its sessions. Worker.mu guards lost and confirmedUntil.
type lease struct {
	id       string
	interval time.Duration
	expiry   *time.Timer

	lost           bool
	confirmedUntil time.Time
}

func (l *lease) isConfirmed() bool { return l != nil && !l.lost && time.Now().Before(l.confirmedUntil) }

// A renewal is one try to bring the lease up to date: a heartbeat, a new lease if need be, and the reclaims that are due.
type renewal struct {
	done chan struct{}
	err  error
}

// awaitLease returns a lease under which sessions may be claimed and turns started. It retries for window.
func (w *Worker) awaitLease(ctx context.Context, window time.Duration) (*lease, error) {
	for {
		w.mu.Lock()
		l, ready := w.lease, w.lease.isConfirmed() && !w.reclaiming
		w.mu.Unlock()
		if ready {
			return l, nil
		}
		if err := retry(ctx, "Register", window, func() error { return w.renewNow(ctx) }); err != nil {
			return nil, err
		}
	}
}

// renewNow returns the outcome of a renewal that begins after this call.
func (w *Worker) renewNow(ctx context.Context) error {
	w.connect()
	w.mu.Lock()
	next := w.nextRenewal
	w.renewSoon()
	w.mu.Unlock()
	select {
	case <-next.done:
		return next.err
	case <-ctx.Done():
		return contextError(ctx)
	}
}

func (w *Worker) renewSoon() {
	select {
	case w.renewalWanted <- struct{}{}:
	default:
	}
}

// keepLease renews the lease, one try at a time, until the worker has closed.
func (w *Worker) keepLease() {
	ctx := w.connected.ctx
	delays := backoff.New(ctx, backoff.Config{MinBackoff: 50 * time.Millisecond, MaxBackoff: 500 * time.Millisecond})
	var due <-chan time.Time // nil until the first lease, so that only those who wait for it ask
	for {
		select {
		case <-due:
		case <-w.renewalWanted:
		case <-ctx.Done():
			return
		}
		w.mu.Lock()
		this := w.nextRenewal
		w.nextRenewal = &renewal{done: make(chan struct{})}
		if len(w.renewalWanted) > 0 {
			<-w.renewalWanted
		}
		w.mu.Unlock()

		sent := time.Now()
		this.err = w.renew(ctx)
		close(this.done)

		switch l := w.lease; {
		case l == nil:
		case this.err != nil:
			if delays.NumRetries() == 0 && ctx.Err() == nil {
				w.log.Warn("cannot renew the lease; still trying", "error", this.err)
			}
			sleep(ctx, fault.RetryDelayOf(this.err)+delays.NextDelay())
			w.renewSoon()
		case w.isAttached():
			delays.Reset()
			due = time.After(l.interval - time.Since(sent))
		default:
			delays.Reset()
			due = time.After(min(l.interval, pollInterval) - time.Since(sent))
		}
		pace(ctx, sent)
	}
}

// renew is called by keepLease alone, so it reads w.lease and its lost without the lock.
func (w *Worker) renew(ctx context.Context) error {
	if l := w.lease; l != nil && !l.lost {
		err := w.heartbeat(ctx, l)
		// A claim finds the sessions that no stream has offered, and ends Run if the token is no longer good.
		if err == nil && !w.isAttached() || isMisconfiguration(err) {
			w.offerOnce()
		}
		if errors.Is(err, ErrLeaseLost) {
			w.loseLease(l, err)
		} else if err != nil {
			return err
		}
	}
	if l := w.lease; l == nil || l.lost {
		if err := w.register(ctx); err != nil {
			return err
		}
	}
	return w.reclaimAll(ctx, w.lease)
}

// renewalTimeout leaves time for other tries before the lease runs out.
func (w *Worker) renewalTimeout() time.Duration {
	timeout := min(w.config.Lease/3, w.client.callTimeout)
	if w.lease != nil {
		timeout = min(timeout, w.lease.interval/2)
	}
	return max(timeout, time.Second)
}

func (w *Worker) register(ctx context.Context) error {
	sent := time.Now()
	reply, err := attempt(ctx, w.client, w.renewalTimeout(), w.client.workers.Register,
		&sessionv1.RegisterRequest{Agent: w.config.Agent, Holder: w.config.Holder, Lease: durationpb.New(w.config.Lease)})
	if err != nil {
		return err
	}
	l := &lease{id: reply.GetWorker(), interval: reply.GetHeartbeatInterval().AsDuration()}
	w.mu.Lock()
	defer w.mu.Unlock()
	l.expiry = time.AfterFunc(forever, func() { w.cancelUnconfirmed(l) })
	w.confirm(l, sent)
	w.lease, w.pageToken = l, ""
	w.reattach()
	return nil
}

func (w *Worker) heartbeat(ctx context.Context, l *lease) error {
	request, asking := w.heartbeatRequest(l)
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
	for _, hint := range reply.GetHints() {
		// The gateway may have looked for a claim before it was won.
		if hint.GetKind() != sessionv1.HintKind_HINT_KIND_LOST || !slices.Contains(asking, hint.GetClaimId()) {
			w.applyHint(hint)
		}
	}
	return nil
}

// heartbeatRequest also returns the numbers of the claim calls under way.
func (w *Worker) heartbeatRequest(l *lease) (_ *sessionv1.HeartbeatRequest, asking []int64) {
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
		if s == nil {
			asking = append(asking, id)
		} else if s.run != nil {
			request.RunningSessionIds = append(request.RunningSessionIds, s.id)
		}
	}
	w.checkAll = false
	w.reportedFull.Store(request.GetFreeSlots() == 0)
	clear(w.earlyHints)
	return request, asking
}

// confirm counts from the sending, since the gateway may have extended the lease at any time after it. w.mu is held.
func (w *Worker) confirm(l *lease, sent time.Time) {
	l.confirmedUntil = sent.Add(w.config.Lease)
	l.expiry.Reset(time.Until(l.confirmedUntil))
}

// cancelUnconfirmed cancels the handlers whose sessions another worker may hold by now.
func (w *Worker) cancelUnconfirmed(l *lease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sessions {
		if s.lease == l && s.run != nil && !l.isConfirmed() {
			s.run.running.end(ErrLeaseUnconfirmed)
		}
	}
}

// loseLease drops the idle sessions, and leaves the others to be reclaimed.
func (w *Worker) loseLease(l *lease, cause error) {
	w.log.Warn("lost the lease; registering again", "error", cause)
	w.mu.Lock()
	defer w.mu.Unlock()
	l.lost, w.reclaiming = true, true
	for _, s := range w.sessions {
		if s.run == nil {
			s.lose(cause)
		}
	}
}

// reclaimAll tries once to bring under l each session whose turn has not been committed and whose claim is in doubt.
func (w *Worker) reclaimAll(ctx context.Context, l *lease) (err error) {
	results, calls, timeout := make(chan error), 0, w.renewalTimeout()
	w.mu.Lock()
	for _, s := range w.claims {
		if s != nil && s.run != nil && s.lost == nil && (s.inDoubt || s.lease != l) {
			calls++
			go func(r *run) { results <- s.reclaim(ctx, r, l, timeout) }(s.run)
		}
	}
	w.mu.Unlock()
	for range calls {
		err = cmp.Or(<-results, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reclaiming = w.reclaiming && err != nil
	return err
}

func (s *LiveSession) reclaim(ctx context.Context, r *run, l *lease, timeout time.Duration) error {
	w := s.worker
	_, err := attempt(ctx, w.client, timeout, w.holders.Reclaim, &sessionv1.ReclaimRequest{Claim: s.claim, Worker: l.id})
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		s.lease, s.inDoubt = l, false
	case !isRefusal(err):
		return err
	case s.run == r: // or else the refusal only says that the turn has ended
		s.lose(refusal(fault.LeaseLost, "%s", err))
	}
	return nil
}

// awaitReclaim returns nil once the session of a running turn has been reclaimed, after a call has met LEASE_LOST.
func (s *LiveSession) awaitReclaim(ctx context.Context) error {
	w := s.worker
	w.mu.Lock()
	s.inDoubt = true
	w.mu.Unlock()
	return retry(ctx, "Reclaim", forever, func() error {
		err := w.renewNow(ctx)
		w.mu.Lock()
		defer w.mu.Unlock()
		if s.lost != nil || !s.inDoubt {
			return s.lost
		}
		return err
	})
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
