package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/internal/transfer/calls"
)

// The alias keeps the embedded field unexported.
type transferCalls = calls.Carrier

func newTransferCalls(c *Client) transferCalls {
	return calls.Carry(calls.Set{
		ReadTranscript: retried(c, c.records.ReadTranscript),
		ImportRecord:   retried(c, c.records.ImportRecord),
		PutTask:        retried(c, c.tasks.PutTask),
	})
}

func retried[Request proto.Message, Reply any](c *Client, rpc method[Request, Reply]) method[Request, Reply] {
	return func(ctx context.Context, request Request) (Reply, error) { return call(ctx, c, rpc, request) }
}
