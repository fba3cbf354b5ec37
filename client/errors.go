package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// A Reason is the word that tells a program why something was refused or cancelled.
// It is an error, so that [errors.Is] can compare an [*Error] with it. A reason that
// has no constant here works as well: errors.Is(err, client.Reason("DELETING")).
type Reason string

// The reasons for which sessiond refuses a call.
const (
	ErrHeld            Reason = "HELD"              // another worker holds the session
	ErrLeaseLost       Reason = "LEASE_LOST"        // this worker no longer holds the session
	ErrVersionMismatch Reason = "VERSION_MISMATCH"  // the record changed meanwhile
	ErrBusy            Reason = "BUSY"              // the session has a queued, running or waiting turn
	ErrAgentMismatch   Reason = "AGENT_MISMATCH"    // the session is bound to another agent
	ErrOwnerMismatch   Reason = "OWNER_MISMATCH"    // the session has another owner, or none
	ErrSessionExists   Reason = "SESSION_EXISTS"    // another session has the id
	ErrNotResumable    Reason = "NOT_RESUMABLE"     // the turn is not suspended, or no longer the last
	ErrNotRetryable    Reason = "NOT_RETRYABLE"     // the turn has not failed, or is no longer the last
	ErrNotReopenable   Reason = "NOT_REOPENABLE"    // the turn has started, or resumes no person's answer
	ErrAlreadyAnswered Reason = "ALREADY_ANSWERED"  // the wait has another answer, or has timed out
	ErrWaitCancelled   Reason = "WAIT_CANCELLED"    // the wait's chain was stopped
	ErrWaitNotFound    Reason = "WAIT_NOT_FOUND"    // the turn has no wait of that name
	ErrTurnNotRunning  Reason = "TURN_NOT_RUNNING"  // the turn has ended
	ErrTaskEnded       Reason = "TASK_ENDED"        // the task has ended
	ErrKeyReused       Reason = "KEY_REUSED"        // the idempotency key was used for other input
	ErrCursorExpired   Reason = "CURSOR_EXPIRED"    // events after the cursor are no longer kept
	ErrInvalidField    Reason = "INVALID_FIELD"     // the message names the field
	ErrSessionNotFound Reason = "SESSION_NOT_FOUND" // no session has the id
	ErrTurnNotFound    Reason = "TURN_NOT_FOUND"    // the session has no such turn
	ErrTaskNotFound    Reason = "TASK_NOT_FOUND"    // no task has the id
	ErrFileNotFound    Reason = "FILE_NOT_FOUND"    // the session has no file of that name
	ErrTooLarge        Reason = "TOO_LARGE"         // a text or a request is over its limit
	ErrTranscriptFull  Reason = "TRANSCRIPT_FULL"   // the transcript is at its limit
	ErrQuotaExceeded   Reason = "QUOTA_EXCEEDED"    // the session or its owner has no room for more
	ErrQueueFull       Reason = "QUEUE_FULL"        // too many turns wait in the session
	ErrImporting       Reason = "IMPORTING"         // the session's import is not complete
)

// The reasons for which sessiond refuses a token or a tenant. The client retries the last two
// as it does an outage, so they too mean that the retries ran out.
const (
	ErrUnauthenticated  Reason = "UNAUTHENTICATED"   // the token is missing, unknown, revoked or expired
	ErrPermissionDenied Reason = "PERMISSION_DENIED" // the token lacks the role, the agent or the session
	ErrRateLimited      Reason = "RATE_LIMITED"      // the tenant makes too many requests
	ErrTooManyParked    Reason = "TOO_MANY_PARKED"   // the tenant has too many waiting calls and streams
)

// ErrUnavailable matches every error that outlasted the retries: no gateway
// answered, or what is behind them is down. The call may have had its effect.
const ErrUnavailable Reason = "UNAVAILABLE"

// With [ErrLeaseLost], the causes for which a worker cancels a turn's context.
const (
	// ErrInterrupted says that a caller asked the turn to stop.
	ErrInterrupted Reason = "INTERRUPTED"
	// ErrDeadlineExceeded says that the turn has run for its [Submission.Timeout].
	ErrDeadlineExceeded Reason = "DEADLINE_EXCEEDED"
	// ErrWallClockExceeded says that the turn has run for as long as its budget allows.
	ErrWallClockExceeded Reason = "WALL_CLOCK_EXCEEDED"
	// ErrLeaseUnconfirmed says that no heartbeat was answered in time, so another
	// worker may hold the session by now.
	ErrLeaseUnconfirmed Reason = "LEASE_UNCONFIRMED"
	// ErrShutdown says that the worker is closing. It is also the reason of a turn that was stopped so, with no attempt left.
	ErrShutdown Reason = "SHUTDOWN"
)

