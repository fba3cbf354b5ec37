package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A StreamTarget runs streamed turns.
type StreamTarget interface {
	Sessions
	// StreamTurn is [Target.Turn] with a worker that calls [Generate], and a reader that passes each token to receive.
	// It returns when the reply is committed and the reader has reached the end.
	StreamTurn(ctx context.Context, sessionID string, turn int, receive func(token string)) (string, error)
}

// Streaming is a load of streamed turns. The sessions' starts are spread over the length of a turn, and each then
// sends its next input as soon as it has a reply.
type Streaming struct {
	Sessions int
	History  int // in turns, at the start
	// MaxDelay, if set, fails the run as soon as a token is that late.
	MaxDelay time.Duration
}

// A StreamResult sums up a window of time. Its [Result] is of the turns that ended in it.
type StreamResult struct {
	Result
	Tokens              int     `json:"tokens"`
	TokenP50Millis      float64 `json:"tokenP50Ms"`
	TokenP99Millis      float64 `json:"tokenP99Ms"`
	FirstTokenP50Millis float64 `json:"firstTokenP50Ms"`
}

// A Measure watches the load for a time, and then until a turn ends.
type Measure func(time.Duration) (StreamResult, error)

// Run calls use once every session has had a first turn, and keeps the load steady until it returns. So no
// measurement includes the first claims, or a time when only some sessions stream.
func (s Streaming) Run(ctx context.Context, target StreamTarget, use func(Measure) error) (err error) {
	ids := SessionIDs(s.Sessions)
	defer func() { err = errors.Join(err, target.Finish(context.WithoutCancel(ctx), ids)) }()
	if err := target.Prepare(ctx, ids, s.History); err != nil {
		return fmt.Errorf("prepare the sessions: %w", err)
	}

	run := &streamRun{Streaming: s, target: target, turnEnded: make(chan struct{}, 1)}
	turns, warm := make([]int, len(ids)), make(chan struct{}, len(ids))
	var stopping atomic.Bool
	group, running := errgroup.WithContext(ctx)
	for i, id := range ids {
		group.Go(func() error {
			err := Sleep(running, Tokens*TokenGap*time.Duration(i)/time.Duration(len(ids)))
			for turns[i] = s.History; err == nil && !stopping.Load(); turns[i]++ {
				if err = run.turn(running, id, turns[i]); err == nil && turns[i] == s.History {
					warm <- struct{}{}
				}
			}
			return err
		})
	}
	group.Go(func() error {
		defer stopping.Store(true)
		for range ids {
			if err := await(running, warm); err != nil {
				return err
			}
		}
		return use(func(length time.Duration) (StreamResult, error) { return run.measure(running, length) })
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return checkStored(ctx, target, ids, func(i int) int { return turns[i] })
}

func await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type streamRun struct {
	Streaming
	target    StreamTarget
	turnEnded chan struct{}

	mu     sync.Mutex
	window *window // nil between measurements
}

type window struct {
	tally
	delays, firstDelays []time.Duration
}

func (r *streamRun) note(add func(*window)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.window != nil {
		add(r.window)
	}
}

func (r *streamRun) setWindow(w *window) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.window = w
}

func (r *streamRun) turn(ctx context.Context, id string, turn int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	reader, sent := NewReader(id, turn), time.Now()
	reply, err := r.target.StreamTurn(ctx, id, turn, func(token string) {
		delay := reader.Read(token)
		if r.MaxDelay > 0 && delay > r.MaxDelay {
			fail(fmt.Errorf("a token is more than %s late", r.MaxDelay))
		}
		r.note(func(w *window) {
			w.delays = append(w.delays, delay)
			if reader.read == 1 {
				w.firstDelays = append(w.firstDelays, delay)
			}
		})
	})
	if err = cmp.Or(context.Cause(ctx), err); err == nil {
		err = cmp.Or(reader.Check(), checkReply(reply, id, turn))
	}
	if err != nil {
		return fmt.Errorf("session %s, turn %d: %w", id, turn+1, err)
	}
	r.note(func(w *window) { w.latencies, w.histories = append(w.latencies, time.Since(sent)), w.histories+turn })
	select {
	case r.turnEnded <- struct{}{}:
	default:
	}
	return nil
}

// measure ends with a turn, so that a single session's window holds whole turns.
func (r *streamRun) measure(ctx context.Context, length time.Duration) (StreamResult, error) {
	w, started := new(window), time.Now()
	r.setWindow(w)
	err := Sleep(ctx, length)
	var endedInTime int
	r.note(func(w *window) { endedInTime = len(w.latencies) })
	for complete := false; err == nil && !complete; {
		err = await(ctx, r.turnEnded)
		r.note(func(w *window) { complete = len(w.latencies) > endedInTime && len(w.firstDelays) > 0 })
	}
	r.setWindow(nil)
	if err != nil {
		return StreamResult{}, err
	}
	w.elapsed = time.Since(started)
	return StreamResult{
		Result: w.result(), Tokens: len(w.delays),
		TokenP50Millis: Percentile(w.delays, 50), TokenP99Millis: Percentile(w.delays, 99), FirstTokenP50Millis: Percentile(w.firstDelays, 50),
	}, nil
}
