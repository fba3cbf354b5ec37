package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"go.opentelemetry.io/otel/propagation"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
)

var (
	httpErrors = connecthttp.NewErrorWriter()
	sseCodec   = newJSONCodec()
)

// serveSSE serves Events as server-sent events.
func (s *Server) serveSSE(w http.ResponseWriter, r *http.Request) {
	lastEventID := r.Header.Get("Last-Event-ID")
	sink := &sseSink{ctx: r.Context(), w: w}
	req := &sessionv1.EventsRequest{
		SessionId: r.PathValue("sessionId"),
		TurnId:    r.URL.Query().Get("turnId"),
		// A browser reconnects to the URL it began with, so its header is the newer of the two.
		Cursor: cmp.Or(lastEventID, r.URL.Query().Get("cursor")),
	}
	req.Changes = strings.EqualFold(r.URL.Query().Get("changes"), "true")
	token, err := sseToken(r)
	if err == nil {
		req.Follow, err = sseFollow(r.URL.Query().Get("follow"))
	}
	if err == nil {
		ctx := s.Gate.Telemetry.Join(r.Context(), propagation.HeaderCarrier(r.Header))
		err = s.Gate.Admit(ctx, sessionv1.TurnServiceEventsProcedure, token, func(ctx context.Context) error {
			if err := s.allow(ctx, req); err != nil {
				return err
			}
			return s.streamEvents(ctx, req, sink)
		})
	}
	explainRefusal(err, w.Header().Set)

	// Nothing is left to tell a client that cannot be written to.
	switch transient := connect.CodeOf(err) == connect.CodeUnavailable || fault.RetryDelayOf(err) > 0; {
	case err == nil && !sink.opened:
		w.WriteHeader(http.StatusNoContent) // This is what stops an EventSource from reconnecting.
	case err == nil:
	case transient && (sink.opened || lastEventID != ""):
		// An EventSource gives up on an error status, but reconnects when a stream ends.
		_ = sink.write(": %s\n\n", fault.ReasonOf(err))
	case sink.opened || fault.CursorExpired.Is(err):
		sink.fail(err)
	default:
		_ = httpErrors.Write(w, r, err)
	}
}

func sseFollow(name string) (sessionv1.Follow, error) {
	number, known := sessionv1.Follow_value[strings.ToUpper(name)]
	return sessionv1.Follow(number), check.That(known || name == "", "follow must be FOLLOW_TO_END or FOLLOW_TO_QUESTION")
}

// sseToken also takes a token from the URL, since an EventSource cannot set headers.
// URLs end up in logs, so that one must be short-lived and narrow.
func sseToken(r *http.Request) (string, error) {
	inURL := r.URL.Query().Get("token")
	if inURL != "" && !auth.IsEventsToken(inURL) {
		return "", fault.Unauthenticated.Errorf("only a token from CreateEventsToken may go in the URL")
	}
	return cmp.Or(auth.BearerToken(r.Header.Get("Authorization")), inURL), nil
}

type sseSink struct {
	ctx    context.Context
	w      http.ResponseWriter
	opened bool
}

// Send is safe for any text: JSON escapes the line breaks that would end the field.
func (s *sseSink) Send(event *sessionv1.EventsResponse) error {
	text := bytes.NewBufferString("id: " + event.GetCursor() + "\ndata: ")
	if err := sseCodec.MarshalWrite(s.ctx, text, event); err != nil {
		return err
	}
	text.WriteString("\n\n")
	s.open()
	_, err := text.WriteTo(s.w)
	return err
}

func (s *sseSink) Idle(keepAlive bool) error {
	if !s.opened || keepAlive {
		if err := s.write(": keep-alive\n\n"); err != nil {
			return err
		}
	}
	return http.NewResponseController(s.w).Flush()
}

func (s *sseSink) fail(err error) {
	if refusal, ok := errors.AsType[*connect.Error](err); ok {
		data, _ := json.Marshal(map[string]string{"code": refusal.Code().String(), "reason": fault.ReasonOf(err), "message": refusal.Message()})
		_ = s.write("event: error\ndata: %s\n\n", data)
	}
}

func (s *sseSink) write(format string, args ...any) error {
	s.open()
	_, err := fmt.Fprintf(s.w, format, args...)
	return err
}

func (s *sseSink) open() {
	if !s.opened {
		s.opened = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-store")
		forbidBuffering(s.w.Header().Set)
	}
}
