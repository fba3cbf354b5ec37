// Package load measures turns: an input is submitted with a key, a worker gets the whole history, a reply is
// committed, and the caller receives it. A streamed turn also sends the reply to a reader, at a model's pace; an
// instant turn does not. One driver serves sessiond and whatever it is compared with.
package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Sessions are where a target keeps histories.
type Sessions interface {
	// Prepare creates the sessions, each with the [Messages] of that many turns.
	Prepare(ctx context.Context, sessionIDs []string, turns int) error
	// Stored returns how many messages the database has for the session.
	Stored(ctx context.Context, sessionID string) (int, error)
	// Finish follows every Prepare, even one that failed. The sessions are not used again.
	Finish(ctx context.Context, sessionIDs []string) error
}

// A Target runs instant turns.
type Target interface {
	Sessions
	// Turn sends the turn's [Input] under its [Key], and returns the reply once that is committed.
	// Different sessions call it at once.
	Turn(ctx context.Context, sessionID string, turn int) (string, error)
}

// A Workload runs instant turns in rounds, so that a faster target does not end up with longer histories. A round
// prepares new sessions a little short of History, and times their turns until they are as far past it.
type Workload struct {
	Sessions int           // each has one turn under way at all times
	History  int           // in turns
	Duration time.Duration // of the timed parts together
	// Watch, if set, is called before each timed part, and what it returns is called after it.
	Watch func() (stop func() error, err error)
}

// A Result sums up the timed turns.
type Result struct {
	Turns          int     `json:"turns"`
	Seconds        float64 `json:"seconds"`
	TurnsPerSecond float64 `json:"turnsPerSecond"`
	P50Millis      float64 `json:"p50Ms"`
	P99Millis      float64 `json:"p99Ms"`
	// MeanHistory is how many earlier turns a timed turn had, on average.
	MeanHistory float64 `json:"meanHistory"`
}

// span returns the first turn that a round times, and the one after its last.
func (w Workload) span() (first, end int) {
	length := min(max(w.History/4, 20), 1000)
	first = max(w.History-length/2, 0)
	return first, first + length
}

// Run fails at the first turn that fails, or whose reply or history is wrong.
func (w Workload) Run(ctx context.Context, target Target) (Result, error) {
	var t tally
	for t.elapsed < w.Duration {
		if err := w.round(ctx, target, &t); err != nil {
			return Result{}, err
		}
	}
	return t.result(), nil
}

type tally struct {
	elapsed   time.Duration
	latencies []time.Duration
	histories int
}

func (t *tally) result() Result {
	turns := float64(len(t.latencies))
	return Result{
		Turns: len(t.latencies), Seconds: t.elapsed.Seconds(), TurnsPerSecond: turns / t.elapsed.Seconds(),
		P50Millis: Percentile(t.latencies, 50), P99Millis: Percentile(t.latencies, 99), MeanHistory: float64(t.histories) / turns,
	}
}

func (w Workload) round(ctx context.Context, target Target, t *tally) (err error) {
	ids := SessionIDs(w.Sessions)
	defer func() { err = errors.Join(err, target.Finish(context.WithoutCancel(ctx), ids)) }()
	first, _ := w.span()
	if err := target.Prepare(ctx, ids, first); err != nil {
		return fmt.Errorf("prepare the sessions: %w", err)
	}

	stop := func() error { return nil }
	if w.Watch != nil {
		if stop, err = w.Watch(); err != nil {
			return err
		}
	}
	started := time.Now()
	deadline := started.Add(w.Duration - t.elapsed)
	latencies := make([][]time.Duration, len(ids))
	err = Each(ctx, len(ids), len(ids), func(ctx context.Context, i int) (err error) {
		latencies[i], err = w.converse(ctx, target, ids[i], deadline)
		return err
	})
	t.elapsed += time.Since(started)
	if err := cmp.Or(err, stop()); err != nil {
		return err
	}

	for _, timed := range latencies {
		t.latencies = append(t.latencies, timed...)
		t.histories += len(timed) * (2*first + len(timed) - 1) / 2
	}
	return checkStored(ctx, target, ids, func(i int) int { return first + len(latencies[i]) })
}

func checkStored(ctx context.Context, sessions Sessions, ids []string, turns func(i int) int) error {
	return Each(ctx, len(ids), setupConcurrency, func(ctx context.Context, i int) error {
		stored, err := sessions.Stored(ctx, ids[i])
		if want := 2 * turns(i); err == nil && stored != want {
			return fmt.Errorf("the history is %w: session %s has %d messages, not %d", ErrWrong, ids[i], stored, want)
		}
		return err
	})
}

func checkReply(reply, sessionID string, turn int) error {
	if reply != Reply(sessionID, turn) {
		return fmt.Errorf("the reply is %w", ErrWrong)
	}
	return nil
}

// converse runs one session's turns of a round, and at least one.
func (w Workload) converse(ctx context.Context, target Target, id string, deadline time.Time) (latencies []time.Duration, _ error) {
	first, end := w.span()
	for turn := first; turn == first || (turn < end && time.Now().Before(deadline)); turn++ {
		sent := time.Now()
		reply, err := target.Turn(ctx, id, turn)
		latencies = append(latencies, time.Since(sent))
		if err == nil {
			err = checkReply(reply, id, turn)
		}
		if err != nil {
			return nil, fmt.Errorf("session %s, turn %d: %w", id, turn+1, err)
		}
	}
	return latencies, nil
}

// SessionIDs returns ids that nothing else has.
func SessionIDs(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = "bench-" + rand.Text()
	}
	return ids
}

const setupConcurrency = 32

// Each calls do for 0 to count-1, at most atOnce at a time, and stops at the first error.
func Each(ctx context.Context, count, atOnce int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < count && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

// Percentile sorts the durations, and returns the one of that nearest rank in milliseconds.
func Percentile(durations []time.Duration, percent float64) float64 {
	slices.Sort(durations)
	rank := int(math.Ceil(percent * float64(len(durations)) / 100))
	return float64(durations[rank-1]) / float64(time.Millisecond)
}
