package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

const (
	supportAgent  = "support"
	maxModelCalls = 10

	checkTool  = "check"
	refundTool = "refund"

	notApproved    = "not approved"
	outcomeUnknown = "outcome unknown"
)

// A reply is a model's text, and the tool that it wants called, if any.
type reply struct {
	Text string
	Tool *codec.ToolUse
}

type toolInput struct {
	Order string `json:"order"`
}

type support struct {
	model  func(context.Context, []sessionmodel.Message, *sessionmodel.BudgetTracker) (reply, error)
	refund func(ctx context.Context, order, idempotencyKey string) (receipt string, err error)
}

// handle is an ordinary agent loop. It runs from the top after each wait, crash and retry,
// and the steps that have ended give their stored results, so it builds the same history again.
func (s *support) handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	// The notes enter the history only with the answer. Until a turn succeeds, each is told of the same turns again.
	var notes []sessionmodel.Message
	for _, earlier := range turn.Unfinished {
		notes = append(notes, codec.UserMessage(describe(earlier)))
	}
	start := turn.History.Len()
	withNotes := func() []sessionmodel.Message { return slices.Insert(turn.History.Messages(), start, notes...) }
	turn.History.Append(codec.UserMessage(turn.Input))

	for i := range maxModelCalls {
		next, err := client.RunRepeatableStep(ctx, turn, fmt.Sprint("model-", i+1), func(ctx context.Context) (reply, error) {
			next, err := s.model(ctx, withNotes(), turn.Budget)
			if err != nil {
				return next, err
			}
			return next, turn.Emit(ctx, next.Text+"\n") // inside the step, so that a replay is silent
		})
		if err != nil {
			return "", err
		}
		if next.Tool == nil {
			turn.History.Replace(start, withNotes()[start:]...)
			turn.History.Append(codec.AssistantMessage(next.Text))
			return next.Text, nil
		}
		result, err := s.useTool(ctx, turn, *next.Tool)
		if err != nil {
			return "", err // client.ErrSuspended, if the turn has to wait
		}
		if err := appendToolCall(turn, next, result); err != nil {
			return "", err
		}
	}
	return "", errors.New("the model did not come to an answer")
}

// useTool names its steps and waits after the tool call's id, which the model's step has stored.
func (s *support) useTool(ctx context.Context, turn *client.RunningTurn, use codec.ToolUse) (string, error) {
	var input toolInput
	if err := json.Unmarshal(use.Input, &input); err != nil {
		return "bad input: " + err.Error(), nil //nolint:nilerr // The model can do better.
	}
	switch use.Name {
	case checkTool:
		return turn.Call(ctx, client.Call{Name: use.ID, Agent: ordersAgent, Input: input.Order})
	case refundTool:
		return s.refundIfApproved(ctx, turn, use.ID, input.Order)
	}
	return "there is no such tool", nil
}

func (s *support) refundIfApproved(ctx context.Context, turn *client.RunningTurn, id, order string) (string, error) {
	decision, err := turn.Ask(ctx, client.Question{
		Name: "approve-" + id, Text: "Refund order " + order + "? (yes or no)", Timeout: 7 * 24 * time.Hour, Grant: refundTool,
	})
	if errors.Is(err, client.ErrWaitTimedOut) || err == nil && decision != "yes" {
		return notApproved, nil
	} else if err != nil {
		return "", err
	}
	receipt, err := client.RunStep(ctx, turn, id, func(ctx context.Context) (string, error) {
		return s.refund(ctx, order, client.StepKey(ctx))
	})
	if errors.Is(err, client.ErrStepInDoubt) {
		return outcomeUnknown, nil // A worker died during the refund. It is not tried again.
	}
	return receipt, err
}

func appendToolCall(turn *client.RunningTurn, call reply, result string) error {
	for _, view := range []codec.MessageView{
		{Role: codec.RoleAssistant, Content: []codec.Block{{Type: codec.BlockText, Text: call.Text}}, ToolUses: []codec.ToolUse{*call.Tool}},
		{Role: codec.RoleTool, ToolResults: []codec.ToolResult{{ToolUseID: call.Tool.ID, Content: result}}},
	} {
		message, err := codec.EncodeMessage(view)
		if err != nil {
			return err
		}
		turn.History.Append(message)
	}
	return nil
}

// describe tells the model of a turn that failed or was stopped, whose tools may have run without the history showing it.
func describe(turn *client.UnfinishedTurn) string {
	text := fmt.Sprintf("An earlier request did not finish: %q", turn.GetInput())
	for _, step := range turn.GetSteps() {
		result := step.GetResult()
		if step.GetState() != client.StepEnded {
			result = outcomeUnknown
		} else if step.GetError() != nil {
			result = "failed: " + step.GetError().GetMessage()
		}
		text += "\n" + step.GetName() + ": " + result
	}
	return text
}
