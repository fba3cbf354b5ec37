package main

import (
	"context"
	"errors"
	"fmt"

	"aimon.example/sessiond.git/client"
)

// takeNamed takes a step that has a name and a result, and notes that result.
func (r *script) takeNamed(ctx context.Context, s step) (err error) {
	var value any
	switch s.Do {
	case "step":
		value, err = r.runStep(ctx, s)
	case "ask":
		value, err = r.turn.Ask(ctx, s.question())
	case "call":
		value, err = r.turn.Call(ctx, s.call())
	case "sleep":
		err = r.turn.Sleep(ctx, s.Name, milliseconds(s.Ms))
	case "waitAll":
		value, err = r.turn.WaitAll(ctx, waitables(s.Steps)...)
	case "takeInput":
		var inputs []string
		inputs, err = r.turn.TakeInput(ctx, s.Name)
		value = append([]string{}, inputs...)
	default:
		return fmt.Errorf("unknown step %q", s.Do)
	}
	switch {
	case err == nil:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.results[s.Name] = value
		write(object{"note": "result", "name": s.Name, "value": value})
	case !errors.Is(err, client.ErrSuspended) && ctx.Err() == nil:
		if write(object{"note": "result", "name": s.Name, "error": reasonOf(err)}); s.Catch {
			return nil
		}
	}
	return err
}

func (r *script) runStep(ctx context.Context, s step) (string, error) {
	run := client.RunStep[string]
	if s.Repeatable {
		run = client.RunRepeatableStep[string]
	}
	return run(ctx, r.turn, s.Name, func(ctx context.Context) (string, error) {
		write(object{"note": "effect", "name": s.Name, "sessionId": r.turn.SessionID})
		return s.Text, r.takeAll(ctx, s.Steps)
	})
}

func (r *script) result(name string) any {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.results[name]
}

func (s step) question() client.Question {
	return client.Question{Name: s.Name, Text: s.Text, Timeout: milliseconds(s.TimeoutMs), Grant: s.Grant}
}

func (s step) call() client.Call {
	return client.Call{Name: s.Name, Agent: s.Agent, Input: s.Text, Timeout: milliseconds(s.TimeoutMs)}
}

func waitables(steps []step) (all []client.Waitable) {
	for _, s := range steps {
		if s.Do == "call" {
			all = append(all, s.call())
		} else {
			all = append(all, s.question())
		}
	}
	return all
}
