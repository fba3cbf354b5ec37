package client

import (
	"context"
	"sync"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// Emit blocks once this much waits. With one more event of the largest size, it
// still fits in a request.
const (
	maxWaitingEvents = 10_000
	maxWaitingBytes  = 4 << 20
)

// An eventQueue holds one turn's events until the emitter takes them. It has one
// Emit under way at most, which keeps their order.
type eventQueue struct {
	emitter *emitter
	ctx     context.Context
	session *LiveSession
	turnID  string

	// emitter.mu guards the rest.
	partial      string // the first bytes of a character, held back for the next event
	waiting      []string
	waitingBytes int
	seq          int64                  // of waiting[0]
	listed       *[]*eventQueue         // the emitter's list that is to send waiting
	sending      *sessionv1.EmitRequest // nil if no Emit is under way
	progress     sync.Cond
	dropping     bool // sessiond has lost earlier events, which must not cost the turn its result
	closed       bool
	err          error
}

func newEventQueue(ctx context.Context, s *LiveSession, turnID string) *eventQueue {
	e := &s.worker.emitter
	return &eventQueue{emitter: e, ctx: ctx, session: s, turnID: turnID, progress: sync.Cond{L: &e.mu}}
}

func (q *eventQueue) emit(ctx context.Context, event string) error {
	q.emitter.mu.Lock()
	defer q.emitter.mu.Unlock()
	for {
		whole, partial := cutPartialRune(q.partial + event)
		switch whole = validText(whole); {
		case len(whole) > limits.TextBytes:
			return refusal(fault.TooLarge, "the event is %d bytes long, over the limit of %d", len(whole), limits.TextBytes)
		case q.closed:
			return errTurnOver
		case q.err != nil:
			return q.err
		case len(q.waiting) < maxWaitingEvents && q.waitingBytes < maxWaitingBytes:
			if q.partial = partial; whole != "" || event == "" {
				q.waiting, q.waitingBytes = append(q.waiting, whole), q.waitingBytes+len(whole)
				q.emitter.schedule(q)
			}
			return nil
		case ctx.Err() != nil:
			return contextError(ctx)
		}
		stop := context.AfterFunc(ctx, func() {
			q.emitter.mu.Lock()
			defer q.emitter.mu.Unlock()
			q.progress.Broadcast()
		})
		q.progress.Wait()
		stop()
	}
}

// close refuses further events, and returns the last few for the commit to carry, once the others are acknowledged.
func (q *eventQueue) close() (last []string, seq *int64, _ error) {
	q.emitter.mu.Lock()
	defer q.emitter.mu.Unlock()
	if q.closed = true; q.partial != "" {
		q.waiting = append(q.waiting, validText(q.partial))
	}
	q.emitter.schedule(q)
	for q.err == nil && (q.sending != nil || !q.fitsInCommit()) {
		q.progress.Wait()
	}
	if q.listed = nil; q.err != nil || len(q.waiting) == 0 {
		return nil, nil, q.err
	}
	return q.waiting, new(q.seq), nil
}

func (q *eventQueue) fitsInCommit() bool {
	return len(q.waiting) < urgentEvents && q.waitingBytes < commitEventBytes
}

// take makes a request of the waiting events. emitter.mu is held.
func (q *eventQueue) take() {
	q.sending = &sessionv1.EmitRequest{Claim: q.session.claim, TurnId: q.turnID, Events: q.waiting, Seq: new(q.seq)}
	q.seq, q.waiting, q.waitingBytes, q.listed = q.seq+int64(len(q.waiting)), nil, 0, nil
	q.progress.Broadcast()
}

// sent takes in the final outcome of that request.
func (q *eventQueue) sent(err error) {
	q.emitter.mu.Lock()
	defer q.emitter.mu.Unlock()
	q.sending, q.err = nil, err
	q.emitter.schedule(q)
	q.progress.Broadcast()
}
