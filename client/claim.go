package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// The pause after a claim has failed for longer than its retries.
const claimFailurePause = time.Second

// A claimTable is what a worker holds or may hold, as its heartbeats report it. Worker.mu guards it.
type claimTable struct {
	claims     map[int64]*LiveSession       // by id, with nil for the number of each claim call under way
	sessions   map[string]*LiveSession      // the latest claim on each
	earlyHints map[string][]*sessionv1.Hint // for sessions that were unknown, until a heartbeat has checked them

	lastClaimNumber int64
	unanswered      []int64
	pageToken       string
	checkAll        bool
}

func (t *claimTable) liveSessions(yield func(*LiveSession) bool) {
	for _, s := range t.claims {
		if s != nil && !yield(s) {
			return
		}
	}
}

// OpenOptions configures [Worker.Open].
type OpenOptions struct {
	// Wait is how long to wait for another holder to give the session up. A worker
	// in [Worker.Run] keeps an idle session until [Client.RequestYield] asks for it.
	Wait time.Duration
	// Labels are set on the session. Its other labels stay.
	Labels map[string]string
}

// Open claims one session, creating it if need be, or fails with [ErrHeld].
// ctx bounds the call alone; the caller closes the result. Sessions opened this
// way do not count towards Concurrency and MaxLiveSessions.
func (w *Worker) Open(ctx context.Context, sessionID string, options OpenOptions) (*LiveSession, error) {
	if w.accepting.ctx.Err() != nil || !w.enter() {
		return nil, ErrShutdown
	}
	defer w.leave()
	opening := newStage(ctx)
	defer opening.end(nil)
	defer opening.endWith(w.accepting.ctx)()

	for started := time.Now(); ; {
		l, err := w.awaitLease(opening.ctx, w.client.retryWindow())
		if err != nil {
			return nil, err
		}
		sent, number := time.Now(), w.beginClaim()
		reply, err := call(opening.ctx, w.client, w.holders.Claim, &sessionv1.ClaimRequest{
			SessionId: sessionID, Agent: w.config.Agent, Labels: options.Labels,
			Worker: &sessionv1.WorkerClaim{Worker: l.id, Number: number},
			Wait:   durationpb.New(min(max(options.Wait-sent.Sub(started), 0), w.client.callTimeout)),
		})
		s := w.endClaim(number, l, reply, err != nil && !isRefusal(err), nil)
		switch {
		case errors.Is(err, ErrHeld) && time.Since(started) < options.Wait:
			pace(opening.ctx, sent)
		case isLeaseLost(err):
			if err := w.renewNow(opening.ctx); err != nil && !isTransient(err) {
				return nil, err
			}
		default:
			return s, err
		}
	}
}

// claimSessions answers offers for as long as the worker accepts sessions, each in a goroutine of its own.
func (w *Worker) claimSessions(runner *runner) error {
	claiming := newStage(w.accepting.ctx)
	w.offer(1) // which shows whether the URL and the token are right
	for w.awaitOffer(claiming.ctx) {
		w.enter() // cannot fail, since Run has entered
		go func() {
			defer w.leave()
			s, first, err := w.claimNext(claiming.ctx, runner)
			if s != nil {
				w.offer(1)
				s.serve(first)
				return
			}
			w.freeSlot()
			switch {
			case err == nil || claiming.ctx.Err() != nil:
				return
			case isMisconfiguration(err) || !w.client.reached.Load():
				claiming.end(fmt.Errorf("claim a session: %w", err))
			case isLeaseLost(err):
				_ = w.renewNow(claiming.ctx) // The next claim meets its failure.
			default:
				w.log.Warn("cannot claim sessions; still trying", "error", err)
				sleep(claiming.ctx, claimFailurePause)
			}
			w.offerOnce()
		}()
	}
	if err := context.Cause(claiming.ctx); !errors.Is(err, ErrShutdown) {
		return err
	}
	return nil
}

// claimNext returns a session that needs a worker, if there is one, and the turn that the claim has started.
func (w *Worker) claimNext(ctx context.Context, runner *runner) (s *LiveSession, first *run, err error) {
	unanswered := false
	err = retry(ctx, "ClaimNext", w.client.retryWindow(), func() error {
		if unanswered { // A heartbeat reports it first, so that an outage does not pile up such claims.
			if err := w.renewNow(ctx); err != nil {
				return err
			}
		}
		l, err := w.awaitLease(ctx, 0)
		if err != nil {
			return err
		}
		// Not under ctx: a shutdown waits for the reply, so as to hand back what it brings.
		number := w.beginClaim()
		reply, err := attempt(w.alive.ctx, w.client, w.client.callTimeout, w.holders.ClaimNext, &sessionv1.ClaimNextRequest{
			Agent: w.config.Agent, Worker: &sessionv1.WorkerClaim{Worker: l.id, Number: number}, Start: true,
		})
		unanswered = err != nil && !isRefusal(err) && !errors.Is(err, ErrRateLimited)
		s, first = w.endClaim(number, l, reply, unanswered, runner), newRun(reply)
		return err
	})
	return s, first, err
}

// beginClaim numbers a claim call, and keeps heartbeats from releasing what it wins until endClaim.
func (w *Worker) beginClaim() (number int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastClaimNumber++
	w.claims[w.lastClaimNumber] = nil
	return w.lastClaimNumber
}

type claimReply interface {
	GetClaim() string
	GetClaimId() int64
	GetRecord() *SessionRecord
}

// endClaim returns the session that the call has brought, or nil. With a runner, the caller has a slot and serves it.
func (w *Worker) endClaim(number int64, l *lease, reply claimReply, unanswered bool, runner *runner) *LiveSession {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.claims, number)
	if unanswered {
		w.disown(number, true)
	}
	if reply.GetClaim() == "" {
		return nil
	}
	s := &LiveSession{
		worker: w, runner: runner, id: reply.GetRecord().GetSessionId(), claim: reply.GetClaim(), claimID: reply.GetClaimId(),
		claimNumber: number, lease: l, serving: runner != nil, unseenTurn: runner != nil, released: make(chan struct{}),
	}
	s.stored.init(reply.GetRecord())
	s.idleTimer = time.AfterFunc(w.config.IdleRelease, s.giveUp)
	w.active++
	w.claims[s.claimID], w.sessions[s.id] = s, s
	if runner != nil {
		w.seat()
	}
	hints := w.earlyHints[s.id]
	delete(w.earlyHints, s.id)
	for _, hint := range hints {
		w.applyHint(hint)
	}
	if w.accepting.ctx.Err() != nil {
		s.retire(ErrShutdown)
	}
	return s
}

// disown has a heartbeat release a claim that the worker may hold and no longer lists. w.mu is held.
func (w *Worker) disown(number int64, requeue bool) {
	if requeue && len(w.unanswered) < maxUnanswered {
		w.unanswered = append(w.unanswered, number)
	}
	w.checkAll = true
	w.renewSoon()
}
