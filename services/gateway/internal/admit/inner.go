package admit

import (
	"context"
	"errors"
	"io"
	"regexp"

	"connectrpc.com/connect/v2"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
)

// Connect returns a client of an inner service. Its unary calls have a deadline of their own in place of
// the caller's. A client that hangs up thus stops a parked call, but never cuts the
// protocol short between two steps, which only the sweeper would mend.
func (g *Gate) Connect(service string, transport connect.Transport) *connect.Client {
	return connect.NewClient(transport, func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			if spec.StreamType != connect.StreamTypeUnary {
				return next(ctx, spec)
			}
			public := CallOf(ctx)
			if public != nil && public.polling.Load() {
				ctx = telemetry.Mute(ctx)
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.ServiceTimeout)
			return &innerCall{ctx: ctx, cancel: cancel, gate: g, public: public, service: service, spec: spec, open: next}, nil
		}
	}, telemetry.Propagate)
}

// An innerCall opens its stream only in Send, since the room that it needs depends on the request.
type innerCall struct {
	connect.ClientStream
	ctx    context.Context
	cancel context.CancelFunc
	gate   *Gate
	// public is nil in background work.
	public  *Call
	service string
	spec    connect.Spec
	open    connect.ClientFunc

	// done is set while the call has its slot. It fails if there is no room for the reply.
	done func(reply any) error
}

// takeSlot makes the call queue behind its own tenant's. Background work bounds itself.
func (c *innerCall) takeSlot(request any) error {
	if c.public == nil {
		return nil
	}
	tenant := c.public.quota
	leaveBacklog := tenant.JoinBacklog()
	// Room comes first, or large calls that wait for it would take every slot from the small ones.
	counted, err := c.public.room.Expect(c.ctx, c.spec, request)
	if err != nil {
		leaveBacklog()
		return err
	}
	freeSlot, err := tenant.Call(c.ctx, c.service, c.public.class == budget.Finishing)
	c.done = func(reply any) error {
		c.done = nil
		freeSlot()
		defer leaveBacklog()
		return counted(reply)
	}
	return err
}

func (c *innerCall) Send(request any) (err error) {
	if err = c.takeSlot(request); err != nil {
		return c.relay(err)
	}
	stream, err := c.open(c.ctx, c.spec)
	if err != nil {
		return c.relay(err)
	}
	c.ClientStream = stream
	return c.relay(stream.Send(request))
}

func (c *innerCall) CloseSend() error { return c.relay(c.ClientStream.CloseSend()) }

func (c *innerCall) Receive(reply any) error {
	err := c.relay(c.ClientStream.Receive(reply))
	if c.public != nil && !onlyReads(c.spec.Procedure) && !fault.RateLimited.Is(err) {
		c.public.wrote.Store(true)
	}
	if err == nil && c.done != nil {
		return c.relay(c.done(reply))
	}
	return err
}

func (c *innerCall) Close() error {
	if c.ClientStream != nil {
		_ = c.ClientStream.Close() // Receive has told how the call went.
	}
	if c.cancel(); c.done != nil {
		return c.done(nil)
	}
	return nil
}

var (
	readVerb  = regexp.MustCompile(`/(Find|List|Load|Peek|Read|Stat)[^/]*$`)
	onlyReads = telemetry.Memo(readVerb.MatchString)
)

// relay makes a service's verdict the gateway's own, since Connect turns a remote error
// that a handler returns into a bare `internal`. An error without a reason is no verdict.
func (c *innerCall) relay(err error) error {
	rpcErr, coded := errors.AsType[*connect.Error](err)
	switch {
	case err == nil || (!coded && errors.Is(err, io.EOF)):
		return err
	case fault.ReasonOf(err) != "":
		return c.public.unlessWritten(withMessage(rpcErr, rpcErr.Message()))
	default:
		c.gate.Log.WarnContext(c.ctx, "inner service unavailable", "inner_service", c.service, "error", err)
		return fault.ServiceUnavailable.Errorf("the %s service does not answer", c.service)
	}
}
