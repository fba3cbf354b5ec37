package main

import (
	"context"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
)

const systemPrompt = "You are a helpful assistant. Answer briefly."

type agent struct {
	llm   openai.Client
	model string
}

func (a *agent) handle(ctx context.Context, turn *client.RunningTurn) (string, error) {
	if turn.SystemPrompt() == "" {
		turn.SetSystemPrompt(systemPrompt)
	}
	turn.History.Append(codec.UserMessage(turn.Input))

	answer, err := a.complete(ctx, turn)
	// The user has seen the start of an interrupted answer, so the history keeps it.
	// Any other error drops the turn's messages, and the input can be sent again.
	if partial := answer != "" && errors.Is(context.Cause(ctx), client.ErrInterrupted); err != nil && !partial {
		return "", err
	}
	turn.History.Append(codec.AssistantMessage(answer))
	return answer, nil
}

// complete streams the model's reply as events, and returns as much of it as arrived.
func (a *agent) complete(ctx context.Context, turn *client.RunningTurn) (string, error) {
	messages, err := prompt(turn)
	if err != nil {
		return "", err
	}
	turn.Budget.RecordIteration()
	stream := a.llm.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{
		Model:         a.model,
		Messages:      messages,
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	defer stream.Close()

	// Some endpoints repeat the running total in every chunk, so only the last one counts.
	var usage openai.CompletionUsage
	defer func() { turn.Budget.RecordTokens(usage.PromptTokens, usage.CompletionTokens) }()

	var answer strings.Builder
	for stream.Next() {
		chunk := stream.Current()
		if chunk.JSON.Usage.Valid() {
			usage = chunk.Usage
		}
		if len(chunk.Choices) == 0 || chunk.Choices[0].Delta.Content == "" {
			continue
		}
		text := chunk.Choices[0].Delta.Content
		if err := turn.Emit(ctx, text); err != nil {
			return answer.String(), err
		}
		answer.WriteString(text)
	}
	return answer.String(), stream.Err()
}

// prompt puts the session's history in the endpoint's form.
func prompt(turn *client.RunningTurn) ([]openai.ChatCompletionMessageParamUnion, error) {
	messages := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(turn.SystemPrompt())}
	for _, stored := range turn.History.Messages() {
		message, err := codec.DecodeMessage(stored)
		if err != nil {
			return nil, err
		}
		if message.Role == codec.RoleAssistant {
			messages = append(messages, openai.AssistantMessage(message.Text()))
		} else {
			messages = append(messages, openai.UserMessage(message.Text()))
		}
	}
	return messages, nil
}
