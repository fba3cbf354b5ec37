package client

import (
	"context"
	"slices"
	"sync"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A steeringInput is stored as JSON, in the step that took it.
type steeringInput struct {
	TurnID string `json:"turnId"`
	Input  string `json:"input"`
}

// steering holds the ids of the turns whose input a run has given to its handler.
type steering struct {
	taking sync.Mutex // held through a TakeInput, so that no two store the same input

	mu   sync.Mutex
	used []string
}

// TakeInput returns what has been submitted with [OnBusySteer] and not yet returned, oldest first. It does not wait.
// The turns that it takes end as this one does, and the others run by themselves.
//
// In a durable handler it is a repeatable step with that name, so a later attempt gets the
// same input at the same place. In other handlers the name is not used.
func (t *RunningTurn) TakeInput(ctx context.Context, name string) ([]string, error) {
	durable := t.session.worker.config.Durable
	if durable && stepOf(ctx).belongsTo(t) {
		return nil, errInStep // A replay of that step would not say that the input was used.
	}
	t.steering.taking.Lock()
	defer t.steering.taking.Unlock()
	var taken []steeringInput
	var err error
	if !durable || t.journal.find(name) == nil {
		taken, err = t.reserveInput(ctx) // outside the step, whose error would be stored
	}
	if durable && err == nil {
		taken, err = RunRepeatableStep(ctx, t, name, func(context.Context) ([]steeringInput, error) { return taken, nil })
	}
	if err != nil {
		return nil, err
	}
	t.steering.mu.Lock()
	defer t.steering.mu.Unlock()
	if err := context.Cause(t.active); err != nil {
		return nil, err // The commit may have left already.
	}
	var inputs []string
	for _, one := range taken {
		if !slices.Contains(t.steering.used, one.TurnID) {
			t.steering.used, inputs = append(t.steering.used, one.TurnID), append(inputs, one.Input)
		}
	}
	return inputs, nil
}

func (t *RunningTurn) reserveInput(ctx context.Context) ([]steeringInput, error) {
	if err := context.Cause(t.active); err != nil {
		return nil, err
	}
	w, taking := t.session.worker, newScopeUntil(ctx, t.active)
	defer taking.cancel(nil)
	reply, err := persistInTurn(taking, t.session, batched(w, w.client.holders.TakeInput), &sessionv1.TakeInputRequest{Claim: t.session.claim, TurnId: t.ID})
	fresh, used := []steeringInput{}, t.steering.usedTurnIDs()
	for _, turn := range reply.GetTurns() {
		if !slices.Contains(used, turn.GetTurnId()) {
			fresh = append(fresh, steeringInput{turn.GetTurnId(), turn.GetInput()})
		}
	}
	return fresh, err
}

func (s *steering) usedTurnIDs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}