// What steps and waits fail with.
const (
	// ErrSuspended says that the turn has to wait. Return it: see [RunningTurn.Ask].
	ErrSuspended Reason = "SUSPENDED"
	// ErrStepInDoubt says that a step began and did not end. It may or may not have had its effect.
	ErrStepInDoubt Reason = "STEP_IN_DOUBT"
	// ErrDuplicateStep says that another step or wait has the name.
	ErrDuplicateStep Reason = "DUPLICATE_STEP"
	// ErrWaitTimedOut says that a question or a call got no answer in time.
	ErrWaitTimedOut Reason = "WAIT_TIMED_OUT"
)

// These causes come without an [*Error], and so carry their own message.
var causeMessages = map[Reason]string{
	ErrInterrupted:      "the turn was interrupted",
	ErrLeaseUnconfirmed: "the lease could not be renewed in time",
	ErrShutdown:         "the worker is shutting down",
}

func (r Reason) Error() string {
	return cmp.Or(causeMessages[r], strings.ToLower(strings.ReplaceAll(string(r), "_", " ")))
}

// An Error is a failed call. A [Handler] may also return one, to choose the
// reason that its turn fails with.
type Error struct {
	// Code is the class of the failure, as in Connect and gRPC.
	Code connect.Code
	// Reason is empty if the failure did not come from sessiond, as from a proxy.
	Reason  Reason
	Message string

	cause error
}

func (e *Error) Error() string { return cmp.Or(e.Message, e.Reason.Error(), e.Code.String()) }

// Is reports whether target is the error's [Reason].
func (e *Error) Is(target error) bool {
	reason, ok := target.(Reason)
	return ok && (reason == e.Reason || reason == ErrUnavailable && e.Code == connect.CodeUnavailable)
}

// Unwrap returns the transport's error, if there is one.
func (e *Error) Unwrap() error { return e.cause }

func refusal(reason fault.Reason, format string, args ...any) *Error {
	return &Error{Code: reason.Code, Reason: Reason(reason.Name), Message: fmt.Sprintf(format, args...)}
}

// translate turns the failure of one attempt into an *Error, which matches
// ErrUnavailable if another attempt may do better.
func (c *Client) translate(ctx context.Context, err error) *Error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // A wrapped one is the token source's.
		return e // that of the call's batch
	}
	rpcErr, ok := errors.AsType[*connect.Error](err)
	if !ok {
		rpcErr = connect.NewError(connect.CodeUnknown, err.Error())
	}
	e := &Error{Code: rpcErr.Code(), Reason: Reason(fault.ReasonOf(err)), Message: rpcErr.Message(), cause: err}
	if e.Reason != "" {
		c.reached.Store(true)
		return e
	}
	if refused := proxyError(ctx); refused != nil {
		return refused
	}
	switch e.Code {
	case connect.CodeDeadlineExceeded, connect.CodeCanceled:
		// The attempt ran out, not the caller's context, so the cause is left out:
		// it would match context.DeadlineExceeded.
		return &Error{Code: connect.CodeUnavailable, Reason: ErrUnavailable, Message: "sessiond did not answer: " + e.Error()}
	case connect.CodeUnavailable, connect.CodeUnknown, connect.CodeInternal:
		// Connect reports a connection that is cut mid-reply as unknown on a unary
		// call, and as unknown or internal on a stream.
		if e.Code == connect.CodeUnavailable || !rpcErr.IsRemote() {
			e.Code, e.Reason, e.Message = connect.CodeUnavailable, ErrUnavailable, "cannot reach sessiond: "+e.Error()
		}
	case connect.CodeUnimplemented:
		e.Message = "the URL is not that of a sessiond gateway, or the gateway is too old: " + e.Error()
	case connect.CodeResourceExhausted:
		e.Reason = ErrTooLarge
	}
	return e
}

// isCut reports whether a call has failed with no word from sessiond.
func isCut(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == ErrUnavailable
}

// isTransient reports whether the same call may do better later.
func isTransient(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.Is(err, ErrRateLimited) || errors.Is(err, ErrTooManyParked)
}

// isRefusal reports whether err proves that the call had no effect, and would
// have none if it were repeated. A cancelled call proves nothing, whatever its cause.
// Nor does a tenant's limit, since the attempt before may have lost its reply.
func isRefusal(err error) bool {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	e, ok := errors.AsType[*Error](err)
	return ok && !isTransient(e) && e.Code != connect.CodeInternal && e.Code != connect.CodeUnknown
}

// isLeaseLost tells sessiond's refusal from a call that was cancelled with that cause.
func isLeaseLost(err error) bool { return isRefusal(err) && errors.Is(err, ErrLeaseLost) }

// isMisconfiguration reports whether err is about the client itself, rather than
// about one session or one moment.
func isMisconfiguration(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains([]connect.Code{
		connect.CodeInvalidArgument, connect.CodeUnauthenticated, connect.CodePermissionDenied, connect.CodeUnimplemented,
	}, e.Code)
}

// contextError matches both the error and the cause of a context that is done.
func contextError(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}
