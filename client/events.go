package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"connectrpc.com/connect/v2"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A stream that lasted this long had been open, rather than refused.
const settledStream = 2 * time.Second

// An EventFilter narrows [Client.Events]. The zero value follows the whole
// session from the oldest event that is kept.
type EventFilter struct {
	// TurnID selects one turn, and ends the sequence with its result.
	TurnID string
	// Cursor is that of the last event already seen.
	Cursor string
	// Follow goes on past TurnID's result, with the turns that follow from it.
	Follow Follow
}

// Events yields a session's events in order, each once, as they happen. It
// resumes by itself after a disconnect, on any gateway. If events expired before
// they were read, it fails with [ErrCursorExpired]. An error ends the sequence,
// and leaving the loop stops no turn.
func (c *Client) Events(ctx context.Context, sessionID string, filter EventFilter) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		r := eventReader{client: c, sessionID: sessionID, filter: filter, yield: yield}
		err := checkRequest(r.request())
		for err == nil && !r.done {
			sent := time.Now()
			if err = retry(ctx, "Events", c.retryWindow, func() error { return r.connect(ctx) }); err == nil && !r.done {
				pace(ctx, sent)
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

type eventReader struct {
	client    *Client
	sessionID string
	filter    EventFilter // its cursor and turn follow the events
	yield     func(*Event, error) bool

	done bool
	// refused means that the last stream ended for its token.
	refused bool
}

func (r *eventReader) request() *sessionv1.EventsRequest {
	return &sessionv1.EventsRequest{SessionId: r.sessionID, TurnId: r.filter.TurnID, Cursor: r.filter.Cursor, Follow: r.filter.Follow}
}

// connect reads one stream. It returns nil if the gateways have shown that they
// work, so that only an unbroken run of failures uses up the retries.
func (r *eventReader) connect(ctx context.Context) error {
	opened := time.Now()
	progressed, err := r.read(ctx)
	refusedBefore := r.refused
	r.refused = errors.Is(err, ErrUnauthenticated)
	switch {
	case r.refused && (!refusedBefore || progressed || time.Since(opened) >= settledStream):
		return nil // A stream ends with its token, and the next one gets a fresh token from the source.
	case !isTransient(err):
		r.done = true
		return err
	case progressed:
		return nil
	case !errors.Is(err, ErrUnavailable) || time.Since(opened) < min(settledStream, r.client.callTimeout):
		return err
	}
	// A quiet session and a hung gateway look alike on a stream, so ask.
	_, err = attempt(ctx, r.client, r.client.callTimeout, r.client.records.GetStatus, &sessionv1.GetStatusRequest{SessionId: r.sessionID})
	if errors.Is(err, ErrUnavailable) {
		return err
	}
	return nil
}

// read yields the events of one stream, and returns nil if no more are wanted or
// to come. It drops a stream that stays silent, which costs nothing, since the
// next starts at the cursor.
func (r *eventReader) read(ctx context.Context) (progressed bool, err error) {
	ctx, _ = connect.NewClientContext(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := 2 * r.client.callTimeout
	silence := time.AfterFunc(patience, cancel)
	defer silence.Stop()

	stream, err := r.client.turns.Events(ctx, r.request())
	if err != nil {
		return false, r.client.translate(ctx, err)
	}
	defer func() {
		cancel() // or Close would wait to drain the stream
		_ = stream.Close()
	}()
	for {
		event, err := stream.Receive()
		if errors.Is(err, io.EOF) { // Connect turns the EOF of a cut connection into io.ErrUnexpectedEOF.
			return progressed, nil
		} else if err != nil {
			return progressed, r.client.translate(ctx, err)
		}
		silence.Stop()
		r.client.reached.Store(true)
		progressed, r.filter.Cursor = true, event.GetCursor()
		if r.filter.Follow != 0 {
			r.filter.TurnID = cmp.Or(event.GetTurnId(), r.filter.TurnID)
		}
		// Only the gateway knows where a chain ends.
		isResult := r.filter.TurnID != "" && r.filter.Follow == 0 && event.GetKind() == EventTurnResult
		if wanted := r.yield(event, nil); isResult {
			// Only a stream that is read to its end leaves its connection for the next call.
			silence.Reset(minPollInterval)
			_, _ = stream.Receive()
			return true, nil
		} else if !wanted {
			return true, nil
		}
		silence.Reset(patience)
	}
}
