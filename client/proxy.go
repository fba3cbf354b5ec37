package client

import (
	"context"
	"fmt"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// proxyError classifies a failure that has no reason, and so is not sessiond's, by its HTTP status.
// Connect takes most statuses for a broken connection, which would be retried for ever.
// It returns nil where Connect's code says enough. ctx is the call's, from [connect.NewClientContext].
func proxyError(ctx context.Context) *Error {
	info, ok := connecthttp.ClientInfoForContext(ctx)
	if !ok {
		return nil
	}
	switch status := info.ResponseStatus(); status {
	case 0, http.StatusOK, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, statusClientClosedRequest:
		return nil
	default:
		return statusError(status, limits.RequestBytes)
	}
}

var (
	errNoFileRoute = &Error{Code: connect.CodeUnimplemented, Message: "the reply is not that of a sessiond gateway that keeps files"}
	errPastTheEnd  = refusal(fault.InvalidField, "the range begins past the file's last byte")
)

// fileStatusError is proxyError for a file's route, where Connect gives no code.
func fileStatusError(status int) *Error {
	e := statusError(status, limits.FileBytes)
	switch status {
	case http.StatusUnauthorized:
		e.Code = connect.CodeUnauthenticated
	case http.StatusForbidden:
		e.Code = connect.CodePermissionDenied
	case http.StatusNotFound:
		return errNoFileRoute
	case http.StatusRequestedRangeNotSatisfiable:
		return errPastTheEnd
	}
	return e
}

func statusError(status, maxBodyBytes int) *Error {
	text := fmt.Sprintf("HTTP status %d %s", status, http.StatusText(status))
	switch status {
	case http.StatusRequestEntityTooLarge:
		return refusal(fault.TooLarge, "a proxy refused the request with %s: its limit on bodies must allow %d MiB", text, maxBodyBytes>>20)
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return &Error{Code: connect.CodeUnimplemented, Message: "the server or a proxy does not support the request: " + text}
	}
	if status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests {
		return &Error{Code: connect.CodeUnavailable, Reason: ErrUnavailable, Message: "cannot reach sessiond: " + text}
	}
	return &Error{Code: connect.CodeFailedPrecondition, Message: "a proxy refused the request with " + text}
}

// refuseRedirect leaves a redirect to proxyError. Following it would turn the call into a GET, as of a login page.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Connect's status for a cancelled call.
const statusClientClosedRequest = 499
