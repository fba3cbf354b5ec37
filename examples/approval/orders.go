package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"aimon.example/sessiond.git/client"
)

const (
	ordersAgent = "orders"
	refundable  = "refundable"
)

var orders = map[string]string{
	"1001": refundable + ": the lamp arrived broken",
	"1002": refundable + ": the parcel was lost",
	"1003": "it was a final sale",
}

// checkOrder is the sub-agent. Each call runs in a session of its own.
func checkOrder(_ context.Context, turn *client.RunningTurn) (string, error) {
	if verdict, found := orders[turn.Input]; found {
		return verdict, nil
	}
	return "there is no such order", nil
}

// refundInto stands for a payment provider that pays whenever it is asked. A real one would also take the key, to spot a repeat.
func refundInto(path string) func(ctx context.Context, order, idempotencyKey string) (string, error) {
	return func(_ context.Context, order, idempotencyKey string) (string, error) {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		receipt := "receipt " + idempotencyKey[:8]
		_, err = fmt.Fprintf(file, "refunded order %s, %s\n", order, receipt)
		return receipt, errors.Join(err, file.Close())
	}
}
