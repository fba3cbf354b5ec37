// Package webhookheader is how a gateway tells the ledger to queue the endings that its call causes.
// Only gateways have the flags for webhooks, and a deployment without them must store none.
package webhookheader

import (
	"context"

	"connectrpc.com/connect/v2"
)

const name = "Sessiond-Webhooks"

// Set returns a transport whose calls have the header.
func Set(transport connect.Transport) connect.Transport { return setting{transport} }

type setting struct{ connect.Transport }

func (s setting) NewClientStream(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
	info, _ := connect.CallInfoForClientContext(ctx)
	info.RequestHeader().Set(name, "1")
	return s.Transport.NewClientStream(ctx, spec)
}

// IsSet reports whether the call that is being served has the header.
func IsSet(ctx context.Context) bool {
	info, served := connect.CallInfoForServerContext(ctx)
	return served && info.RequestHeader().Get(name) != ""
}
