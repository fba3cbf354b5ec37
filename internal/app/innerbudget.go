package app

import (
	"context"
	"net/http"
	"net/url"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/internal/transport/connlimit"
)

// An inner service has a budget of its own, since many gateways call it. It must know whose a call is before it reads the body.
const (
	tenantHeader = "Sessiond-Tenant"
	classHeader  = "Sessiond-Class"
)

// namingOwner is an HTTP client that sends those headers.
type namingOwner struct{ connecthttp.HTTPClient }

func (c namingOwner) Do(request *http.Request) (*http.Response, error) {
	if call := budget.From(request.Context()); call != nil {
		tenant, class := call.Owner()
		request.Header.Set(tenantHeader, url.QueryEscape(tenant))
		request.Header.Set(classHeader, string(class))
	}
	return c.HTTPClient.Do(request)
}

// withinBudget returns a server for the inner listener. A gateway in this process calls local, within its own budget.
func withinBudget(local *connect.Server) *connect.Server {
	server := connect.NewServer()
	for spec := range local.Specs() {
		server.Register(connect.Method{Spec: spec, Handler: func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
			defer connlimit.Use(ctx)()
			info, _ := connect.CallInfoForServerContext(ctx)
			call := &budgetedCall{ServerStream: stream, ctx: ctx, spec: spec, room: budget.From(ctx)}
			call.room.Begin(info.RequestHeader().Get(tenantHeader), budget.Class(info.RequestHeader().Get(classHeader)))
			defer func() { _ = call.settle(nil) }() // It fails only for a reply.
			err := call.room.Explain(local.Call(ctx, spec.Procedure, info, call))
			if fault.RateLimited.Is(err) {
				call.room.Drain()
			}
			return err
		}})
	}
	return server
}

type budgetedCall struct {
	connect.ServerStream
	ctx  context.Context
	spec connect.Spec
	room *budget.Call
	// done is set while a reply is expected.
	done func(reply any) error
}

func (c *budgetedCall) Receive(request any) (err error) {
	if err = c.ServerStream.Receive(request); err == nil {
		c.done, err = c.room.Expect(c.ctx, c.spec, request)
	}
	return err
}

func (c *budgetedCall) Send(reply any) error {
	if c.settle(reply) != nil {
		// It is not a refusal, since the call may have had its effect.
		return fault.ServiceUnavailable.Errorf("an inner service has no room for a large reply")
	}
	return c.ServerStream.Send(reply)
}

func (c *budgetedCall) settle(reply any) (err error) {
	if c.done != nil {
		err, c.done = c.done(reply), nil
	}
	return err
}
