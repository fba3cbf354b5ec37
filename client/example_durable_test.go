package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"aimon.example/sessiond.git/client"
)

// A durable handler runs from the top when its question is answered, and again when it is retried. It refunds once.
func ExampleRunStep() {
	url, stopServer := exampleServer()
	defer stopServer()
	ctx := context.Background()
	c := must(client.New(url))
	defer c.Close()

	mailIsDown := true
	worker := must(c.NewWorker(client.WorkerConfig{Agent: "support", Durable: true}))
	defer worker.Close()
	go func() {
		_ = worker.Run(ctx, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
			decision, err := turn.Ask(ctx, client.Question{Name: "approve", Text: "Refund " + turn.Input + "?"})
			if err != nil || decision != "yes" {
				return "No refund.", err
			}
			receipt, err := client.RunStep(ctx, turn, "refund", func(context.Context) (string, error) {
				fmt.Println("refunding", turn.Input)
				return "R-1", nil
			})
			if err != nil {
				return "", err
			}
			return client.RunRepeatableStep(ctx, turn, "mail", func(context.Context) (string, error) {
				if mailIsDown {
					mailIsDown = false
					return "", errors.New("the mail server is down")
				}
				return "Sent receipt " + receipt + ".", nil
			})
		})
	}()

	turn := must(c.SubmitAndWait(ctx, client.Submission{SessionID: "s1", Agent: "support", Input: "order 7"}))
	fmt.Println(turn.Waits[0].Question)

	turn = must(c.Answer(ctx, client.Answer{SessionID: "s1", TurnID: turn.TurnId, Name: "approve", Text: "yes"}))
	fmt.Println(must(c.Wait(ctx, "s1", turn.TurnId)).Error.Message)

	turn = must(c.Retry(ctx, "s1", turn.TurnId))
	fmt.Println(must(c.Wait(ctx, "s1", turn.TurnId)).Answer)
	// Output:
	// Refund order 7?
	// refunding order 7
	// mail: the mail server is down
	// Sent receipt R-1.
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
