package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// Both kinds of worker give their steps these names, so each replays the other's. Only the model's step is repeatable.
func modelStep(round int) string { return fmt.Sprint("model-", round) }
func toolStep(round int) string  { return fmt.Sprint("tool-", round) }

// takeSteps runs an agent's turn from the top, and returns what it then waits for. It reports false if the worker walks away.
func (h *holding) takeSteps(ctx context.Context, turn *v1.Turn) (_ []*v1.Wait, goOn bool) {
	journal := turn.GetJournal().GetSteps()
	rounds := 1
	for _, step := range journal {
		if step.GetWait() != nil {
			rounds++
		}
	}
	for round := range min(rounds, 3) {
		for _, name := range []string{modelStep(round), toolStep(round)} {
			// Now and then it ignores the journal, and only the server keeps the step from ending twice.
			known := slices.ContainsFunc(journal, func(step *v1.Step) bool { return step.GetName() == name && !step.GetMayRunAgain() })
			if (!known || h.percent(20)) && !h.takeStep(ctx, turn.GetTurnId(), name, name == modelStep(round)) {
				return nil, false
			}
		}
	}
	parent := h.record.GetParent()
	if rounds > 2 || parent.GetDepth() > 1 || h.percent(30) || (parent != nil && h.percent(70)) {
		return nil, true
	}
	return h.waits(parent != nil), true
}

func (h *holding) takeStep(ctx context.Context, turnID, name string, repeatable bool) (goOn bool) {
	if !repeatable {
		begun, err := stutter(ctx, h.dice, h.BeginStep, &v1.BeginStepRequest{Claim: h.claim, TurnId: turnID, Name: name})
		if begun.GetStep().GetState() != v1.StepState_STEP_STATE_NEW {
			return err == nil
		}
	}
	end := &v1.EndStepRequest{Claim: h.claim, TurnId: turnID, Name: name, Result: h.message(), Usage: &v1.Usage{TotalTokens: 1 + h.Int64N(1000)}}
	switch n := h.IntN(100); {
	case n < 4:
		return false
	case n < 8:
		// The result races the next holder.
		delay := h.upTo(100 * time.Millisecond)
		go func() {
			sleep(ctx, delay)
			_, _ = once(ctx, h.EndStep, end)
		}()
		return false
	case n < 16:
		end.Result, end.Error = "", &v1.TurnError{Reason: "BROKEN", Message: h.text()}
	}
	h.mayHang(ctx)
	_, err := stutter(ctx, h.dice, h.EndStep, end)
	if h.reclaim(ctx, err) {
		_, err = stutter(ctx, h.dice, h.EndStep, end)
	}
	return err == nil
}

// takeInput reserves the steering turns, and returns those that the turn uses.
func (h *holding) takeInput(ctx context.Context, turnID string) (used []string) {
	reply, _ := stutter(ctx, h.dice, h.TakeInput, &v1.TakeInputRequest{Claim: h.claim, TurnId: turnID})
	for _, turn := range reply.GetTurns() {
		if h.percent(75) {
			used = append(used, turn.GetTurnId())
		}
	}
	return used
}
