package client

import (
	"context"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// serve runs the turns that callers submit to the session, until it is retired
// or has input that finds no slot. It starts with a slot.
func (s *LiveSession) serve(turnCtx context.Context, seat *seat, handler Handler) {
	pool := s.worker.pool
	defer s.retire()
	defer pool.vacate(seat)

	var turn *Turn
	for {
		err := s.runNext(turnCtx, turn, handler)
		pool.rest(seat)
		if turn, s.next = s.next, nil; err == nil && turn == nil {
			turn, err = s.awaitInput()
		}
		if err != nil {
			if s.open.ctx.Err() == nil {
				s.log.Warn("giving up the session", "error", err)
			}
			return
		}
		if !pool.wake(s.open.ctx, seat) {
			return
		}
	}
}

// awaitInput parks until the session has input. It returns the turn if it has
// started it, which it does only while every live session is sure of a slot.
func (s *LiveSession) awaitInput() (*Turn, error) {
	c := s.worker.client
	for {
		sent := time.Now()
		reply, err := persist(s.open.ctx, c, c.holders.NextTurn,
			&sessionv1.NextTurnRequest{Claim: s.claim, Wait: c.park(), Peek: s.worker.pool.crowded()})
		if err != nil || reply.GetTurn() != nil || reply.GetInputWaiting() {
			return reply.GetTurn(), s.observe(err)
		}
		pace(s.open.ctx, sent)
	}
}

// runNext runs a turn that has been started, or else the next, if there is one.
func (s *LiveSession) runNext(turnCtx context.Context, turn *Turn, handler Handler) error {
	c := s.worker.client
	if err := s.beginWork(); err != nil {
		return err
	}
	defer s.endWork()
	if turn == nil {
		// Not cancelled by retirement: the gateway could then start the turn after the release.
		reply, err := persist(s.held.ctx, c, c.holders.NextTurn, &sessionv1.NextTurnRequest{Claim: s.claim})
		if turn = reply.GetTurn(); turn == nil {
			if err != nil {
				sleep(s.open.ctx, claimFailurePause) // or the session would be claimed again at once
			}
			return s.observe(err)
		}
	}
	_, err := s.execute(turnCtx, turn, handler)
	return err
}
