package client

import (
	"context"
	"errors"
	"sync/atomic"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A run is one attempt of a turn on this worker, from the call that started it until its commit.
type run struct {
	turn  *Turn // nil if the call started none
	token string
	// These two are nil if the replica is current.
	record     *SessionRecord
	transcript *sessionv1.TranscriptPage

	running stage // the handler's
	held    stage // until the claim is lost or the run ends
}

func newRun(reply interface {
	GetTurn() *Turn
	GetRun() string
	GetRecord() *SessionRecord
	GetTranscript() *sessionv1.TranscriptPage
},
) *run {
	return &run{turn: reply.GetTurn(), token: reply.GetRun(), record: reply.GetRecord(), transcript: reply.GetTranscript()}
}

// beginRun lets hints and the lease cancel the turn, at once if they came before it.
func (s *LiveSession) beginRun(ctx context.Context, r *run) {
	r.running, r.held = newStage(withLogger(ctx, s.logger)), newStage(s.callContext(ctx))
	s.worker.mu.Lock()
	defer s.worker.mu.Unlock()
	switch s.run = r; {
	case s.lost != nil:
		r.running.end(s.lost)
	case !s.lease.isConfirmed():
		r.running.end(ErrLeaseUnconfirmed)
	case s.interrupted == r.turn.GetTurnId():
		r.running.end(ErrInterrupted)
	}
}

// endRun gives the session up after an error, and if it was still to be reclaimed, which takes a running turn.
func (s *LiveSession) endRun(err error) {
	s.stopped = errors.Is(err, ErrShutdown)
	s.worker.mu.Lock()
	defer s.worker.mu.Unlock()
	s.run.held.end(errTurnOver)
	if s.run = nil; err != nil || s.inDoubt || s.lease.lost {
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
