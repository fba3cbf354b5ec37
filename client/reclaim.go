package client

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// persistInTurn is persist for a call of a running turn. If the claim has ended, it reclaims the session and goes on.
func persistInTurn[Request proto.Message, Reply any](ctx context.Context, s *LiveSession, rpc method[Request, Reply], request Request) (Reply, error) {
	for {
		reply, err := persist(ctx, s.worker.client, rpc, request)
		if !isLeaseLost(err) {
			return reply, err
		}
		if err := s.awaitReclaim(ctx); err != nil {
			return reply, err
		}
	}
}

// reclaimAll tries once to bring under l each session whose turn has not been committed and whose claim is in doubt.
func (w *Worker) reclaimAll(ctx context.Context, l *lease) (err error) {
	results, calls, timeout := make(chan error), 0, w.renewalTimeout()
	w.mu.Lock()
	for s := range w.liveSessions {
		if s.run != nil && s.lost == nil && (s.inDoubt || s.lease != l) {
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
