package client

import (
	"context"
	"time"

	"github.com/grafana/dskit/backoff"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// reattach replaces the stream of hints with one for the present lease and takesSessions. w.mu is held.
func (w *Worker) reattach() {
	if w.lease == nil {
		return
	}
	w.detach()
	ctx, cancel := context.WithCancel(w.connected)
	w.detach = cancel
	request, silence := &sessionv1.AttachRequest{Worker: w.lease.id, TakesSessions: w.takesSessions}, 3*w.lease.interval
	go func() {
		delays := backoff.New(ctx, backoff.Config{MinBackoff: minPollInterval, MaxBackoff: 5 * time.Second})
		for ctx.Err() == nil {
			worked, err := w.readHints(ctx, request, silence)
			if worked {
				delays.Reset()
			}
			if worked || fault.LeaseLost.Is(err) {
				w.renewSoon()
			}
			sleep(ctx, fault.RetryDelayOf(err)+delays.NextDelay())
		}
	}()
}

// readHints reads one stream until it ends or falls silent, and reports whether it had a message.
func (w *Worker) readHints(ctx context.Context, request *sessionv1.AttachRequest, silence time.Duration) (worked bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timeout := time.AfterFunc(silence, cancel)
	defer timeout.Stop()
	stream, err := w.client.workers.Attach(ctx, request)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	for {
		message, err := stream.Receive()
		if err != nil {
			return worked, err
		}
		timeout.Reset(silence)
		if !worked {
			worked = true
			w.streams.Add(1)
			defer w.streams.Add(-1)
		}
		w.mu.Lock()
		w.applyHints(message.GetHints())
		w.mu.Unlock()
		w.offer(int(message.GetSessionsWaiting()))
	}
}

func (w *Worker) isAttached() bool { return w.streams.Load() > 0 }

var errClaimEnded = refusal(fault.LeaseLost, "the claim on the session has ended")

// applyHints acts on hints from the stream or from a heartbeat. w.mu is held.
func (w *Worker) applyHints(hints []*sessionv1.Hint) {
	for _, hint := range hints {
		kind, s := hint.GetKind(), w.sessions[hint.GetSessionId()]
		if kind == sessionv1.HintKind_HINT_KIND_YIELD || kind == sessionv1.HintKind_HINT_KIND_LOST {
			s = w.claims[hint.GetClaimId()]
		}
		switch {
		case s == nil && hint.GetSessionId() != "":
			// It has overtaken the reply to a claim, or is for a claim that the worker does not know of.
			for number, earlier := range w.claimCalls {
				w.claimCalls[number] = append(earlier, hint)
			}
			w.checkAll = true
		case s == nil:
		case kind == sessionv1.HintKind_HINT_KIND_INPUT_WAITING:
			s.noteInput()
		case kind == sessionv1.HintKind_HINT_KIND_INTERRUPT:
			// It is kept, since it may have overtaken its turn.
			s.interrupt = hint
			s.applyInterrupt()
		case kind == sessionv1.HintKind_HINT_KIND_YIELD:
			s.retire(errReleased)
		case kind == sessionv1.HintKind_HINT_KIND_LOST && s.lost == nil:
			s.doubt(errClaimEnded)
		}
	}
}
