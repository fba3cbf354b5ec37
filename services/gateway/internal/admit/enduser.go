package admit

import (
	"cmp"
	"errors"
	"slices"

	"connectrpc.com/connect/v2"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// IfGeneration returns the one generation of its session that an end user's call may touch, since the id
// may go to another owner after a delete. It is nil for other callers, and if the call names no session of the user's.
func (c *Call) IfGeneration() *int64 {
	if c.SessionID != "" {
		return new(c.Generation)
	}
	return c.ownedGeneration
}

// NoteOwned says that the session which a user's call names was that user's in a generation.
func (c *Call) NoteOwned(generation int64) { c.ownedGeneration = &generation }

// fieldBeyondUsers returns a field that a request has set, and that only a backend may.
func fieldBeyondUsers(request any, owner string) string {
	if named, ok := request.(interface{ GetOwner() string }); ok && cmp.Or(named.GetOwner(), owner) != owner {
		return "another owner"
	}
	if labelled, ok := request.(interface{ GetLabels() map[string]string }); ok && len(labelled.GetLabels()) > 0 {
		return "labels"
	}
	switch request := request.(type) {
	case *sessionv1.SubmitRequest:
		// Resuming a suspension is a way to approve it.
		return cmp.Or(nameIf(request.GetMaxAttempts() != 0, "maxAttempts"), nameIf(request.GetResumes() != "", "resumes"))
	case *sessionv1.AnswerRequest:
		return cmp.Or(nameIf(request.GetOnBehalfOf() != "", "onBehalfOf"), nameIf(request.GetRemember() == sessionv1.Scope_SCOPE_AGENT, "SCOPE_AGENT"))
	case *sessionv1.UpdateRecordRequest:
		return nameIf(len(request.GetRemoveLabels()) > 0, "removeLabels")
	// Whether a chosen id is free would tell of others' sessions.
	case *sessionv1.CreateRecordRequest:
		return nameIf(request.GetSessionId() != "", "sessionId")
	case *sessionv1.ForkRecordRequest:
		return nameIf(request.GetNewSessionId() != "", "newSessionId")
	case *sessionv1.ListGrantsRequest, *sessionv1.RevokeGrantRequest:
		_, named := AgentNamedBy(request)
		return nameIf(named, "agent")
	default:
		return ""
	}
}

func nameIf(set bool, name string) string {
	if set {
		return name
	}
	return ""
}

// IsEndUser reports whether the caller is a browser or a phone, with a user token or an events token.
func IsEndUser(who *auth.Identity) bool {
	return who.IsUser() || slices.Contains(who.Roles, auth.EventsReader)
}

// The messages of these reasons speak only of the request and its token. Others may quote stored data, or describe the deployment.
var reasonsAboutTheRequest = []fault.Reason{
	fault.Unauthenticated, fault.PermissionDenied, fault.InvalidField, fault.TurnNotFound, fault.CursorExpired,
}

// These speak of no more than a user's own sessions and limits.
var reasonsAboutTheUser = append([]fault.Reason{
	fault.SessionNotFound, fault.WaitNotFound, fault.FileNotFound, fault.WaitCancelled, fault.AlreadyAnswered, fault.NotRetryable, fault.Busy, fault.QueueFull,
	fault.KeyReused, fault.SessionExists, fault.VersionMismatch, fault.TooLarge, fault.QuotaExceeded, fault.RateLimited,
}, reasonsAboutTheRequest...)

// errorFor gives an end user an error's code, reason and retry delay, and its message only if that is about the request.
func errorFor(who *auth.Identity, err error) error {
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok || !IsEndUser(who) {
		return err
	}
	told := reasonsAboutTheRequest
	if who.IsUser() {
		told = reasonsAboutTheUser
	}
	if slices.ContainsFunc(told, func(reason fault.Reason) bool { return reason.Is(err) }) {
		return err
	}
	return withMessage(refusal, cmp.Or(fault.ReasonOf(err), refusal.Code().String()))
}

func withMessage(err *connect.Error, message string) *connect.Error {
	changed := connect.NewError(err.Code(), message)
	for _, detail := range err.Details() {
		changed = changed.WithDetail(detail)
	}
	return changed
}
