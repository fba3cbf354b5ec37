package client

import (
	"cmp"
	"container/list"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// How long a worker tries to release a claim. A later heartbeat or the lease's expiry does it otherwise.
const releaseTimeout = 3 * time.Second

var errReleased = refusal(fault.LeaseLost, "the session has been released")

// A LiveSession is one worker's hold on a session. It keeps the transcript between
// turns. It lets go when it is closed, asked to yield or idle for too long, and when
// its worker closes or loses its lease; the session itself lives on, and can be opened
// again. It is safe for concurrent use, and runs one turn at a time.
type LiveSession struct {
	worker               *Worker
	runner               *runner // nil unless its turns come from the queue, and so can be handed back to it
	id, claim            string
	claimID, claimNumber int64
	stored               replica
	idleTimer            *time.Timer

	// Worker.mu guards these.
	lease        *lease
	run          *run          // from the start of a turn until its commit
	idle         *list.Element // its place in pool.idle, if any
	retired      error         // why no further turn may start
	lost         error         // why the claim is known to have ended
	interrupt    *sessionv1.Hint
	inDoubt      bool // the claim is to be reclaimed
	inputWaiting bool

	// work is held through a turn, so that the release waits for it. It guards the rest.
	work           sync.Mutex
	unseenTurn     bool // a turn that no handler has had may be running under the claim
	releaseRequest *sessionv1.ReleaseRequest
	released       chan struct{}
	releaseErr     error
}

// Record returns the session's record as this worker last saw it, with its
// totals, budget override and state.
func (s *LiveSession) Record() *SessionRecord { return s.stored.cloneRecord() }

// recordWith gives a turn its own labels, which this worker's copy may lack, or a later Submit may have replaced.
func (s *LiveSession) recordWith(turnLabels map[string]string) *SessionRecord {
	record := s.Record()
	record.Labels = maps.Clone(turnLabels)
	return record
}

// A TurnInput begins a turn in [LiveSession.RunTurn]. Its fields mean what they
// do in a [Submission].
type TurnInput struct {
	Input          string
	IdempotencyKey string
	Resumes        string
}

// RunTurn begins a turn, runs handler on it, commits it and returns it as it
// ended. A handler's failure is in that turn; an error means that the turn could
// not be begun, as with [ErrBusy] when others are queued, or that its commit was
// not confirmed.
// If the idempotency key names a turn that has ended, handler is not called.
//
// The end of ctx, or of the worker's shutdown grace, interrupts the turn.
// RunTurn still commits that outcome before it returns.
func (s *LiveSession) RunTurn(ctx context.Context, input TurnInput, handler Handler) (*Turn, error) {
	if err := s.beginWork(); err != nil {
		return nil, err
	}
	defer s.endWork()
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	w := s.worker
	waiting := newScopeUntil(ctx, w.accepting)
	defer waiting.cancel(nil)
	if _, err := w.awaitLease(waiting, w.client.retryWindow); err != nil {
		return nil, err
	}
	// Not under ctx: a cancelled call could leave a running turn that nobody knows of.
	reply, err := call(s.callContext(ctx), w.client, batched(w, w.client.holders.BeginTurn), &sessionv1.BeginTurnRequest{
		Claim: s.claim, Input: input.Input, Resumes: input.Resumes, IdempotencyKey: cmp.Or(input.IdempotencyKey, rand.Text()),
		KnownVersion: s.stored.knownVersion(), Durable: w.config.Durable, MaxWallClock: w.config.maxWallClock(),
	})
	if err != nil && (!isRefusal(err) || isLeaseLost(err)) {
		s.giveUp() // so that sessiond ends the turn, if it did begin
	}
	if err != nil || hasEnded(reply.GetTurn()) {
		return reply.GetTurn(), err
	}
	return s.execute(ctx, reply, handler)
}

// Close waits for the running turn, if any, and gives the session up. It closes
// no runtime and stops no task. It may be called again, but not from a handler.
func (s *LiveSession) Close() error {
	s.giveUp()
	<-s.released
	return s.releaseErr
}

func (s *LiveSession) giveUp() {
	s.worker.mu.Lock()
	defer s.worker.mu.Unlock()
	s.retire(errReleased)
}

// retire has the session released as soon as no turn runs. w.mu is held.
func (s *LiveSession) retire(cause error) {
	if s.retired != nil {
		return
	}
	if s.retired = cause; s.runner != nil {
		s.worker.poolSize--
		s.worker.clearIdle(s)
	}
	go s.release()
}

// lose is retire for a claim that has ended. w.mu is held.
func (s *LiveSession) lose(cause error) {
	if s.lost = cause; s.run != nil {
		s.run.running.cancel(cause)
		s.run.held.cancel(cause)
	}
	s.retire(cause)
}

// doubt is for a claim that seems to have ended. Only a running turn can reclaim it. w.mu is held.
func (s *LiveSession) doubt(cause error) {
	if s.inDoubt = true; s.run == nil {
		s.lose(cause)
	} else {
		s.worker.renewSoon()
	}
}

func (s *LiveSession) whyRetired() error {
	s.worker.mu.Lock()
	defer s.worker.mu.Unlock()
	return cmp.Or(s.retired, context.Cause(s.worker.accepting))
}

func (s *LiveSession) release() {
	w := s.worker
	defer w.leave()
	defer close(s.released)
	s.work.Lock()
	defer s.work.Unlock()
	s.idleTimer.Stop()

	// A turn that no handler has had is handed back even if the claim has ended, or it would end HOLDER_LOST.
	w.mu.Lock()
	ended := s.lost != nil && !s.unseenTurn
	w.mu.Unlock()
	if !ended {
		ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
		defer cancel()
		if err := retry(ctx, "Release", fixedWindow(forever), func() error {
			_, err := attempt(ctx, w.client, releaseTimeout/2, batched(w, w.client.holders.Release), s.releaseRequest)
			return err
		}); err != nil {
			if w.accepting.Err() == nil { // A shutdown warns once for all, if its last heartbeat fails too.
				s.logger().Warn("cannot release a session; leaving that to the heartbeats", "error", err)
			}
			s.releaseErr = fmt.Errorf("release the session: %w", err)
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.claims, s.claimID); w.sessions[s.id] == s {
		delete(w.sessions, s.id)
	}
	if s.releaseErr != nil {
		w.releaseByHeartbeat(s.claimNumber, s.unseenTurn)
	}
}

func (s *LiveSession) beginWork() error {
	s.work.Lock()
	if err := s.whyRetired(); err != nil {
		s.work.Unlock()
		return err
	}
	s.idleTimer.Stop()
	return nil
}

func (s *LiveSession) endWork() {
	s.idleTimer.Reset(s.worker.config.IdleRelease)
	s.work.Unlock()
}

// logger is made on demand, since most sessions never log.
func (s *LiveSession) logger() *slog.Logger { return s.worker.log.With("session", s.id) }

// callContext is for the calls that must be seen through. It is in the span of traced.
func (s *LiveSession) callContext(traced context.Context) context.Context {
	return withSpanOf(withLogger(s.worker.alive, s.logger), traced)
}
