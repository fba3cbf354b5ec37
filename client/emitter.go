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

// An emitter sends a turn's events one batch at a time, which keeps their order.
// What is emitted while a batch is under way becomes the next.
type emitter struct {
	send func(seq int64, events []string) error

	mu           sync.Mutex
	partial      string // the first bytes of a character, held back for the next event
	waiting      []string
	waitingBytes int
	seq          int64 // of waiting[0]
	sending      bool
	progress     chan struct{} // closed and replaced whenever a waiter may go on
	closed       bool
	err          error
}

func (s *LiveSession) newEmitter(ctx context.Context, turnID string) *emitter {
	c := s.worker.client
	return &emitter{progress: make(chan struct{}), send: func(seq int64, events []string) error {
		_, err := persist(ctx, c, c.holders.Emit, &sessionv1.EmitRequest{Claim: s.claim, TurnId: turnID, Events: events, Seq: &seq})
		return s.observe(err)
	}}
}

func (e *emitter) emit(ctx context.Context, event string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for {
		whole, partial := cutPartialRune(e.partial + event)
		switch whole = validText(whole); {
		case len(whole) > limits.TextBytes:
			return refusal(fault.TooLarge, "the event is %d bytes long, over the limit of %d", len(whole), limits.TextBytes)
		case e.closed:
			return errTurnOver
		case e.err != nil:
			return e.err
		case len(e.waiting) < maxWaitingEvents && e.waitingBytes < maxWaitingBytes:
			if e.partial = partial; whole != "" || event == "" {
				e.add(whole)
			}
			return nil
		case ctx.Err() != nil:
			return contextError(ctx)
		}
		e.awaitProgress(ctx.Done())
	}
}

func (e *emitter) add(event string) {
	e.waiting, e.waitingBytes = append(e.waiting, event), e.waitingBytes+len(event)
	if !e.sending {
		e.sending = true
		go e.sendAll()
	}
}

func (e *emitter) sendAll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.waiting) > 0 && e.err == nil {
		seq, batch := e.seq, e.waiting
		e.seq, e.waiting, e.waitingBytes = seq+int64(len(batch)), nil, 0
		e.announce()
		e.mu.Unlock()
		err := e.send(seq, batch)
		e.mu.Lock()
		e.err = err
	}
	e.sending = false
	e.announce()
}

// flush refuses further events, and returns once the earlier ones are acknowledged or have failed.
func (e *emitter) flush() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed = true; e.partial != "" {
		e.add(validText(e.partial))
	}
	for e.sending {
		e.awaitProgress(nil)
	}
	return e.err
}

func (e *emitter) announce() {
	close(e.progress)
	e.progress = make(chan struct{})
}

// awaitProgress lets go of e.mu while it waits.
func (e *emitter) awaitProgress(cancelled <-chan struct{}) {
	progress := e.progress
	e.mu.Unlock()
	defer e.mu.Lock()
	select {
	case <-progress:
	case <-cancelled:
	}
}
