package workload

import (
	"context"
	"errors"
	"io"
	"time"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// read is one connection. It lasts until the time is up or more returns false, and returns the last cursor.
func (a *api) read(ctx context.Context, limit time.Duration, request *v1.EventsRequest, more func(*v1.EventsResponse) bool) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(limit, cancel).Stop()
	cursor := request.GetCursor()
	stream, err := a.Events(ctx, request)
	if err != nil {
		return cursor, err
	}
	defer stream.Close()
	for {
		event, err := stream.Receive()
		if err != nil {
			return cursor, err
		}
		if cursor = event.GetCursor(); !more(event) {
			return cursor, nil
		}
	}
}

// watch follows a whole session for a while.
func (a actor) watch(ctx context.Context) { a.reconnect(ctx, "", 8, 3) }

// follow reads one turn's events.
func (a actor) follow(ctx context.Context, turnID string) { a.reconnect(ctx, turnID, 4, 25) }

func (a actor) reconnect(ctx context.Context, turnID string, connections int, hangUpPercent float64) {
	var cursor string
	for range connections {
		var err error
		cursor, err = a.read(ctx, 100*time.Millisecond+a.upTo(time.Second), &v1.EventsRequest{SessionId: a.sessionID, TurnId: turnID, Cursor: cursor},
			func(*v1.EventsResponse) bool { return !a.percent(hangUpPercent) })
		switch {
		case fault.CursorExpired.Is(err):
			cursor = ""
		case errors.Is(err, io.EOF) && turnID != "":
			return
		case err != nil:
			sleep(ctx, 25*time.Millisecond)
		}
	}
}
