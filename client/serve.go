package client

import (
	"context"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A runner is what one call of Worker.Run runs turns with.
type runner struct {
	ctx     context.Context
	handler Handler
}

// noteInput has a session of Run ask for its next turn. w.mu is held.
func (s *LiveSession) noteInput() {
	s.inputWaiting = true
	if s.runner == nil || s.serving || s.retired != nil {
		return
	}
	s.serving = true
	go func() {
		if s.worker.wake(s) {
			s.serve(nil)
		}
	}()
}

// serve runs queued turns for as long as there are some and it gets a slot for each.
// It starts with a slot, and with the reply to the claim or else nil.
func (s *LiveSession) serve(claimed *run) {
	for {
		if err := s.runNext(claimed); err != nil && s.worker.accepting.ctx.Err() == nil {
			s.logger().Warn("giving up the session", "error", err)
		}
		if claimed = nil; !s.worker.rest(s) || !s.worker.wake(s) {
			return
		}
	}
}

// runNext retires the session if it fails.
func (s *LiveSession) runNext(r *run) error {
	w := s.worker
	if s.beginWork() != nil {
		return nil
	}
	defer s.endWork()
	if r == nil {
		if _, err := w.awaitLease(w.accepting.ctx, forever); err != nil || s.whyRetired() != nil {
			s.giveUp()
			return err
		}
		// Not cancelled by retirement: the gateway could then start the turn after the release.
		s.unseenTurn = true
		reply, err := persist(s.callContext(w.alive.ctx), w.client, w.holders.NextTurn,
			&sessionv1.NextTurnRequest{Claim: s.claim, KnownVersion: s.stored.knownVersion()})
		if err != nil {
			if !isLeaseLost(err) {
				sleep(w.accepting.ctx, claimFailurePause) // or the session would be claimed again at once
			}
			s.giveUp()
			return err
		}
		r = newRun(reply)
	}
	if s.unseenTurn = r.turn != nil; r.turn == nil {
		return nil
	}
	_, err := s.execute(s.runner.ctx, r, s.runner.handler)
	return err
}
