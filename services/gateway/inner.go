package gateway

import (
	"context"
	"errors"
	"io"

	"connectrpc.com/connect/v2"

	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/telemetry"
)

// Transports says how to reach each inner service, by its name.
type Transports map[string]connect.Transport

// connect returns a client whose unary calls have a deadline of their own in place of
// the caller's. A client that hangs up thus stops a parked call, but never cuts the
// protocol short between two steps, which only the sweeper would mend.
func (g *Gateway) connect(transports Transports, service string) *connect.Client {
	return connect.NewClient(transports[service], func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			if spec.StreamType != connect.StreamTypeUnary {
				return next(ctx, spec)
			}
			if v := visitOf(ctx); v != nil && v.polling.Load() {
				ctx = telemetry.Mute(ctx)
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.config.ServiceTimeout)
			call := &innerCall{ctx: ctx, gateway: g, service: service, cancel: cancel}
			err := call.takeTurn(ctx)
			if err == nil {
				call.ClientStream, err = next(ctx, spec)
			}
			if err != nil {
				call.cancel()
				return nil, call.relay(err)
			}
			return call, nil
		}
	}, telemetry.Propagate)
}

type innerCall struct {
	connect.ClientStream
	ctx     context.Context
	gateway *Gateway
	service string
	cancel  context.CancelFunc
}

// takeTurn makes the call queue behind its own tenant's. Background work bounds itself.
func (c *innerCall) takeTurn(ctx context.Context) error {
	v := visitOf(ctx)
	if v == nil {
		return nil
	}
	done, err := c.gateway.quotas.Of(v.Tenant).Call(ctx, c.service)
	if cancel := c.cancel; err == nil {
		c.cancel = func() {
			cancel()
			done()
		}
	}
	return err
}

func (c *innerCall) Send(message any) error    { return c.relay(c.ClientStream.Send(message)) }
func (c *innerCall) CloseSend() error          { return c.relay(c.ClientStream.CloseSend()) }
func (c *innerCall) Receive(message any) error { return c.relay(c.ClientStream.Receive(message)) }

func (c *innerCall) Close() error {
	_ = c.ClientStream.Close() // Receive has told how the call went.
	c.cancel()
	return nil
}

// relay makes a service's verdict the gateway's own, since Connect turns a remote error
// that a handler returns into a bare `internal`. An error without a reason is no verdict.
func (c *innerCall) relay(err error) error {
	rpcErr, coded := errors.AsType[*connect.Error](err)
	switch {
	case err == nil || (!coded && errors.Is(err, io.EOF)):
		return err
	case fault.ReasonOf(err) != "":
		own := connect.NewError(rpcErr.Code(), rpcErr.Message())
		for _, detail := range rpcErr.Details() {
			own = own.WithDetail(detail)
		}
		return own
	default:
		c.gateway.log.WarnContext(c.ctx, "inner service unavailable", "inner_service", c.service, "error", err)
		return fault.ServiceUnavailable.Errorf("the %s service does not answer", c.service)
	}
}
