// Package fault builds the errors that sessiond answers with: a Connect code,
// a message that names the cause, and a reason that programs can test.
package fault

import (
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Domain is the domain of every google.rpc.ErrorInfo that sessiond sends.
const Domain = "sessiond"

// A Reason is one kind of refusal. Its name is part of the API.
type Reason struct {
	Name string
	Code connect.Code
}

// The reasons. docs/api.md explains each.
var (
	Held            = Reason{"HELD", connect.CodeAborted}
	LeaseLost       = Reason{"LEASE_LOST", connect.CodeAborted}
	VersionMismatch = Reason{"VERSION_MISMATCH", connect.CodeAborted}
	Busy            = Reason{"BUSY", connect.CodeAborted}

	AgentMismatch   = Reason{"AGENT_MISMATCH", connect.CodeFailedPrecondition}
	OwnerMismatch   = Reason{"OWNER_MISMATCH", connect.CodeFailedPrecondition}
	NotResumable    = Reason{"NOT_RESUMABLE", connect.CodeFailedPrecondition}
	NotRetryable    = Reason{"NOT_RETRYABLE", connect.CodeFailedPrecondition}
	NotReopenable   = Reason{"NOT_REOPENABLE", connect.CodeFailedPrecondition}
	AlreadyAnswered = Reason{"ALREADY_ANSWERED", connect.CodeFailedPrecondition}
	WaitCancelled   = Reason{"WAIT_CANCELLED", connect.CodeFailedPrecondition}
	TurnNotRunning  = Reason{"TURN_NOT_RUNNING", connect.CodeFailedPrecondition}
	SeqGap          = Reason{"SEQ_GAP", connect.CodeFailedPrecondition}
	TaskEnded       = Reason{"TASK_ENDED", connect.CodeFailedPrecondition}
	UnknownFormat   = Reason{"UNKNOWN_FORMAT", connect.CodeFailedPrecondition}
	Importing       = Reason{"IMPORTING", connect.CodeFailedPrecondition}
	ImportLost      = Reason{"IMPORT_LOST", connect.CodeFailedPrecondition}

	SessionExists = Reason{"SESSION_EXISTS", connect.CodeAlreadyExists}
	TaskExists    = Reason{"TASK_EXISTS", connect.CodeAlreadyExists}

	KeyReused     = Reason{"KEY_REUSED", connect.CodeAlreadyExists}
	CursorExpired = Reason{"CURSOR_EXPIRED", connect.CodeOutOfRange}
	InvalidField  = Reason{"INVALID_FIELD", connect.CodeInvalidArgument}

	SessionNotFound = Reason{"SESSION_NOT_FOUND", connect.CodeNotFound}
	TurnNotFound    = Reason{"TURN_NOT_FOUND", connect.CodeNotFound}
	WaitNotFound    = Reason{"WAIT_NOT_FOUND", connect.CodeNotFound}
	FileNotFound    = Reason{"FILE_NOT_FOUND", connect.CodeNotFound}
	TaskNotFound    = Reason{"TASK_NOT_FOUND", connect.CodeNotFound}

	TooLarge       = Reason{"TOO_LARGE", connect.CodeResourceExhausted}
	TranscriptFull = Reason{"TRANSCRIPT_FULL", connect.CodeResourceExhausted}
	QuotaExceeded  = Reason{"QUOTA_EXCEEDED", connect.CodeResourceExhausted}
	QueueFull      = Reason{"QUEUE_FULL", connect.CodeResourceExhausted}

	Unauthenticated  = Reason{"UNAUTHENTICATED", connect.CodeUnauthenticated}
	PermissionDenied = Reason{"PERMISSION_DENIED", connect.CodePermissionDenied}
	RateLimited      = Reason{"RATE_LIMITED", connect.CodeResourceExhausted}
	TooManyParked    = Reason{"TOO_MANY_PARKED", connect.CodeResourceExhausted}

	StoreUnavailable   = Reason{"STORE_UNAVAILABLE", connect.CodeUnavailable}
	ServiceUnavailable = Reason{"SERVICE_UNAVAILABLE", connect.CodeUnavailable}
	AuthUnavailable    = Reason{"AUTH_UNAVAILABLE", connect.CodeUnavailable}
	Deleting           = Reason{"DELETING", connect.CodeUnavailable}
	Draining           = Reason{"DRAINING", connect.CodeUnavailable}

	Internal = Reason{"INTERNAL", connect.CodeInternal}
)

// Errorf returns an error with this reason. The message goes to the caller.
func (r Reason) Errorf(format string, args ...any) *connect.Error {
	err := connect.NewError(r.Code, fmt.Sprintf(format, args...))
	// Packing fails only on invalid UTF-8, and both strings are constants.
	detail, _ := connectproto.NewErrorDetail(&errdetails.ErrorInfo{Reason: r.Name, Domain: Domain})
	return err.WithDetail(detail)
}

// Is reports whether err, local or remote, has this reason.
func (r Reason) Is(err error) bool { return err != nil && ReasonOf(err) == r.Name }

// IsUnavailable reports whether err is an outage, which may pass.
func IsUnavailable(err error) bool {
	return err != nil && connect.CodeOf(err) == connect.CodeUnavailable
}

// ReasonOf returns the name of err's reason, or "" if it has none.
func ReasonOf(err error) string {
	if info := detailOf[*errdetails.ErrorInfo](err); info.GetDomain() == Domain {
		return info.GetReason()
	}
	return ""
}

// MessageOf returns the message of a refusal without its code, or "" if err is none.
func MessageOf(err error) string {
	if refusal, ok := errors.AsType[*connect.Error](err); ok {
		return refusal.Message()
	}
	return ""
}

// RetryAfter tells the caller when to try again, in a google.rpc.RetryInfo.
func RetryAfter(err *connect.Error, delay time.Duration) *connect.Error {
	detail, _ := connectproto.NewErrorDetail(&errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})
	return err.WithDetail(detail)
}

// RetryDelayOf returns the delay that RetryAfter gave err, or 0.
func RetryDelayOf(err error) time.Duration {
	return detailOf[*errdetails.RetryInfo](err).GetRetryDelay().AsDuration()
}

func detailOf[Detail proto.Message](err error) (none Detail) {
	rpcErr, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return none
	}
	for _, detail := range rpcErr.Details() {
		message, _ := connectproto.UnmarshalErrorDetail(detail)
		if found, ok := message.(Detail); ok {
			return found
		}
	}
	return none
}
