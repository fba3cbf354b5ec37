package client

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A startReply answers a call that starts a turn. It lacks the record and the transcript if the replica is current.
type startReply interface {
	GetTurn() *Turn
	GetRun() string
	GetRecord() *SessionRecord
	GetTranscript() *sessionv1.TranscriptPage
}

// A run is one attempt of a turn on this worker, from the call that started it until its commit.
type run struct {
	startReply
	turnID  string
	running *scope // the handler's
	held    *scope // until the claim is lost or the run ends

	abandoned chan struct{} // closed when the handler has ignored an interrupt for too long
	grace     *time.Timer   // until then. Worker.mu guards it.
}

// beginRun lets hints and the lease cancel the turn, at once if they came before it.
func (s *LiveSession) beginRun(ctx context.Context, start startReply) *run {
	r := &run{startReply: start, turnID: start.GetTurn().GetTurnId(), abandoned: make(chan struct{})}
	r.running, r.held = newScopeUntil(withLogger(ctx, s.logger), s.worker.working), newScope(s.callContext(ctx))
	s.worker.mu.Lock()
	defer s.worker.mu.Unlock()
	switch s.run = r; {
	case s.lost != nil:
		r.running.cancel(s.lost)
	case !s.lease.isConfirmed():
		r.running.cancel(ErrLeaseUnconfirmed)
	}
	s.applyInterrupt()
	return r
}

// applyInterrupt cancels the running turn if the last interrupt is for it. w.mu is held.
func (s *LiveSession) applyInterrupt() {
	if r := s.run; r != nil && r.grace == nil && r.turnID == s.interrupt.GetTurnId() {
		r.running.cancel(cmp.Or(Reason(s.interrupt.GetReason()), ErrInterrupted))
		r.grace = time.AfterFunc(s.worker.config.InterruptGrace, func() { close(r.abandoned) })
	}
}

// endRun gives the session up after an error, and if it was still to be reclaimed, which takes a running turn.
// A turn that a handler has had is not handed back.
func (s *LiveSession) endRun(handled bool, err error) {
	s.worker.mu.Lock()
	defer s.worker.mu.Unlock()
	if handled || err == nil {
		s.unseenTurn = false
	}
	if handled && errors.Is(err, ErrShutdown) {
		s.releaseRequest = &sessionv1.ReleaseRequest{Claim: s.claim, BegunTurnId: s.run.turnID}
	} else if handled && err != nil {
		s.releaseRequest.Requeue = false
	}
	if s.run.held.cancel(errTurnOver); s.run.grace != nil {
		s.run.grace.Stop()
	}
	if s.run = nil; err != nil || s.inDoubt {
		s.retire(errReleased)
	}
}

// A watchedContext notes whether its user may have seen it cancelled.
type watchedContext struct {
	context.Context
	noticed atomic.Bool
}

func (c *watchedContext) Done() <-chan struct{} {
	c.noticed.Store(true)
	return c.Context.Done()
}

func (c *watchedContext) Err() error {
	err := c.Context.Err()
	if err != nil {
		c.noticed.Store(true)
	}
	return err
}
