package gateway

import (
	"cmp"
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// A cursor holds the epoch and seq of a position.
var cursors = token.Kind[[2]uint64]{Field: "cursor", Purpose: "one that this session's events carried"}

// An eventSink is the client's end of a stream.
type eventSink interface {
	Send(*sessionv1.EventsResponse) error
	// Idle is called before each wait. afterPoll means that nothing has rung for a while.
	Idle(afterPoll bool) error
}

type connectSink struct {
	sessionv1.TurnServiceEventsServerStream
}

func (s connectSink) Idle(bool) error { return s.SendHeaders() }

// Events implements TurnService.
func (g *Gateway) Events(ctx context.Context, req *sessionv1.EventsRequest, stream sessionv1.TurnServiceEventsServerStream) error {
	return g.streamEvents(ctx, req, connectSink{stream})
}

// A follower reads one session's stream for one client. It pulls, so a slow client holds up nobody else.
type follower struct {
	*Gateway
	reader *auth.Identity
	sink   eventSink
	key    string
	// after is nil until the session has a stream.
	after   *signalv1.Position
	resumed bool
	// allowedBefore is the first generation whose agent has not been checked.
	allowedBefore int64

	// The fields below are for following one turn.
	turnID     string
	generation int64
	// settled means that the stream will get nothing more of the turn. ended is nil if the turn is gone too.
	settled bool
	ended   *sessionv1.Turn
	// endedIn is the ledger's head as it was read with ended.
	endedIn *idempotencyv1.Head
}

func (g *Gateway) streamEvents(ctx context.Context, req *sessionv1.EventsRequest, sink eventSink) error {
	f := &follower{Gateway: g, reader: visitOf(ctx).Identity, sink: sink, key: keyOf(ctx, req.GetSessionId()), turnID: req.GetTurnId(), resumed: req.GetCursor() != ""}
	cursor, err := cursors.OpenOptional(f.key, req.GetCursor())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.OptionalID("turnId", f.turnID), err); err != nil {
		return err
	}
	if f.resumed {
		f.after = &signalv1.Position{Epoch: cursor[0], Seq: int64(cursor[1])}
	}
	listener := g.bells.Listen(f.key, bells.Event, bells.Evict)
	defer listener.Close()

	if isEventsToken(f.reader) {
		generation, err := g.currentGeneration(ctx, f.key)
		if err := cmp.Or(err, checkGeneration(f.reader, generation)); err != nil {
			return err
		}
	}
	// With a cursor, the stream itself tells a reader that the turn was deleted or has expired.
	if f.generation, err = f.lookAtTurn(ctx); err != nil && (!f.resumed || !fault.TurnNotFound.Is(err)) {
		return err
	}
	return f.follow(ctx, listener)
}

func (f *follower) follow(ctx context.Context, listener *bells.Listener) error {
	poll := time.NewTicker(f.config.PollInterval)
	defer poll.Stop()
	for polled := false; ; {
		if done, err := f.sendNew(ctx); done || err != nil {
			return err
		}
		if f.settled {
			return f.sendExpiredResult()
		}
		if err := f.sink.Idle(polled); err != nil {
			return err
		}
		wake := visitOf(ctx).sleep()
		select {
		case <-listener.Rung():
			wake()
			polled = false
		case <-poll.C:
			wake()
			polled = true
			if _, err := f.lookAtTurn(ctx); err != nil && !fault.TurnNotFound.Is(err) {
				return err
			}
		case <-f.draining:
			wake()
			return errDraining()
		case <-ctx.Done():
			wake()
			return ctx.Err()
		}
		if err := f.lapsed(ctx); err != nil {
			return err
		}
	}
}

func errDraining() error {
	return fault.Draining.Errorf("this gateway is shutting down: resume from the last cursor")
}

