package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// A LiveSession is one worker's hold on a session. It renews the lease and keeps
// the transcript between turns. It lets go when it is closed, asked to yield or
// idle for too long, and when its worker closes; the session itself lives on, and
// can be opened again. It is safe for concurrent use, and runs one turn at a time.
type LiveSession struct {
	worker *Worker
	log    *slog.Logger
	id     string
	claim  string
	queued bool // its turns come from the queue, and so can be handed back to it

	held stage // until the lease is lost or released
	open stage // until no further turn may start
	idle *time.Timer

	released   chan struct{}
	releaseErr error

	work    sync.Mutex // held through a turn, so that the release waits for it
	begun   string     // the turn that a handler has had, until its commit is confirmed; guarded by work
	stopped bool       // the shutdown cut that turn short; guarded by work
	next    *Turn      // started by the last commit; only serve takes it
	stored  replica

	interrupts interrupts
}

// newLiveSession takes over a claim whose request was sent at that time, and with
// it the caller's registration with the worker.
func (w *Worker) newLiveSession(claim string, record *SessionRecord, sent time.Time, queued bool) *LiveSession {
	log := w.log.With("session", record.GetSessionId())
	s := &LiveSession{
		worker:   w,
		log:      log,
		id:       record.GetSessionId(),
		claim:    claim,
		queued:   queued,
		held:     newStage(withLogger(w.alive.ctx, log)),
		released: make(chan struct{}),
	}
	s.stored.init(record)
	s.open = newStage(s.held.ctx)
	s.idle = time.AfterFunc(w.config.IdleRelease, s.retire)
	stop := s.open.endWith(w.accepting.ctx)
	context.AfterFunc(s.open.ctx, func() {
		defer w.leave()
		stop()
		s.release()
	})
	go s.keepLease(sent)
	return s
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
	// Not under ctx: a cancelled call could leave a running turn that nobody knows of.
	c := s.worker.client
	reply, err := call(withSpanOf(s.held.ctx, ctx), c, c.holders.BeginTurn, &sessionv1.BeginTurnRequest{
		Claim: s.claim, Input: input.Input, Resumes: input.Resumes, IdempotencyKey: cmp.Or(input.IdempotencyKey, rand.Text()),
	})
	if s.observe(err) != nil && !isRefusal(err) {
		s.retire() // so that sessiond ends the turn, if it did begin
	}
	if err != nil || hasEnded(reply.GetTurn()) {
		return reply.GetTurn(), err
	}
	return s.execute(ctx, reply.GetTurn(), handler)
}

// Close waits for the running turn, if any, and gives the session up. It closes
// no runtime and stops no task. It may be called again, but not from a handler.
func (s *LiveSession) Close() error {
	s.retire()
	<-s.released
	return s.releaseErr
}

// retire has the session released as soon as no turn runs.
func (s *LiveSession) retire() {
	s.open.end(refusal(fault.LeaseLost, "the session has been released"))
}

func (s *LiveSession) release() {
	defer close(s.released)
	s.work.Lock()
	defer s.work.Unlock()
	s.idle.Stop()
	lost := errors.Is(context.Cause(s.held.ctx), ErrLeaseLost)
	s.held.end(context.Cause(s.open.ctx))
	// A NextTurn that was cancelled, or whose reply was lost, may have started a turn
	// that nobody saw. Requeueing keeps that turn from ending HOLDER_LOST.
	request := &sessionv1.ReleaseRequest{Claim: s.claim, Requeue: s.queued && s.begun == ""}
	if s.stopped {
		request.BegunTurnId = s.begun
	}
	if request.GetRequeue() || !lost {
		s.releaseErr = s.worker.release(request)
	}
}

func (s *LiveSession) beginWork() error {
	s.work.Lock()
	if err := cmp.Or(context.Cause(s.open.ctx), context.Cause(s.worker.accepting.ctx)); err != nil {
		s.work.Unlock()
		return err
	}
	s.idle.Stop()
	return nil
}

func (s *LiveSession) endWork() {
	s.idle.Reset(s.worker.config.IdleRelease)
	s.work.Unlock()
}

// observe passes on the result of a call under the claim, noting a lost lease.
func (s *LiveSession) observe(err error) error {
	if isRefusal(err) && errors.Is(err, ErrLeaseLost) {
		s.lose(err)
	}
	return err
}

func (s *LiveSession) lose(cause error) {
	if s.held.ctx.Err() == nil {
		s.log.Warn("lost the session", "cause", cause)
	}
	s.held.end(cause)
}
