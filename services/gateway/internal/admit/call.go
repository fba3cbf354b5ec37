package admit

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/batch"
	"aimon.example/sessiond.git/internal/transport/budget"
)

// A Call is one admitted public call.
type Call struct {
	*auth.Identity
	gate  *Gate
	token string
	class budget.Class
	quota *Tenant
	// room is the call's part of the budget of bytes.
	room *budget.Call
	// request is set once it has been read.
	request         any
	ownedGeneration *int64
	// unpark is set while the call has a place among its tenant's parked calls.
	unpark func()
	// shed means that the call was refused because of overload.
	shed bool
	// wrote is set once an inner call may have changed something.
	wrote atomic.Bool

	began time.Time
	slept time.Duration
	// polling is set once the call has waited.
	polling atomic.Bool
	// span is nil unless the call is traced.
	span trace.Span
}

type callKey struct{}

// CallOf returns nil in background work, which acts for no tenant.
func CallOf(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// Allow checks the roles that a request's own fields need.
func (c *Call) Allow(request any) error {
	c.request = request
	if c.IsUser() {
		if field := fieldBeyondUsers(request, c.Owner); field != "" {
			return fault.PermissionDenied.Errorf("a user token cannot name %s in this call", field)
		}
	}
	if yield, ok := request.(*sessionv1.RequestYieldRequest); ok && yield.GetForce() && !c.HasAny(auth.Admin) {
		return fault.PermissionDenied.Errorf("only an admin may force a yield")
	}
	if move, ok := request.(*sessionv1.TransitionTaskRequest); ok && (move.GetState() != sessionv1.TaskState_TASK_STATE_KILLED || move.GetUsage() != nil) && !c.HasAny(auth.Worker) {
		return fault.PermissionDenied.Errorf("a caller may only kill a task")
	}
	return nil
}

// Park takes a place for a request that may wait. It comes first, so that a refusal comes before the call has had any effect.
func (c *Call) Park(request any) (err error) {
	if !Waits(request) {
		return nil
	}
	c.unpark, err = c.quota.Park(c.room.HasOwnConnection())
	if renew, ok := request.(*sessionv1.RenewRequest); ok && err != nil {
		renew.Wait, err = nil, nil // A renewal is never refused. It only does not wait.
	}
	return err
}

// Waits reports whether a request is a stream, or asks to wait.
func Waits(request any) bool {
	switch request := request.(type) {
	case *sessionv1.EventsRequest, *sessionv1.AttachRequest:
		return true
	case interface{ GetWait() *durationpb.Duration }:
		return request.GetWait().AsDuration() > 0
	default:
		return false
	}
}

// Sleep marks the start of a wait, which does not count as latency and frees the call's room.
// The call's inner calls add no spans from here on, since polls have no end. resume returns what Lapsed does.
func Sleep(ctx context.Context) (resume func() error) {
	c := CallOf(ctx)
	if c == nil {
		return func() error { return nil }
	}
	c.polling.Store(true)
	batch.Leave(ctx)
	// A commit waits only briefly for the next turn, and has its reply in hand.
	if _, commit := c.request.(*sessionv1.CompleteTurnRequest); !commit {
		c.room.Park(c.request)
	}
	since := time.Now()
	return func() error {
		c.slept += time.Since(since)
		return c.Lapsed(ctx)
	}
}

// Lapsed fails if the token of a parked call or a stream no longer gives what it gave at the start.
// It also fails if the token cannot be checked, since it may have been revoked meanwhile.
func (c *Call) Lapsed(ctx context.Context) error {
	if c.unpark == nil {
		return nil
	}
	switch now, err := c.gate.authenticate(ctx, c.token); {
	case err != nil:
		return err
	case !now.Equal(c.Grant):
		return fault.Unauthenticated.Errorf("the key has been changed: call again")
	default:
		return nil
	}
}

// unlessWritten keeps the promise of RATE_LIMITED, that the call has had no effect.
func (c *Call) unlessWritten(err error) error {
	if c != nil && fault.RateLimited.Is(err) && c.wrote.Load() {
		return fault.ServiceUnavailable.Errorf("the server has no room for a large message that the call needs")
	}
	return err
}
