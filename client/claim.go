package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const (
	// How long a worker tries to undo a claim. The lease's expiry does it otherwise.
	releaseTimeout = 3 * time.Second
	// The pause after a claim has failed for longer than its retries.
	claimFailurePause = time.Second
)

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
	opening := newStage(ctx)
	defer opening.end(nil)
	defer opening.endWith(w.accepting.ctx)()

	claim := func(ctx context.Context, requestID string, wait time.Duration) (*sessionv1.ClaimResponse, error) {
		return call(ctx, w.client, w.client.holders.Claim, &sessionv1.ClaimRequest{
			SessionId: sessionID, Agent: w.config.Agent, Holder: w.config.Holder, Labels: options.Labels,
			Lease: durationpb.New(w.config.Lease), Wait: durationpb.New(wait), RequestId: requestID,
		})
	}
	for started, requestID := time.Now(), rand.Text(); ; {
		sent := time.Now()
		reply, err := claim(opening.ctx, requestID, min(max(options.Wait-sent.Sub(started), 0), w.client.callTimeout))
		switch {
		case err == nil:
			return w.newLiveSession(reply.GetClaim(), reply.GetRecord(), sent, false), nil
		case errors.Is(err, ErrHeld) && time.Since(started) < options.Wait:
			pace(opening.ctx, sent)
		case opening.ctx.Err() != nil:
			go func() {
				defer w.leave()
				w.undoClaim(func(ctx context.Context) string {
					reply, _ := claim(ctx, requestID, 0)
					return reply.GetClaim()
				})
			}()
			return nil, err
		default:
			w.leave()
			return nil, err
		}
	}
}

// claimSessions claims sessions for as long as the worker accepts them, and serves
// each in a goroutine of its own.
func (w *Worker) claimSessions(turnCtx context.Context, handler Handler) error {
	ctx := w.accepting.ctx
	requestID := rand.Text()
	for first := true; ctx.Err() == nil; first = false {
		taken, waited := w.pool.awaitSlot(ctx)
		if !taken {
			break
		}
		// A parked claim must not keep a slot from the live sessions. But when slots are
		// scarce, one quick claim does, or their backlog would starve all other sessions.
		// The first claim is quick too, so as to learn that the URL is right.
		hasSlot, wait := waited || first, time.Duration(0)
		if !hasSlot {
			w.pool.freeSlot()
			wait = w.client.callTimeout
		}
		sent := time.Now()
		reply, err := w.claimNext(ctx, requestID, wait)
		if err == nil || isRefusal(err) {
			requestID = rand.Text() // kept after any other failure, which may have hidden a claim
		}
		if reply.GetClaim() != "" {
			w.adopt(turnCtx, reply, sent, hasSlot, handler)
			continue
		}
		if hasSlot {
			w.pool.freeSlot()
		}
		switch {
		case err == nil && hasSlot:
		case err == nil:
			pace(ctx, sent)
		case ctx.Err() != nil:
			w.undoClaim(func(ctx context.Context) string {
				reply, _ := w.claimNext(ctx, requestID, 0)
				return reply.GetClaim()
			})
		case isMisconfiguration(err) || !w.client.reached.Load():
			return fmt.Errorf("claim a session: %w", err)
		default:
			w.log.Warn("cannot claim sessions; still trying", "error", err)
			sleep(ctx, claimFailurePause)
		}
	}
	return nil
}

func (w *Worker) claimNext(ctx context.Context, requestID string, wait time.Duration) (*sessionv1.ClaimNextResponse, error) {
	return call(ctx, w.client, w.client.holders.ClaimNext, &sessionv1.ClaimNextRequest{
		Agent: w.config.Agent, Holder: w.config.Holder,
		Lease: durationpb.New(w.config.Lease), Wait: durationpb.New(wait), RequestId: requestID,
	})
}

// adopt serves a session that was just claimed, or gives it up if the slots
// filled while the claim was parked.
func (w *Worker) adopt(turnCtx context.Context, claimed *sessionv1.ClaimNextResponse, sent time.Time, hasSlot bool, handler Handler) {
	if !hasSlot && !w.pool.trySlot(w.accepting.ctx) {
		_ = w.release(&sessionv1.ReleaseRequest{Claim: claimed.GetClaim()})
		return
	}
	w.enter() // cannot fail, since Run has entered
	s := w.newLiveSession(claimed.GetClaim(), claimed.GetRecord(), sent, true)
	go s.serve(turnCtx, w.pool.admit(s.retire), handler)
}

// undoClaim releases the claim that a cancelled call may have won unseen.
// Repeating the call with its request id reveals that claim.
func (w *Worker) undoClaim(repeat func(context.Context) (claim string)) {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	if claim := repeat(ctx); claim != "" {
		_ = w.release(&sessionv1.ReleaseRequest{Claim: claim})
	}
}

func (w *Worker) release(request *sessionv1.ReleaseRequest) error {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	err := retry(ctx, "Release", forever, func() error {
		_, err := attempt(ctx, w.client, releaseTimeout/2, w.client.holders.Release, request)
		return err
	})
	if err != nil {
		w.log.Warn("cannot release a session; its lease will expire", "error", err)
		return fmt.Errorf("release the session: %w", err)
	}
	return nil
}
