package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/transfercalls"
)

// The alias keeps the embedded field unexported.
type transferCalls = transfercalls.Carrier

func newTransferCalls(c *Client, access sessionv1.AccessServiceClient) transferCalls {
	return transfercalls.Carry(transfercalls.Set{
		GetIdentity:  retried(c, access.GetIdentity),
		ExportRecord: retried(c, c.records.ExportRecord),
		ImportRecord: retried(c, c.records.ImportRecord),
		ImportGrant:  retried(c, c.records.ImportGrant),
		PutTask:      retried(c, c.tasks.PutTask),
	})
}

func retried[Request proto.Message, Reply any](c *Client, rpc method[Request, Reply]) method[Request, Reply] {
	return func(ctx context.Context, request Request) (Reply, error) { return call(ctx, c, rpc, request) }
}
