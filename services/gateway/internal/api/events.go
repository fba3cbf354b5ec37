package api

import (
	"cmp"
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// A cursor holds the epoch and seq of a position.
var cursors = token.Kind[[2]uint64]{Field: "cursor", Purpose: "one that this session's events carried"}

// An eventSink is the client's end of a stream.
type eventSink interface {
	Send(*sessionv1.EventsResponse) error
	// Idle is called before each wait. keepAlive asks for a sign of life, if the protocol has one.
	Idle(keepAlive bool) error
}

type connectSink struct {
	sessionv1.TurnServiceEventsServerStream
	flusher *flusher
}

func (s connectSink) Idle(bool) error { return cmp.Or(s.SendHeaders(), s.flusher.flushNow()) }

// Events implements TurnService.
func (s *Server) Events(ctx context.Context, req *sessionv1.EventsRequest, stream sessionv1.TurnServiceEventsServerStream) error {
	sink := connectSink{stream, flusherOf(ctx)}
	defer sink.flusher.pause()()
	return s.streamEvents(ctx, req, sink)
}

// A follower reads one session's stream for one client.
type follower struct {
	*Server
	reader    *admit.Call
	sink      eventSink
	key       string
	keepAlive *time.Ticker
	// after is nil until the session has a stream.
	after   *signalv1.Position
	resumed bool
	// firstGeneration is an end user's own, and otherwise 0.
	firstGeneration int64
	// allowedBefore is the first generation whose agent has not been checked.
	allowedBefore int64
	// changes means that the client has asked for CHANGED and KEEP_ALIVE.
	changes bool

	// The fields below are for following one turn.
	turnID     string
	generation int64
	// settled means that the stream will get nothing more of the turn. ended is nil if the turn is gone too.
	settled bool
	ended   *sessionv1.Turn
	// endedIn is the ledger's head as it was read with ended.
	endedIn *idempotencyv1.Head

	// The fields below are for following a chain. sent is the position of the last event that the client has, if any.
	chained, evicted bool
	sent             *signalv1.Position
	// joined means that the turn took the input of the one before, whose result has told how both ended.
	joined bool
}

func (s *Server) streamEvents(ctx context.Context, req *sessionv1.EventsRequest, sink eventSink) error {
	f := &follower{Server: s, reader: admit.CallOf(ctx), sink: sink, key: keyOf(ctx, req.GetSessionId()), turnID: req.GetTurnId(), resumed: req.GetCursor() != ""}
	cursor, err := cursors.OpenOptional(f.key, req.GetCursor())
	f.chained = req.GetFollow() != sessionv1.Follow_FOLLOW_UNSPECIFIED
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.OptionalID("turnId", f.turnID),
		check.Enum("follow", req.GetFollow()),
		check.That(!f.chained || f.turnID != "", "follow needs a turnId"),
		check.That(!req.GetChanges() || f.turnID == "", "changes cannot go with turnId"),
		err,
	); err != nil {
		return err
	}
	if f.resumed {
		f.after = &signalv1.Position{Epoch: cursor[0], Seq: int64(cursor[1])}
		f.sent = f.after
	}
	if own := f.reader.IfGeneration(); own != nil {
		f.firstGeneration = *own
		generation, err := s.Protocol.Generation(ctx, f.key)
		if err := cmp.Or(err, checkGeneration(f.reader, generation)); err != nil {
			return err
		}
	}
	f.keepAlive = time.NewTicker(f.PollInterval)
	defer f.keepAlive.Stop()
	switch {
	case f.chained:
		return f.streamChain(ctx, req.GetFollow())
	case req.GetChanges():
		return f.streamChanges(ctx)
	default:
		return f.stream(ctx)
	}
}

// stream sends the session's events, or those of f.turnID up to its result.
func (f *follower) stream(ctx context.Context) (err error) {
	var ledgerChanged <-chan struct{}
	if f.turnID != "" {
		// A gateway may die between ending the turn and publishing its result.
		listener := f.Hub.Listen(f.key, bellkind.LedgerChanged)
		defer listener.Close()
		ledgerChanged = listener.Rung()
		// With a cursor, the stream itself tells a reader that the turn was deleted or has expired.
		if f.generation, err = f.checkTurn(ctx); err != nil && (!f.resumed || !fault.TurnNotFound.Is(err)) {
			return err
		}
	}
	if done, err := f.follow(ctx, ledgerChanged); done || err != nil {
		return err
	}
	if done, err := f.readToEnd(ctx); done || err != nil {
		return err
	}
	return f.sendExpiredResult(ctx)
}

// follow sends the pages that the gateway reads for all its readers, until the stream is done or the turn is settled.
func (f *follower) follow(ctx context.Context, ledgerChanged <-chan struct{}) (done bool, err error) {
	shared := f.SharedEvents.Open(f.key)
	defer shared.Close()
	for asked := false; !f.settled && !done && err == nil; {
		if !asked {
			shared.Ask(f.after, f.turnID)
		}
		var page *signalv1.ReadResponse
		page, err = f.sleep(ctx, shared.Pages(), ledgerChanged)
		switch asked = page == nil; {
		case err != nil:
		case page != nil:
			done, err = f.sendShared(ctx, page)
		default:
			if _, err = f.checkTurn(ctx); fault.TurnNotFound.Is(err) {
				err = nil
			}
		}
	}
	return done, err
}

