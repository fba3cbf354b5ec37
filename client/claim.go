package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const (
	// The pause after a claim has failed for longer than its retries.
	claimFailurePause = time.Second
	maxUnanswered     = 10_000
)

// A claimTable is what a worker holds or may hold, as its heartbeats report it. Worker.mu guards it.
type claimTable struct {
	claims     map[int64]*LiveSession      // by id
	sessions   map[string]*LiveSession     // the latest claim on each
	claimCalls map[int64][]*sessionv1.Hint // those under way, by number, with the hints that may have overtaken their replies

	lastClaimNumber int64
	unanswered      []int64
	pageToken       string
	checkAll        bool // the next heartbeat is to ask for a check of all claims
	checking        bool // a check has been asked for and has not ended
}

// OpenOptions configures [Worker.Open].
type OpenOptions struct {
	// Wait is how long to wait for another holder to give the session up. A worker
	// in [Worker.Run] keeps an idle session until [Client.RequestYield] asks for it.
	Wait time.Duration
	// Labels are set on the session. Its other labels stay.
	Labels map[string]string
	// Owner is as in a [Submission].
	Owner string
}

// Open claims one session, creating it if need be, or fails with [ErrHeld].
// ctx bounds the call alone; the caller closes the result. Sessions opened this
// way do not count towards Concurrency and MaxLiveSessions, but a worker holds at
// most 100,000 sessions in all. Beyond that, Open fails with [ErrTooLarge].
func (w *Worker) Open(ctx context.Context, sessionID string, options OpenOptions) (*LiveSession, error) {
	if w.accepting.Err() != nil || !w.enter() {
		return nil, ErrShutdown
	}
	defer w.leave()
	opening := newScopeUntil(ctx, w.accepting)
	defer opening.cancel(nil)

	for started := time.Now(); ; {
		l, err := w.awaitLease(opening, w.client.retryWindow)
		if err != nil {
			return nil, err
		}
		number, err := w.beginClaim(nil)
		if err != nil {
			return nil, err
		}
		sent := time.Now()
		reply, err := call(opening, w.client, batched(w, w.client.holders.Claim), &sessionv1.ClaimRequest{
			SessionId: sessionID, Agent: w.config.Agent, Labels: options.Labels, Owner: options.Owner,
			Worker: &sessionv1.WorkerClaim{Worker: l.id, Number: number},
			Wait:   durationpb.New(min(max(options.Wait-sent.Sub(started), 0), w.client.callTimeout)),
		})
		s := w.endClaim(number, l, reply, err != nil && !isRefusal(err), nil)
		switch {
		case errors.Is(err, ErrHeld) && time.Since(started) < options.Wait:
			pace(opening, sent)
		case isLeaseLost(err):
			if err := w.renewNow(opening); err != nil && !isTransient(err) {
				return nil, err
			}
		default:
			return s, err
		}
	}
}

// claimSessions answers offers for as long as the worker accepts sessions, each in a goroutine of its own.
func (w *Worker) claimSessions(runner *runner) error {
	claiming := newScope(w.accepting)
	w.offer(1) // which shows whether the URL and the token are right
	for w.awaitOffer(claiming) {
		w.enter() // cannot fail, since Run has entered
		go func() {
			defer w.leave()
			s, start, err := w.claimNext(claiming, runner)
			if s != nil {
				w.offer(1)
				s.serve(start)
				return
			}
			<-w.slots
			switch {
			case err == nil || claiming.Err() != nil:
				return
			case isMisconfiguration(err) || !w.client.reached.Load():
				claiming.cancel(fmt.Errorf("claim a session: %w", err))
			case isLeaseLost(err):
				_ = w.renewNow(claiming) // The next claim meets its failure.
			default:
				w.log.Warn("cannot claim sessions; still trying", "error", err)
				sleep(claiming, claimFailurePause)
			}
			w.offerOnce()
		}()
	}
	if err := context.Cause(claiming); !errors.Is(err, ErrShutdown) {
		return err
	}
	return nil
}

