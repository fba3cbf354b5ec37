package client

import (
	"context"
	"errors"
	"time"

	"github.com/grafana/dskit/backoff"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// The time between heartbeats while no stream brings hints.
const pollInterval = time.Second

// A lease is one registration of the worker, which holds all of its sessions.
// Only a renewal changes a lease or Worker.lease, so a renewal may read them without Worker.mu.
type lease struct {
	id             string
	interval       time.Duration
	expiry         *time.Timer
	confirmedUntil time.Time
	// ready is set once the running turns are reclaimed, since a new claim could take one of them over, and until the lease is lost.
	ready bool
}

func (l *lease) isConfirmed() bool { return l != nil && l.ready && time.Now().Before(l.confirmedUntil) }

// A renewal is one try to bring the lease up to date: a heartbeat, a new lease if need be, and the reclaims that are due.
type renewal struct {
	done chan struct{}
	err  error
}

// awaitLease returns a lease under which sessions may be claimed and turns started. It retries for window.
func (w *Worker) awaitLease(ctx context.Context, window windowFunc) (*lease, error) {
	for {
		w.mu.Lock()
		l, ready := w.lease, w.lease.isConfirmed()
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

func (w *Worker) renewSoon() { trySend(w.renewalWanted) }

// keepLease renews the lease, one try at a time, until the worker has closed.
func (w *Worker) keepLease() {
	ctx := w.connected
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

func (w *Worker) renew(ctx context.Context) (err error) {
	if w.lease != nil {
		_, err = w.heartbeat(ctx)
		// A claim finds the sessions that no stream has offered, and ends Run if the token is no longer good.
		if err == nil && !w.isAttached() || isMisconfiguration(err) {
			w.offerOnce()
		} else if errors.Is(err, ErrLeaseLost) {
			w.loseLease(err)
		}
	}
	if w.lease == nil || errors.Is(err, ErrLeaseLost) {
		err = w.register(ctx)
	}
	if err == nil {
		err = w.reclaimAll(ctx)
	}
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.lease.ready = true
	}
	return err
}

// renewalTimeout leaves time for other tries before the lease runs out.
func (w *Worker) renewalTimeout() time.Duration {
	timeout := min(w.config.Lease/3, w.client.callTimeout)
	if w.lease != nil {
		timeout = min(timeout, max(w.lease.interval/2, 2*time.Second)) // A gateway may look for hints for a second.
	}
	return max(timeout, time.Second)
}

func (w *Worker) register(ctx context.Context) error {
	request, sent := w.registerRequest(), time.Now()
	reply, err := attempt(ctx, w.client, w.renewalTimeout(), w.client.workers.Register, request)
	if err != nil {
		return err
	}
	l := &lease{id: reply.GetWorker(), interval: reply.GetHeartbeatInterval().AsDuration()}
	w.mu.Lock()
	defer w.mu.Unlock()
	l.expiry = time.AfterFunc(forever, func() { w.cancelUnconfirmed(l) })
	w.lease = l
	w.confirm(sent)
	w.reattach()
	return nil
}

func (w *Worker) registerRequest() *sessionv1.RegisterRequest {
	w.mu.Lock()
	defer w.mu.Unlock()
	request := &sessionv1.RegisterRequest{Agent: w.config.Agent, Holder: w.config.Holder, Lease: durationpb.New(w.config.Lease)}
	if w.takesSessions {
		request.FreeSlots = int32(w.unusedSlots())
	}
	return request
}

// confirm counts from the sending, since the gateway may have extended the lease at any time after it. w.mu is held.
func (w *Worker) confirm(sent time.Time) {
	w.lease.confirmedUntil = sent.Add(w.config.Lease)
	w.lease.expiry.Reset(time.Until(w.lease.confirmedUntil))
}

// cancelUnconfirmed cancels the handlers whose sessions another worker may hold by now.
func (w *Worker) cancelUnconfirmed(l *lease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.claims {
		if s.lease == l && s.run != nil && !l.isConfirmed() {
			s.run.running.cancel(ErrLeaseUnconfirmed)
		}
	}
}

func (w *Worker) loseLease(cause error) {
	w.log.Warn("lost the lease; registering again", "error", cause)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lease.ready = false
	for _, s := range w.claims {
		s.doubt(cause)
	}
}