// sleep keeps the stream alive until there is a page, or a bell has rung.
func (f *follower) sleep(ctx context.Context, pages <-chan *signalv1.ReadResponse, rung <-chan struct{}) (*signalv1.ReadResponse, error) {
	for {
		resume := admit.Sleep(ctx)
		select {
		case page := <-pages:
			return page, resume()
		case <-rung:
			return nil, resume()
		case <-f.keepAlive.C:
			if err := resume(); err != nil {
				return nil, err
			}
			if err := f.showAlive(); err != nil {
				return nil, err
			}
		case <-f.Draining:
			return nil, cmp.Or(resume(), errDraining())
		case <-ctx.Done():
			return nil, cmp.Or(ctx.Err(), resume())
		}
	}
}

func (f *follower) sendShared(ctx context.Context, page *signalv1.ReadResponse) (done bool, err error) {
	if len(page.GetEvents()) > 0 || !page.GetMore() {
		done, err = f.sendPage(ctx, page)
	}
	if page.GetMore() && !done && err == nil {
		done, err = f.readToEnd(ctx)
	}
	if done || err != nil {
		return done, err
	}
	return false, f.sink.Idle(false)
}

func errDraining() error {
	return fault.Draining.Errorf("this gateway is shutting down: resume from the last cursor")
}

// checkTurn settles the turn if it has ended, so that the next read is sure to find its result.
func (f *follower) checkTurn(ctx context.Context) (generation int64, err error) {
	view, err := f.Protocol.FindTurn(ctx, f.key, f.turnID)
	f.settled = fault.TurnNotFound.Is(err)
	if turn := view.GetEntry().GetTurn(); protocol.HasEnded(turn) {
		f.settled, f.ended, f.endedIn = true, turn, view.GetHead()
		err = f.Protocol.Settle(ctx, f.key, view)
	}
	return view.GetHead().GetGeneration(), err
}

// readToEnd sends all that follows f.after, and reports whether that ended the stream.
func (f *follower) readToEnd(ctx context.Context) (done bool, err error) {
	for {
		page, err := f.Signals.Read(ctx, &signalv1.ReadRequest{SessionKey: f.key, After: f.after, TurnId: f.turnID})
		if err != nil {
			return false, err
		}
		if done, err := f.sendPage(ctx, page); done || err != nil || !page.GetMore() {
			return done, err
		}
		if f.Hub.IsDraining() {
			return false, errDraining()
		}
		// A reader that stays behind never waits, so its token is checked here too.
		if err := cmp.Or(ctx.Err(), f.reader.Lapsed(ctx)); err != nil {
			return false, err
		}
	}
}

func (f *follower) sendPage(ctx context.Context, page *signalv1.ReadResponse) (done bool, err error) {
	f.after = page.GetNext()
	for _, event := range page.GetEvents() {
		evict := event.GetKind() == sessionv1.EventKind_EVENT_KIND_EVICT
		if evict && event.GetGeneration() < f.generation {
			continue // The end of an earlier session with this id says nothing about the turn.
		}
		if event.GetGeneration() < f.firstGeneration {
			continue // An earlier session with this id is not this end user's.
		}
		if err := f.allowGeneration(ctx, event); err != nil {
			return false, err
		}
		if err := f.send(event); err != nil {
			return false, err
		}
		if f.evicted = evict; f.turnID != "" && (evict || event.GetKind() == sessionv1.EventKind_EVENT_KIND_TURN_RESULT) {
			return true, nil
		}
		if evict && admit.IsEndUser(f.reader.Identity) {
			return false, errSessionDeleted()
		}
	}
	return false, nil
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
func (f *follower) sendExpiredResult(ctx context.Context) (err error) {
	if f.resumed || f.ended == nil || f.joined {
		return nil
	}
	if err := checkGeneration(f.reader, f.endedIn.GetGeneration()); err != nil {
		return err
	}
	if f.endedIn.GetClosedAt() != nil && f.endedIn.GetGeneration() < f.firstGeneration {
		return nil // The turn is of an earlier session with this id, whose delete is not complete.
	}
	if f.chained {
		// The later turns' events may still be kept, so the cursor must not pass them.
		if f.after = f.sent; f.sent == nil {
			if f.after, err = f.beforeOldest(ctx); err != nil {
				return err
			}
		}
	}
	return f.send(&signalv1.Event{
		Seq: f.after.GetSeq(), Kind: sessionv1.EventKind_EVENT_KIND_TURN_RESULT,
		TurnId: f.turnID, Attempt: f.ended.GetAttempt(), Turn: protocol.ForEvents(f.ended),
	})
}

func (f *follower) send(event *signalv1.Event) error {
	res := &sessionv1.EventsResponse{
		TurnId: event.GetTurnId(), Attempt: event.GetAttempt(), Kind: event.GetKind(),
		Data: cmp.Or(event.GetData(), event.GetTurn().GetAnswer()), Turn: turnFor(f.reader.Identity, event.GetTurn()),
	}
	if f.after != nil {
		res.Cursor = cursors.Seal(f.key, [2]uint64{f.after.GetEpoch(), uint64(event.GetSeq())})
		if f.chained {
			f.sent = &signalv1.Position{Epoch: f.after.GetEpoch(), Seq: event.GetSeq()}
		}
	}
	return f.sink.Send(res)
}