// claimNext returns a session that needs a worker, if there is one, and the turn that the claim has started.
func (w *Worker) claimNext(ctx context.Context, runner *runner) (s *LiveSession, start startReply, err error) {
	unanswered := false
	err = retry(ctx, "ClaimNext", w.client.retryWindow, func() error {
		if unanswered { // A heartbeat reports it first, so that an outage does not pile up such claims.
			if err := w.renewNow(ctx); err != nil {
				return err
			}
		}
		l, err := w.awaitLease(ctx, fixedWindow(0))
		if err != nil {
			return err
		}
		number, err := w.beginClaim(runner)
		if err != nil {
			return err
		}
		// Not under ctx: a shutdown waits for the reply, so as to hand back what it brings.
		reply, err := attempt(w.alive, w.client, w.client.callTimeout, batched(w, w.client.holders.ClaimNext), &sessionv1.ClaimNextRequest{
			Agent: w.config.Agent, Worker: &sessionv1.WorkerClaim{Worker: l.id, Number: number}, Start: true,
			Durable: w.config.Durable, MaxWallClock: w.config.maxWallClock(),
		})
		unanswered = err != nil && !isRefusal(err) && !errors.Is(err, ErrRateLimited)
		s, start = w.endClaim(number, l, reply, unanswered, runner), reply
		return err
	})
	return s, start, err
}

// beginClaim numbers a claim call, and keeps heartbeats from releasing what it wins until endClaim.
func (w *Worker) beginClaim(runner *runner) (number int64, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A heartbeat lists both, and one that lists too many is refused, which would cost the lease.
	if len(w.claims)+len(w.claimCalls) >= limits.ClaimsPerWorker {
		if runner != nil && w.idle.Len() > 0 {
			w.idle.Front().Value.(*LiveSession).retire(errReleased) // makes room for the next try
		}
		return 0, refusal(fault.TooLarge, "the worker is at the limit of %d sessions that it may hold or be claiming", limits.ClaimsPerWorker)
	}
	w.lastClaimNumber++
	w.claimCalls[w.lastClaimNumber] = nil
	return w.lastClaimNumber, nil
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
	hints := w.claimCalls[number]
	delete(w.claimCalls, number)
	if unanswered {
		w.releaseByHeartbeat(number, true)
	}
	if reply.GetClaim() == "" {
		return nil
	}
	s := &LiveSession{
		worker: w, runner: runner, id: reply.GetRecord().GetSessionId(), claim: reply.GetClaim(), claimID: reply.GetClaimId(),
		claimNumber: number, lease: l, unseenTurn: runner != nil, released: make(chan struct{}),
		releaseRequest: &sessionv1.ReleaseRequest{Claim: reply.GetClaim(), Requeue: runner != nil},
	}
	s.stored.init(reply.GetRecord())
	s.idleTimer = time.AfterFunc(w.config.IdleRelease, s.giveUp)
	w.active++
	w.claims[s.claimID], w.sessions[s.id] = s, s
	if runner != nil {
		w.poolSize++
	}
	if w.poolSize > w.config.MaxLiveSessions {
		w.idle.Front().Value.(*LiveSession).retire(errReleased)
	}
	w.applyHints(slices.DeleteFunc(hints, func(hint *sessionv1.Hint) bool { return hint.GetSessionId() != s.id }))
	if w.accepting.Err() != nil {
		s.retire(ErrShutdown)
	}
	return s
}

// releaseByHeartbeat is for a claim that the worker may hold and no longer lists. w.mu is held.
func (w *Worker) releaseByHeartbeat(number int64, requeue bool) {
	if requeue && len(w.unanswered) < maxUnanswered {
		w.unanswered = append(w.unanswered, number)
	}
	w.checkAll = true
	w.renewSoon()
}
