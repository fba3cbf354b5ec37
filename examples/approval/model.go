package main

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

var orderNumber = regexp.MustCompile(`(?i)\border #?(\d{1,10})\b`)

// scriptedModel stands for a language model with tools. Like one, it knows only what the history says.
func scriptedModel(delay time.Duration) func(context.Context, []sessionmodel.Message, *sessionmodel.BudgetTracker) (reply, error) {
	return func(ctx context.Context, history []sessionmodel.Message, budget *sessionmodel.BudgetTracker) (reply, error) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return reply{}, ctx.Err()
		}
		var prompt, order, lastResult string
		for _, message := range history {
			view, err := codec.DecodeMessage(message)
			if err != nil {
				return reply{}, err
			}
			if mention := orderNumber.FindStringSubmatch(view.Text()); mention != nil {
				order = mention[1]
			}
			prompt, lastResult = prompt+"\n"+view.Text(), ""
			for _, result := range view.ToolResults {
				prompt, lastResult = prompt+"\n"+result.ToolUseID+": "+result.Content, result.Content
			}
		}
		next, err := decide(prompt, order, lastResult)
		budget.RecordIteration()
		budget.RecordTokens(int64(len(strings.Fields(prompt))), int64(len(strings.Fields(next.Text))))
		return next, err
	}
}

func decide(prompt, order, lastResult string) (reply, error) {
	say := func(format string, args ...any) (reply, error) { return reply{Text: fmt.Sprintf(format, args...)}, nil }
	call := func(tool, text string) (reply, error) {
		input, err := json.Marshal(toolInput{order})
		return reply{Text: text, Tool: &codec.ToolUse{ID: tool + "-" + order, Name: tool, Input: input}}, err
	}
	refund := regexp.MustCompile(`\n` + refundTool + "-" + order + `: "?(receipt \w+|` + outcomeUnknown + `)`).FindStringSubmatch(prompt)
	switch {
	case order == "":
		return say("Which order is it? Say, for example: order 1001.")
	case refund != nil && refund[1] == outcomeUnknown:
		return say("I cannot tell whether order %s was refunded. A colleague has to check.", order)
	case refund != nil:
		return say("Order %s is refunded, with %s.", order, refund[1])
	case lastResult == "":
		return call(checkTool, "Let me look at order "+order+".")
	case strings.HasPrefix(lastResult, refundable):
		return call(refundTool, "That can be refunded. I will ask for approval.")
	}
	return say("I cannot refund order %s: %s.", order, lastResult)
}
