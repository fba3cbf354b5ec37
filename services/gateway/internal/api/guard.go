package api

import (
	"context"
	"math"
	"strconv"

	"connectrpc.com/connect/v2"

	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// guard admits every RPC.
func (s *Server) guard(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		info, _ := connect.CallInfoForServerContext(ctx)
		token := auth.BearerToken(info.RequestHeader().Get("Authorization"))
		ctx = s.Gate.Telemetry.Join(ctx, telemetry.Headers{Header: info.RequestHeader()})
		if spec.StreamType != connect.StreamTypeUnary {
			forbidBuffering(info.ResponseHeader().Set)
		}
		err := s.Gate.Admit(ctx, spec.Procedure, token, func(ctx context.Context) error {
			return next(ctx, spec, &guardedStream{ServerStream: stream, ctx: ctx, server: s, spec: spec})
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
	ctx    context.Context //nolint:containedctx // It lives for one call.
	server *Server
	spec   connect.Spec
	// sessionID is the one that the request names.
	sessionID string
}

func (s *guardedStream) Receive(request any) error {
	if err := s.ServerStream.Receive(request); err != nil {
		return err
	}
	s.sessionID = admit.SessionNamedBy(request)
	return s.server.allow(s.ctx, request)
}

// Send cuts a user's reply down. A stream of events does that for itself.
func (s *guardedStream) Send(reply any) (err error) {
	if s.spec.StreamType == connect.StreamTypeUnary && admit.CallOf(s.ctx).IsUser() {
		if s.spec.IdempotencyLevel == connect.IdempotencyNoSideEffects {
			err = s.server.checkStillOwned(s.ctx, s.sessionID)
		}
		if err == nil {
			reply, err = replyForUser(reply)
		}
	}
	if err != nil {
		return err
	}
	return s.ServerStream.Send(reply)
}

// allow checks what depends on the request itself.
func (s *Server) allow(ctx context.Context, request any) error {
	caller := admit.CallOf(ctx)
	if err := caller.Allow(request); err != nil {
		return err
	}
	if err := s.allowReach(ctx, request); err != nil {
		return err
	}
	return caller.Park(request)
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
