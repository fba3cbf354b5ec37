package client

import (
	"context"

	"golang.org/x/sync/errgroup"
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

// awaitReclaim returns nil once the session has been reclaimed. It outlasts every failure but a refusal.
func (s *LiveSession) awaitReclaim(ctx context.Context) (err error) {
	w := s.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	for s.inDoubt = true; s.inDoubt && s.lost == nil; {
		if isRefusal(err) {
			return err
		} else if ctx.Err() != nil {
			return contextError(ctx)
		}
		w.mu.Unlock()
		err = w.renewNow(ctx)
		w.mu.Lock()
	}
	return s.lost
}

// reclaimAll tries once to bring under the present lease each running turn whose claim is in doubt.
func (w *Worker) reclaimAll(ctx context.Context) error {
	var calls errgroup.Group
	w.mu.Lock()
	for _, s := range w.claims {
		if r := s.run; r != nil && s.inDoubt && s.lost == nil {
			calls.Go(func() error { return s.reclaim(ctx, r) })
		}
	}
	w.mu.Unlock()
	return calls.Wait()
}

func (s *LiveSession) reclaim(ctx context.Context, r *run) error {
	w := s.worker
	_, err := attempt(ctx, w.client, w.renewalTimeout(), batched(w, w.client.holders.Reclaim), &sessionv1.ReclaimRequest{Claim: s.claim, Worker: w.lease.id})
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		s.lease, s.inDoubt = w.lease, false
	case !isRefusal(err):
		return err
	case s.run == r: // or else the refusal only says that the turn has ended
		s.lose(refusal(fault.LeaseLost, "%s", err))
	}
	return nil
}
