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
	if s.idle != nil && !s.inputWaiting {
		go s.serve(nil)
	}
	s.inputWaiting = true
}

// serve runs queued turns for as long as there are some and it gets a slot for each.
// The turn that a claim has started comes with its slot.
func (s *LiveSession) serve(start startReply) {
	for more := true; more && (start != nil || s.worker.takeSlot(s)); start = nil {
		if err := s.runNext(start); err != nil {
			if s.giveUp(); s.worker.accepting.Err() == nil {
				s.logger().Warn("giving up the session", "error", err)
			}
		}
		more = s.worker.returnSlot(s)
	}
}

func (s *LiveSession) runNext(start startReply) error {
	w := s.worker
	if s.beginWork() != nil {
		return nil
	}
	defer s.endWork()
	if start == nil {
		_, err := w.awaitLease(w.accepting, fixedWindow(forever))
		if err != nil || s.whyRetired() != nil {
			return err
		}
		// Not cancelled by retirement: the gateway could then start the turn after the release.
		s.unseenTurn = true
		start, err = persist(s.callContext(w.alive), w.client, batched(w, w.client.holders.NextTurn), &sessionv1.NextTurnRequest{
			Claim: s.claim, KnownVersion: s.stored.knownVersion(), Durable: w.config.Durable, MaxWallClock: w.config.maxWallClock(),
		})
		if err != nil {
			if !isLeaseLost(err) {
				sleep(w.accepting, claimFailurePause) // or the session would be claimed again at once
			}
			return err
		}
	}
	if s.unseenTurn = start.GetTurn() != nil; !s.unseenTurn {
		return nil
	}
	_, err := s.execute(s.runner.ctx, start, s.runner.handler)
	return err
}
