// Package scenarios holds the benchmark's measurements.
package scenarios

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
)

// Options are the flags that shape a run.
type Options struct {
	Scenarios []string      `default:"streamed,capacity,readers,instant,steps,journal,savers,growth,scale,idle,events" enum:"streamed,capacity,readers,instant,steps,journal,savers,growth,scale,idle,events" help:"The scenarios to run."`
	Only      []string      `placeholder:"TEXT" help:"Only the subjects whose names have one of these texts, such as 'go worker,dbos'."`
	Passes    int           `default:"2" help:"How many times each subject is measured. Searches, counts and minor rows are measured once."`
	Length    time.Duration `default:"1.5s" help:"How long each measurement lasts. Streamed turns are watched for twice as long, and idle sessions for 20 times."`
	Sessions  int           `default:"32" help:"How many sessions the streamed scenario has, and where the capacity scenario starts its search."`
	Stored    int           `default:"1000000" help:"How many stored sessions the scale scenario has."`
	Busy      int           `default:"10000" help:"How many busy sessions it has."`
	Idle      int           `default:"100000" help:"How many sessions the idle scenario holds."`
	Patience  time.Duration `default:"10m" help:"How long one subject's pass or set-up may take before it counts as failed."`
}

// Validate is called by the flag parser.
func (o *Options) Validate() error {
	if min(o.Passes, o.Sessions, o.Stored, o.Busy, o.Idle) < 1 || min(o.Length, o.Patience) <= 0 {
		return errors.New("every count and duration must be more than zero")
	}
	return nil
}

// A Run measures scenarios into Results.
type Run struct {
	Options
	Rig     *rig.Rig
	Results *report.Results
}

// Scenario runs one scenario. What fails is noted in the results, and the rest goes on.
func (r *Run) Scenario(ctx context.Context, name string) {
	map[string]func(context.Context){
		report.Streamed: r.streamed, report.Capacity: r.capacity, report.Readers: r.readers, report.Instant: r.instant,
		report.Steps: r.steps, report.Journal: r.journal, report.Savers: r.savers,
		report.Growth: r.growth, report.Scale: r.scale, report.Idle: r.idle, report.Events: r.events,
	}[name](ctx)
}

// A subject is one row of a table. measure makes one pass.
type subject struct {
	name    string
	measure func(ctx context.Context, record recorder) error
	onePass bool
	build   func(context.Context) error
}

func (s subject) once() subject {
	s.onePass = true
	return s
}

// after has build run before the scenario's first measurement, for as long as it needs.
func (s subject) after(build func(context.Context) error) subject {
	s.build = build
	return s
}

type recorder func(report.Shape, report.Values)

// interleave gives each subject one pass before any has its next, and reverses the order each time, so that a
// drift in the machine's speed falls on all alike. A subject that has failed is dropped.
func (r *Run) interleave(ctx context.Context, scenario string, subjects []subject) {
	subjects = slices.DeleteFunc(subjects, func(s subject) bool {
		return s.build != nil && !r.attempt(ctx, scenario, s.name, "build", func(context.Context) error { return s.build(ctx) })
	})
	for pass := range r.Passes {
		subjects = slices.DeleteFunc(subjects, func(s subject) bool {
			return !r.attempt(ctx, scenario, s.name, fmt.Sprint("pass ", pass+1), func(ctx context.Context) error {
				return s.measure(ctx, func(shape report.Shape, values report.Values) {
					key := report.Key{Scenario: scenario, Subject: s.name, Shape: shape}
					r.Results.Samples = append(r.Results.Samples, report.Sample{Key: key, Values: values})
				})
			}) || s.onePass
		})
		slices.Reverse(subjects)
	}
}

// attempt reports whether the subject is selected and the step succeeded.
func (r *Run) attempt(ctx context.Context, scenario, subject, step string, do func(context.Context) error) bool {
	named := func(text string) bool { return strings.Contains(strings.ToLower(subject), strings.ToLower(text)) }
	if ctx.Err() != nil || (len(r.Only) > 0 && !slices.ContainsFunc(r.Only, named)) {
		return false
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.Patience, errors.New("it took longer than --patience"))
	defer cancel()
	what, started := scenario+": "+subject+": "+step, time.Now()
	if err := do(ctx); err != nil {
		r.Results.Failures = append(r.Results.Failures, fmt.Sprintf("%s: %v", what, err))
		log.Printf("%s FAILED: %v", what, err)
		return false
	}
	log.Printf("%s took %.1f s", what, time.Since(started).Seconds())
	return true
}

// withStore gives use a database of its own, so that no subject pays for the vacuuming of another's tables.
func (r *Run) withStore(ctx context.Context, backend rig.Backend, use func(*rig.Store) error) error {
	store, err := r.Rig.NewStore(ctx, backend)
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Drop())
}

func (r *Run) withGateway(ctx context.Context, store *rig.Store, use func(*rig.Gateway) error, flags ...string) error {
	gateway, err := r.Rig.Serve(ctx, store, flags...)
	if err != nil {
		return err
	}
	defer gateway.Stop()
	return use(gateway)
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
