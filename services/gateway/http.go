package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"connectrpc.com/grpcreflect/v2"
	"github.com/dimchansky/utfbom"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/limits"
)

// Compressing a small reply costs more than sending it.
const compressFromBytes = 32 << 10

// Handler serves the public API: Connect, gRPC with reflection, and server-sent events.
func (g *Gateway) Handler() http.Handler {
	server := connect.NewServer(g.guard, explainBadRequests)
	sessionv1.RegisterTurnServiceHandler(server, g)
	sessionv1.RegisterHolderServiceHandler(server, g)
	sessionv1.RegisterRecordServiceHandler(server, g)
	sessionv1.RegisterTaskServiceHandler(server, g)
	grpcreflect.Register(server)

	mux := http.NewServeMux()
	connecthttp.Mount(mux, server,
		connecthttp.WithCodecs(connectproto.NewBinaryCodec(), newJSONCodec()),
		connecthttp.WithReadMaxBytes(limits.RequestBytes),
		connecthttp.WithCompressMinBytes(compressFromBytes))
	mux.HandleFunc("GET /v1/sessions/{sessionId}/events", g.serveSSE)
	// ServeMux takes a segment that is one escaped slash for the end of the path, which no wildcard matches.
	mux.HandleFunc("GET /v1/sessions/%2F/events", func(w http.ResponseWriter, r *http.Request) {
		r.SetPathValue("sessionId", "/")
		g.serveSSE(w, r)
	})
	return mux
}

// jsonCodec takes a body that an editor saved with a byte order mark. It refuses an
// unknown field, because ignoring a misspelt idempotencyKey would run a turn twice.
type jsonCodec struct{ *connectproto.JSONCodec }

func newJSONCodec() jsonCodec {
	codec := connectproto.NewJSONCodec()
	codec.UnmarshalOptions.DiscardUnknown = false
	return jsonCodec{codec}
}

func (c jsonCodec) UnmarshalRead(ctx context.Context, src io.Reader, message any) error {
	return c.JSONCodec.UnmarshalRead(ctx, utfbom.SkipOnly(src), message)
}

// explainBadRequests gives a reason to the refusals of the transport, like those of the handlers.
func explainBadRequests(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		err := next(ctx, spec, stream)
		refusal, ok := errors.AsType[*connect.Error](err)
		switch {
		case !ok || fault.ReasonOf(err) != "":
		case refusal.Code() == connect.CodeInvalidArgument:
			return fault.InvalidField.Errorf("%s", refusal.Message())
		case refusal.Code() == connect.CodeResourceExhausted:
			return fault.TooLarge.Errorf("the request is too large: %s", refusal.Message())
		}
		return err
	}
}
