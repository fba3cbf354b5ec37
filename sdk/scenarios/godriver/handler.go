package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type step struct {
	Do, Text, Gate, Name, Key      string
	Agent, Grant, LostInput        string
	Keep, Through, Ms, TimeoutMs   int
	Tokens                         int64
	KeepChanges, Repeatable, Catch bool
	Messages                       []sessionmodel.Message
	Steps                          []step
}

// errKeepChanges ends the handler without failing it.
var errKeepChanges = errors.New("keep the changes")

// A script is one run of the handler.
type script struct {
	*driver
	turn *client.RunningTurn

	mu      sync.Mutex
	answer  string
	results map[string]any
}

func (d *driver) handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	var traceID string
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		traceID = span.TraceID().String()
	}
	unfinished, _ := many(turn.Unfinished, nil)
	write(object{
		"note": "started", "turnId": turn.ID, "attempt": turn.Attempt, "resumes": turn.Resumes,
		"history": turn.History.Messages(), "state": turn.State(), "traceId": traceID,
		"labels": turn.Record().GetLabels(), "runtime": turn.Runtime, "input": turn.Input, "unfinished": unfinished,
	})
	var steps []step
	if json.Unmarshal([]byte(turn.Input), &steps) != nil || steps == nil {
		return turn.Input, nil //nolint:nilerr // Input that is no script is itself the answer.
	}
	r := &script{driver: d, turn: turn, results: map[string]any{}}
	if err := r.takeAll(ctx, steps); err != nil && !errors.Is(err, errKeepChanges) {
		return "", err
	}
	return r.answer, nil
}

func (r *script) takeAll(ctx context.Context, steps []step) error {
	for _, s := range steps {
		if err := r.take(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *script) take(ctx context.Context, s step) (err error) {
	switch turn := r.turn; s.Do {
	case "answer":
		r.setAnswer(s.Text)
	case "emit":
		err = turn.Emit(ctx, s.Text)
	case "append":
		turn.History.Append(sessionmodel.Message(s.Text))
	case "truncate":
		turn.History.Truncate(s.Keep)
	case "replace":
		turn.History.Replace(s.Keep, s.Messages...)
	case "compact":
		err = turn.Compact(s.Through, s.Messages...)
	case "extendValue":
		var value []byte
		if value, _, err = turn.GetValue(ctx, s.Key); err == nil {
			err = turn.SetValue(ctx, s.Key, append(value, s.Text...))
		}
	case "putValue":
		err = turn.PutValues(ctx, map[string][]byte{s.Key: []byte(s.Text)})
	case "setState":
		turn.SetState(s.Text)
	case "checkpoint":
		err = turn.Checkpoint(ctx)
	case "suspend":
		turn.Suspend()
	case "spend":
		turn.Budget.RecordIteration()
		turn.Budget.RecordTokens(s.Tokens, 0)
		err = turn.Budget.Check()
	case "fail":
		err = errors.New(s.Text)
	case "failUnless":
		select {
		case <-r.gate(s.Gate).opened:
		default:
			err = fmt.Errorf("the gate %s is shut", s.Gate)
		}
	case "pause":
		if err = r.pause(ctx, s.Gate); err != nil && s.KeepChanges {
			err = errKeepChanges
		}
	case "hang":
		r.hang(context.WithoutCancel(ctx), s.Gate)
	case "startTask":
		_, err = turn.StartTask(ctx, client.TaskSpec{Name: s.Text, LostInput: s.LostInput}, func(ctx context.Context, task *client.Execution) error {
			task.Budget.RecordTokens(s.Tokens, 0)
			return r.pause(ctx, s.Gate)
		})
	case "parallel":
		group, ctx := errgroup.WithContext(ctx)
		for _, s := range s.Steps {
			group.Go(func() error { return r.take(ctx, s) })
		}
		err = group.Wait()
	case "appendResult":
		var message sessionmodel.Message
		message, err = sessionmodel.NewMessage(r.result(s.Name))
		turn.History.Append(message)
	case "answerResult":
		r.setAnswer(r.result(s.Name).(string))
	default:
		err = r.takeNamed(ctx, s)
	}
	return err
}

func (r *script) setAnswer(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = text
}

func (r *script) hang(ctx context.Context, gate string) {
	_ = r.pause(ctx, gate) // ctx does not end.
	emitErr := r.turn.Emit(ctx, "late")
	r.turn.History.Append(`"late"`)
	checkpointErr := r.turn.Checkpoint(ctx)
	write(object{"note": "woke", "wrote": emitErr == nil || checkpointErr == nil})
}

func (d *driver) pause(ctx context.Context, name string) error {
	write(object{"note": "paused", "gate": name})
	select {
	case <-d.gate(name).opened:
		return nil
	case <-ctx.Done():
		write(object{"note": "cancelled", "gate": name, "cause": string(reasonOf(context.Cause(ctx)))})
		return ctx.Err()
	}
}

type gate struct {
	opened chan struct{}
	open   func()
}

func (d *driver) gate(name string) *gate {
	opened := make(chan struct{})
	g, _ := d.gates.LoadOrStore(name, &gate{opened, sync.OnceFunc(func() { close(opened) })})
	return g.(*gate)
}