// lookAtTurn settles the turn if it has ended, so that the next read is sure to find its result.
func (f *follower) lookAtTurn(ctx context.Context) (generation int64, err error) {
	if f.turnID == "" {
		return 0, nil
	}
	view, err := f.findTurn(ctx, f.key, f.turnID)
	f.settled = fault.TurnNotFound.Is(err)
	if turn := view.GetEntry().GetTurn(); hasEnded(turn) {
		f.settled, f.ended, f.endedIn = true, turn, view.GetHead()
		err = f.settle(ctx, f.key, view)
	}
	return view.GetHead().GetGeneration(), err
}

// sendNew sends all that follows f.after, and reports whether that ended the stream.
func (f *follower) sendNew(ctx context.Context) (done bool, err error) {
	for {
		page, err := f.signals.Read(ctx, &signalv1.ReadRequest{SessionKey: f.key, After: f.after, TurnId: f.turnID})
		if err != nil {
			return false, err
		}
		f.after = page.GetNext()
		for _, event := range page.GetEvents() {
			evict := event.GetKind() == sessionv1.EventKind_EVENT_KIND_EVICT
			if evict && event.GetGeneration() < f.generation {
				continue // The end of an earlier session with this id says nothing about the turn.
			}
			if event.GetGeneration() < f.reader.Generation {
				continue // An earlier session with this id is not the events token's.
			}
			if err := f.allowGeneration(ctx, event); err != nil {
				return false, err
			}
			if err := f.send(event); err != nil {
				return false, err
			}
			if f.turnID != "" && (evict || event.GetKind() == sessionv1.EventKind_EVENT_KIND_TURN_RESULT) {
				return true, nil
			}
			if evict && isEventsToken(f.reader) {
				return false, errSessionDeleted()
			}
		}
		switch {
		case !page.GetMore():
			return false, nil
		case f.isDraining():
			return false, errDraining()
		case ctx.Err() != nil:
			return false, ctx.Err()
		}
		// A reader that stays behind never waits, so its token is checked here too.
		if err := f.lapsed(ctx); err != nil {
			return false, err
		}
	}
}

// allowGeneration checks the caller's reach again for each generation, since the id may have gone to another agent.
func (f *follower) allowGeneration(ctx context.Context, event *signalv1.Event) error {
	if err := checkGeneration(f.reader, event.GetGeneration()); err != nil {
		return err
	}
	if event.GetGeneration() < f.allowedBefore || event.GetKind() == sessionv1.EventKind_EVENT_KIND_EVICT {
		return nil
	}
	_, sessionID := keys.Split(f.key)
	if reached, err := f.reaches(ctx, sessionID); !reached {
		return cmp.Or(err, errOutOfReach())
	}
	f.allowedBefore = event.GetGeneration() + 1
	return nil
}

// sendExpiredResult ends the stream of a turn whose events are gone with the ledger's copy of its result.
// A resumed stream has had the result already: it would otherwise have been read, or reported as expired.
func (f *follower) sendExpiredResult() error {
	if f.resumed || f.ended == nil {
		return nil
	}
	if err := checkGeneration(f.reader, f.endedIn.GetGeneration()); err != nil {
		return err
	}
	if f.endedIn.GetClosedAt() != nil && f.endedIn.GetGeneration() < f.reader.Generation {
		return nil // The turn is of an earlier session with this id, whose delete is not complete.
	}
	return f.send(&signalv1.Event{
		Seq: f.after.GetSeq(), Kind: sessionv1.EventKind_EVENT_KIND_TURN_RESULT,
		TurnId: f.turnID, Attempt: f.ended.GetAttempt(), Turn: withoutInput(f.ended),
	})
}

func (f *follower) send(event *signalv1.Event) error {
	res := &sessionv1.EventsResponse{
		TurnId: event.GetTurnId(), Attempt: event.GetAttempt(), Kind: event.GetKind(),
		Data: cmp.Or(event.GetData(), event.GetTurn().GetAnswer()), Turn: turnFor(f.reader, event.GetTurn()),
	}
	if f.after != nil {
		res.Cursor = cursors.Seal(f.key, [2]uint64{f.after.GetEpoch(), uint64(event.GetSeq())})
	}
	return f.sink.Send(res)
}
