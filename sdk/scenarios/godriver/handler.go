package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type step struct {
	Do, Text, Gate string
	Keep           int
	Tokens         int64
	KeepChanges    bool
}

func (d *driver) handle(ctx context.Context, turn *client.RunningTurn) (answer string, err error) {
	var traceID string
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		traceID = span.TraceID().String()
	}
	write(object{
		"note": "started", "turnId": turn.ID, "attempt": turn.Attempt, "resumes": turn.Resumes,
		"history": turn.History.Messages(), "state": turn.State(), "traceId": traceID,
		"labels": turn.Record().GetLabels(), "runtime": turn.Runtime,
	})
	var steps []step
	if err := json.Unmarshal([]byte(turn.Input), &steps); err != nil {
		return "", err
	}
	for _, s := range steps {
		switch s.Do {
		case "answer":
			answer = s.Text
		case "emit":
			err = turn.Emit(ctx, s.Text)
		case "append":
			turn.History.Append(sessionmodel.Message(s.Text))
		case "truncate":
			turn.History.Truncate(s.Keep)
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
		case "pause":
			if err = d.pause(ctx, s.Gate); err != nil && s.KeepChanges {
				return answer, nil
			}
		case "startTask":
			_, err = turn.StartTask(ctx, client.TaskSpec{Name: s.Text}, func(ctx context.Context, _ *client.Execution) error {
				return d.pause(ctx, s.Gate)
			})
		default:
			err = fmt.Errorf("unknown step %q", s.Do)
		}
		if err != nil {
			return "", err
		}
	}
	return answer, nil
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
