package main

import (
	"context"
	"fmt"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
)

const (
	approve = "approve"
	deny    = "deny"
)

func work(ctx context.Context, c *client.Client, name string) error {
	worker, err := c.NewWorker(client.WorkerConfig{Agent: agentName, Holder: name})
	if err != nil {
		return err
	}
	return worker.Run(ctx, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		answer := fmt.Sprintf("[%s] %s", name, respond(turn))
		turn.History.Append(codec.UserMessage(turn.Input), codec.AssistantMessage(answer))
		return answer, nil
	})
}

// respond keeps the pending order in the session's state and nothing in memory,
// because the decision may come days later, and to another worker.
func respond(turn *client.RunningTurn) string {
	if turn.Resumes == "" {
		turn.SetState(turn.Input)
		turn.Suspend()
		return fmt.Sprintf("Refund order %s?", turn.Input)
	}

	order := turn.State()
	turn.SetState("")
	if turn.Input != approve {
		return fmt.Sprintf("Order %s was not refunded.", order)
	}
	// The call to the payment provider goes here, with turn.Resumes as its idempotency key.
	return fmt.Sprintf("Refunded order %s.", order)
}
