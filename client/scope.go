package client

import "context"

// A scope is a context together with the function that cancels it.
type scope struct {
	context.Context
	cancel context.CancelCauseFunc
}

func newScope(parent context.Context) *scope {
	ctx, cancel := context.WithCancelCause(parent)
	return &scope{ctx, cancel}
}

// newScopeUntil returns a scope that also ends when other does, and with its cause.
func newScopeUntil(parent, other context.Context) *scope {
	ctx, cancel := context.WithCancelCause(parent)
	if other.Err() != nil {
		cancel(context.Cause(other))
	}
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return &scope{ctx, func(cause error) {
		stop()
		cancel(cause)
	}}
}
