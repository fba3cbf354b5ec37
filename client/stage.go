package client

import (
	"context"
)

type stage struct {
	ctx context.Context
	end context.CancelCauseFunc
}

func newStage(parent context.Context) stage {
	ctx, end := context.WithCancelCause(parent)
	return stage{ctx, end}
}

// endWith also ends the stage when other ends, and with its cause, until stop is called.
func (s stage) endWith(other context.Context) (stop func() bool) {
	if other.Err() != nil {
		s.end(context.Cause(other))
	}
	return context.AfterFunc(other, func() { s.end(context.Cause(other)) })
}
