package gateway

import (
	"context"
	"errors"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/internal/transport/connlimit"
	"aimon.example/sessiond.git/services/gateway/internal/quota"
)

// A visit is one admitted call.
type visit struct {
	*auth.Identity
	token string
	// request is set once it has been read and allowed.
	request any
	// unpark is set while the call has a place among its tenant's parked calls.
	unpark func()
	// shed means that the call was refused because of overload.
	shed bool
	// room is the call's part of the budget of bytes.
	room *budget.Call
	// wrote is set once an inner call may have changed something.
	wrote atomic.Bool

	began time.Time
	slept time.Duration
	// polling is read by the writes that no reply waits for.
	polling atomic.Bool
	// span is nil unless the call is traced.
	span trace.Span
}

type visitKey struct{}

// visitOf returns nil in background work, which acts for no tenant.
func visitOf(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

// tenantOf returns the caller's tenant, as keys have it.
func tenantOf(ctx context.Context) string { return keys.TenantNamed(visitOf(ctx).Tenant) }

// guard is the door of every RPC.
func (g *Gateway) guard(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		info, _ := connect.CallInfoForServerContext(ctx)
		token := auth.BearerToken(info.RequestHeader().Get("Authorization"))
		ctx = g.telemetry.Join(ctx, telemetry.Headers{Header: info.RequestHeader()})
		if spec.StreamType != connect.StreamTypeUnary {
			forbidBuffering(info.ResponseHeader().Set)
		}
		err := g.admit(ctx, spec.Procedure, token, func(ctx context.Context) error {
			return next(ctx, spec, &guardedStream{ServerStream: stream, allow: func(request any) error { return g.allow(ctx, request) }})
		})
		explainRefusal(err, info.ResponseHeader().Set)
		if spec.StreamType == connect.StreamTypeUnary && fault.RateLimited.Is(err) {
			budget.From(ctx).Drain()
		}
		return err
	}
}

type guardedStream struct {
	connect.ServerStream
	allow func(request any) error
}

func (s *guardedStream) Receive(request any) error {
	if err := s.ServerStream.Receive(request); err != nil {
		return err
	}
	return s.allow(request)
}

// forbidBuffering tells nginx to pass each event on at once. It would otherwise wait for a buffer to fill.
func forbidBuffering(setHeader func(name, value string)) { setHeader("X-Accel-Buffering", "no") }

// explainRefusal adds the headers that plain HTTP clients look for.
func explainRefusal(err error, setHeader func(name, value string)) {
	if delay := fault.RetryDelayOf(err); delay > 0 {
		setHeader("Retry-After", strconv.Itoa(int(math.Ceil(delay.Seconds()))))
	}
	if fault.Unauthenticated.Is(err) {
		setHeader("WWW-Authenticate", "Bearer")
	}
}

// admit checks the token, the role, the load and the rate, before any of the request's body is read.
func (g *Gateway) admit(ctx context.Context, procedure, token string, serve func(context.Context) error) (err error) {
	v := &visit{token: token, room: budget.From(ctx), began: time.Now()}
	defer func() { g.observe(ctx, procedure, v, err) }()
	if v.Identity, err = g.authenticate(ctx, token); err != nil {
		return err
	}
	ctx = g.startSpan(ctx, procedure, v)
	rule, known := policies[procedure]
	if rule.audited {
		defer func() { g.audit(ctx, procedure, v, err) }()
	}
	if !known || !v.HasAny(rule.roles...) {
		return fault.PermissionDenied.Errorf("a token with the roles %s may not call %s", v.Roles, procedure)
	}
	class, tenant := classOf(v, rule), g.quotas.Of(v.Tenant)
	defer tenant.Open()()
	if class == budget.Finishing {
		ctx = quota.Express(ctx)
	} else if err := ration(v, tenant, class); err != nil {
		return err
	}
	defer connlimit.Use(ctx)()
	v.room.Begin(v.Tenant, class)
	defer func() {
		if v.unpark != nil {
			v.unpark()
		}
	}()
	err = v.unlessWritten(v.room.Explain(serve(context.WithValue(ctx, visitKey{}, v))))
	v.shed = fault.RateLimited.Is(err) // Once a call is admitted, only a want of room gives this reason.
	return errorFor(v.Identity, err)
}

// unlessWritten keeps the promise of RATE_LIMITED, that the call has had no effect.
func (v *visit) unlessWritten(err error) error {
	if v != nil && fault.RateLimited.Is(err) && v.wrote.Load() {
		return fault.ServiceUnavailable.Errorf("the server has no room for a large message that the call needs")
	}
	return err
}

func classOf(v *visit, rule policy) budget.Class {
	switch {
	case rule.finishesWork && v.HasAny(auth.Worker):
		return budget.Finishing
	case rule.advancesWork:
		return budget.Advancing
	default:
		return budget.New
	}
}

func ration(v *visit, tenant *quota.Tenant, class budget.Class) error {
	if class == budget.New {
		if err := tenant.Shed(); err != nil {
			v.shed = true
			return err
		}
	}
	return tenant.Admit()
}

func (g *Gateway) authenticate(ctx context.Context, token string) (*auth.Identity, error) {
	identity, err := g.authenticator.Authenticate(ctx, token)
	if fault.AuthUnavailable.Is(err) {
		g.authOutages.Do(func() { g.log.ErrorContext(ctx, "cannot check tokens", "error", errors.Unwrap(err)) })
	}
	return identity, err
}

// lapsed fails if the token of a parked call or a stream no longer gives what it gave at the start.
// It also fails if the token cannot be checked, since it may have been revoked meanwhile.
func (g *Gateway) lapsed(ctx context.Context) error {
	v := visitOf(ctx)
	if v == nil || v.unpark == nil {
		return nil
	}
	switch now, err := g.authenticate(ctx, v.token); {
	case err != nil:
		return err
	case !now.Equal(v.Grant):
		return fault.Unauthenticated.Errorf("the key has been changed: call again")
	default:
		return nil
	}
}

// allow checks what depends on the request itself.
func (g *Gateway) allow(ctx context.Context, request any) (err error) {
	v := visitOf(ctx)
	v.request = request
	if yield, ok := request.(*sessionv1.RequestYieldRequest); ok && yield.GetForce() && !v.HasAny(auth.Admin) {
		return fault.PermissionDenied.Errorf("only an admin may force a yield")
	}
	if move, ok := request.(*sessionv1.TransitionTaskRequest); ok && move.GetState() != sessionv1.TaskState_TASK_STATE_KILLED && !v.HasAny(auth.Worker) {
		return fault.PermissionDenied.Errorf("a caller may only kill a task")
	}
	if err := g.allowReach(ctx, request); err != nil || !parks(request) {
		return err
	}
	// The place is taken now, so that a refusal comes before the call has had any effect.
	v.unpark, err = g.quotas.Of(v.Tenant).Park(v.room.HasOwnConnection())
	if renew, ok := request.(*sessionv1.RenewRequest); ok && err != nil {
		renew.Wait, err = nil, nil // A renewal is never refused. It only does not wait.
	}
	return err
}

func parks(request any) bool {
	switch request := request.(type) {
	case *sessionv1.EventsRequest:
		return true
	case interface{ GetWait() *durationpb.Duration }:
		return request.GetWait().AsDuration() > 0
	default:
		return false
	}
}
