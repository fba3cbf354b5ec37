package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/encoding/protojson"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/fault"
)

var httpErrors = connecthttp.NewErrorWriter()

// serveSSE serves Events as server-sent events.
func (g *Gateway) serveSSE(w http.ResponseWriter, r *http.Request) {
	lastEventID := r.Header.Get("Last-Event-ID")
	sink := &sseSink{w: w}
	err := g.streamEvents(r.Context(), &sessionv1.EventsRequest{
		SessionId: r.PathValue("sessionId"),
		TurnId:    r.URL.Query().Get("turnId"),
		// A browser reconnects to the URL it began with, so its header is the newer of the two.
		Cursor: cmp.Or(lastEventID, r.URL.Query().Get("cursor")),
	}, sink)

	// Nothing is left to tell a client that cannot be written to.
	switch transient := connect.CodeOf(err) == connect.CodeUnavailable; {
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

type sseSink struct {
	w      http.ResponseWriter
	opened bool
}

// Send is safe for any text: JSON escapes the line breaks that would end the field.
func (s *sseSink) Send(event *sessionv1.EventsResponse) error {
	data, err := protojson.Marshal(event)
	if err != nil {
		return err
	}
	return s.write("id: %s\ndata: %s\n\n", event.GetCursor(), data)
}

func (s *sseSink) Idle(afterPoll bool) error {
	if !s.opened || afterPoll {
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
	if !s.opened {
		s.opened = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	}
	_, err := fmt.Fprintf(s.w, format, args...)
	return err
}
