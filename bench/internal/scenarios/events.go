package scenarios

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/bench/internal/peers"
	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/load"
)

const (
	eventStreams = 16
	eventBytes   = 100
	// The rate is measured with at most this many of a stream's events on their way.
	eventWindow = 64
	// The delay is measured at a model's pace. At full speed it would only show the length of the queue.
	eventPace = 20 * time.Millisecond
)

// A bus runs produce, and hands each event that it emits to receive, one at a time.
type bus interface {
	Stream(ctx context.Context, sessionID string, produce func(ctx context.Context, emit func(string) error) error, receive func(string)) error
}

func (r *Run) events(ctx context.Context) {
	subjects := []subject{{name: report.NotifyEach, measure: func(ctx context.Context, record recorder) error {
		return r.withStore(ctx, rig.Postgres, func(store *rig.Store) error {
			b, err := peers.NewNotifyBus(ctx, store.URL)
			if err != nil {
				return err
			}
			defer b.Close()
			return r.measureEvents(ctx, b, record)
		})
	}}}
	for _, backend := range []rig.Backend{rig.Postgres, rig.SQLite, rig.Mongo, rig.Redis} {
		subjects = append(subjects, subject{name: "sessiond on " + string(backend), onePass: backend != rig.Postgres, measure: func(ctx context.Context, record recorder) error {
			return r.withStore(ctx, backend, func(store *rig.Store) error {
				return r.withGateway(ctx, store, func(writing *rig.Gateway) error {
					return r.withGateway(ctx, store, func(reading *rig.Gateway) error {
						return r.measureEvents(ctx, twoGateways{writing.Client, reading.Client}, record)
					})
				})
			})
		}})
	}
	r.interleave(ctx, report.Events, subjects)
}

type twoGateways struct{ writing, reading *client.Client }

func (g twoGateways) Stream(ctx context.Context, id string, produce func(context.Context, func(string) error) error, receive func(string)) error {
	worker, err := g.writing.NewWorker(client.WorkerConfig{Agent: agent})
	if err != nil {
		return err
	}
	defer worker.Close()
	live, err := worker.Open(ctx, id, client.OpenOptions{})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		turn, err := live.RunTurn(ctx, client.TurnInput{Input: "stream"}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			return "", produce(ctx, func(event string) error { return turn.Emit(ctx, event) })
		})
		if err == nil && turn.GetState() != client.TurnSucceeded {
			err = errors.New(turn.GetError().GetMessage())
		}
		return err
	})
	group.Go(func() error {
		for event, err := range g.reading.Events(ctx, id, client.EventFilter{}) {
			if err != nil || event.GetKind() == client.EventTurnResult {
				return err
			}
			if event.GetKind() == client.EventData {
				receive(event.GetData())
			}
		}
		return nil
	})
	return group.Wait()
}

func (r *Run) measureEvents(ctx context.Context, b bus, record recorder) error {
	flood, elapsed, err := r.streamEvents(ctx, b, 0)
	if err != nil {
		return err
	}
	paced, _, err := r.streamEvents(ctx, b, eventPace)
	if err != nil {
		return err
	}
	record(report.Shape{}, report.Values{
		report.Rate: float64(len(flood)) / elapsed.Seconds(), report.P50: load.Percentile(paced, 50), report.P99: load.Percentile(paced, 99),
	})
	return nil
}

// streamEvents returns each event's delay, and the time from the first emit to the last receipt.
func (r *Run) streamEvents(ctx context.Context, b bus, pace time.Duration) (delays []time.Duration, elapsed time.Duration, _ error) {
	var started time.Time
	var connected atomic.Int32
	allConnected := make(chan struct{})
	streams := make([]*eventStream, eventStreams)
	ids := load.SessionIDs(eventStreams)
	err := load.Each(ctx, eventStreams, eventStreams, func(ctx context.Context, i int) error {
		s := &eventStream{id: ids[i], window: make(chan struct{}, eventWindow), onTheWay: make(chan time.Time, eventWindow)}
		streams[i] = s
		return b.Stream(ctx, s.id, func(ctx context.Context, emit func(string) error) error {
			// A first event, which is not counted, shows that the reader is there.
			if err := s.send(ctx, emit); err != nil {
				return err
			}
			if err := s.drain(ctx); err != nil {
				return err
			}
			if connected.Add(1) == eventStreams {
				started = time.Now()
				close(allConnected)
			}
			select {
			case <-allConnected:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			// The streams' beats are spread evenly.
			for due := started.Add(pace * time.Duration(i) / eventStreams); s.sent == 1 || time.Since(started) < r.Length; due = due.Add(pace) {
				time.Sleep(time.Until(due))
				if err := s.send(ctx, emit); err != nil {
					return err
				}
			}
			return s.drain(ctx)
		}, s.receive)
	})
	if err != nil {
		return nil, 0, err
	}
	for _, s := range streams {
		if s.wrong {
			return nil, 0, errors.New("events were lost, repeated or out of order")
		}
		delays, elapsed = slices.Concat(delays, s.delays[1:]), max(elapsed, s.lastReceipt.Sub(started))
	}
	return delays, elapsed, nil
}

type eventStream struct {
	id       string
	window   chan struct{}  // has a token for each event whose receipt is not yet noted
	onTheWay chan time.Time // when each was emitted
	sent     int

	delays      []time.Duration
	lastReceipt time.Time
	wrong       bool
}

func (s *eventStream) event(n int) string {
	return (strconv.Itoa(n) + " " + load.Input(s.id, n))[:eventBytes]
}

func (s *eventStream) takeToken(ctx context.Context) error {
	select {
	case s.window <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *eventStream) send(ctx context.Context, emit func(string) error) error {
	if err := s.takeToken(ctx); err != nil {
		return err
	}
	s.onTheWay <- time.Now()
	s.sent++
	return emit(s.event(s.sent - 1))
}

func (s *eventStream) receive(event string) {
	select {
	case emitted := <-s.onTheWay:
		s.wrong = s.wrong || event != s.event(len(s.delays))
		s.lastReceipt = time.Now()
		s.delays = append(s.delays, s.lastReceipt.Sub(emitted))
		<-s.window
	default:
		s.wrong = true
	}
}

// drain waits until all that was sent has been received.
func (s *eventStream) drain(ctx context.Context) error {
	for range eventWindow {
		if err := s.takeToken(ctx); err != nil {
			return err
		}
	}
	for range eventWindow {
		<-s.window
	}
	return nil
}
