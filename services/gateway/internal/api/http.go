package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"connectrpc.com/grpcreflect/v2"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/console"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// Compressing a small reply costs more than sending it.
const compressFromBytes = 32 << 10

// Handler serves the public API: Connect, gRPC with reflection, server-sent events and files. It serves the console too.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	s.mount(mux)
	return s.Budget.Handler(declareLengths(explainMediaTypes(deferFlushes(mux))))
}

// Routes returns the pattern of everything that Handler serves, so that a test can show that none is left open.
func Routes() []string {
	var routes routeList
	new(Server).mount(&routes)
	return routes
}

type routeList []string

func (l *routeList) Handle(pattern string, _ http.Handler) { *l = append(*l, pattern) }

func (s *Server) mount(mux connecthttp.ServeMux) {
	server := connect.NewServer(s.guard, explainBadRequests)
	sessionv1.RegisterTurnServiceHandler(server, s)
	sessionv1.RegisterHolderServiceHandler(server, s)
	sessionv1.RegisterWorkerServiceHandler(server, workerService{s})
	sessionv1.RegisterRecordServiceHandler(server, s)
	sessionv1.RegisterTaskServiceHandler(server, s)
	sessionv1.RegisterAccessServiceHandler(server, s)
	grpcreflect.Register(server)

	connecthttp.Mount(mux, server,
		connecthttp.WithCodecs(binaryCodec{connectproto.NewBinaryCodec()}, newJSONCodec()),
		connecthttp.WithCompressors(markingGzip{gzipCompressor}),
		connecthttp.WithReadMaxBytes(limits.RequestBytes),
		connecthttp.WithCompressMinBytes(compressFromBytes))
	handleSessionRoute(mux, http.MethodGet, "events", s.serveSSE)
	// {name} would not match a name that is a slash.
	handleSessionRoute(mux, http.MethodPut, "files/{name...}", s.servePutFile)
	handleSessionRoute(mux, http.MethodGet, "files/{name...}", s.serveGetFile)
	mux.Handle("GET "+console.Prefix, console.Handler(s.signIn))
	mux.Handle("GET /console", http.HandlerFunc(console.Redirect))
	mux.Handle("GET /{$}", http.HandlerFunc(console.Redirect))
}

// signIn is looked up at each call, since Routes mounts a Server that has no Gate.
func (s *Server) signIn(ctx context.Context) (*auth.SignIn, error) {
	return s.Gate.Authenticator.SignIn(ctx)
}

// handleSessionRoute serves a path below a session's.
func handleSessionRoute(mux connecthttp.ServeMux, method, path string, serve http.HandlerFunc) {
	mux.Handle(method+" /v1/sessions/{sessionId}/"+path, serve)
	// ServeMux takes a segment that is one escaped slash for the end of the path, which no wildcard matches.
	mux.Handle(method+" /v1/sessions/%2F/"+path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.SetPathValue("sessionId", "/")
		serve(w, r)
	}))
}

// explainBadRequests gives a reason to the refusals of the transport, like those of the handlers.
func explainBadRequests(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		err := next(ctx, spec, stream)
		refusal, ok := errors.AsType[*connect.Error](err)
		switch {
		case !ok || fault.ReasonOf(err) != "":
		case errors.Is(err, errTooManyValues):
			return fault.TooLarge.Errorf("the request has far more items than the limit of %d", limits.ItemsPerRequest)
		case errors.Is(err, errInflatesPast):
			return fault.TooLarge.Errorf("the request is too large: it inflates to more than the limit of %d bytes", limits.RequestBytes)
		case refusal.Code() == connect.CodeInvalidArgument:
			return badRequest(refusal.Message())
		case refusal.Code() == connect.CodeResourceExhausted:
			return fault.TooLarge.Errorf("the request is too large: %s", refusal.Message())
		}
		return err
	}
}

// badRequest tidies a decoder's complaint, which quotes what it cannot take, however long or garbled.
func badRequest(complaint string) *connect.Error {
	return fault.InvalidField.Errorf("%.1000s", strings.ToValidUTF8(complaint, "\uFFFD"))
}
