package gateway

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

func hasEnded(turn *sessionv1.Turn) bool { return turn.GetEndedAt() != nil }

// GetTurn implements TurnService.
func (g *Gateway) GetTurn(ctx context.Context, req *sessionv1.GetTurnRequest) (*sessionv1.GetTurnResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.ID("turnId", req.GetTurnId()), check.Duration("wait", req.GetWait())); err != nil {
		return nil, err
	}
	key, until := keyOf(ctx, req.GetSessionId()), deadlineOf(req.GetWait())
	endings := g.listenForEndings(key)
	defer endings.Close()
	view, err := g.findTurn(ctx, key, req.GetTurnId())
	turn := view.GetEntry().GetTurn()
	if err == nil && !hasEnded(turn) && req.GetWait().AsDuration() > 0 {
		turn, err = g.awaitEnd(ctx, key, endings, view, until)
	}
	return &sessionv1.GetTurnResponse{Turn: turn}, err
}

// findTurn falls back on the record, whose last turn outlives its ledger entry:
// a suspended turn can be resumed however old it is.
func (g *Gateway) findTurn(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	view, err := g.readTurn(ctx, key, turnID)
	if err != nil || view.GetEntry() != nil {
		return view, err
	}
	record, err := g.wholeRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	for _, kept := range []*recordsv1.CommittedTurn{record.GetLastTurn(), record.GetLostTurn()} {
		if kept.GetTurnId() == turnID {
			view.Entry = entryOf(record, kept)
			return view, nil
		}
	}
	return nil, fault.TurnNotFound.Errorf("the session has no turn %q, or has forgotten it", turnID)
}

// readTurn sees to it that a caller who learns of a lost turn finds it in the record too.
func (g *Gateway) readTurn(ctx context.Context, key, turnID string) (*idempotencyv1.View, error) {
	view, err := g.ledgerView(ctx, key, turnID)
	g.leftToSweeper(ctx, "settle", g.noteIfLost(ctx, key, view))
	return view, err
}

// lastTurnOf returns the turn that the record shows as its last.
func lastTurnOf(record *recordsv1.Head) *idempotencyv1.Entry {
	return entryOf(record, cmp.Or(record.GetLostTurn(), record.GetLastTurn()))
}

func entryOf(record *recordsv1.Head, last *recordsv1.CommittedTurn) *idempotencyv1.Entry {
	return &idempotencyv1.Entry{Fence: last.GetFence(), Committed: last == record.GetLastTurn(), Turn: &sessionv1.Turn{
		SessionId: record.GetRecord().GetSessionId(), TurnId: last.GetTurnId(),
		State: last.GetState(), Answer: last.GetAnswer(), Error: last.GetError(), EndedAt: last.GetCommittedAt(),
	}}
}

func (g *Gateway) listenForEndings(key string) *bells.Listener {
	return g.bells.Listen(key, bells.Result, bells.Evict, bells.LedgerChanged)
}

// awaitEnd parks until the turn in `seen` ends, and returns it as it then is. The listener is older than `seen`.
func (g *Gateway) awaitEnd(ctx context.Context, key string, endings *bells.Listener, seen *idempotencyv1.View, until time.Time) (*sessionv1.Turn, error) {
	turn := seen.GetEntry().GetTurn()
	dropped := dropLargeInput(turn)
	err := g.park(ctx, &parking{key: key, listener: endings, looked: true, until: until, sharesPoll: true}, func() (bool, error) {
		if ended := endings.Ended(); ended.GetTurnId() == turn.GetTurnId() {
			turn = ended
			return true, nil
		}
		view, err := g.readTurn(ctx, key, turn.GetTurnId())
		head := view.GetHead()
		switch {
		case err != nil:
			return false, err
		case hasEnded(view.GetEntry().GetTurn()):
			turn = view.GetEntry().GetTurn()
			return true, nil
		case view.GetEntry() != nil:
			turn = view.GetEntry().GetTurn()
			dropLargeInput(turn)
			return false, nil
		case head.GetClosedAt() != nil || head.GetGeneration() > seen.GetHead().GetGeneration():
			turn.State = sessionv1.TurnState_TURN_STATE_INTERRUPTED
			turn.Error = &sessionv1.TurnError{Reason: "SESSION_DELETED", Message: "the session was deleted"}
			turn.EndedAt = timestamppb.Now()
			return true, nil
		}
		view, err = g.findTurn(ctx, key, turn.GetTurnId())
		turn = view.GetEntry().GetTurn()
		return true, err
	})
	if err == nil && dropped && !hasEnded(turn) {
		view, err := g.ledgerView(ctx, key, turn.GetTurnId())
		turn.Input = view.GetEntry().GetTurn().GetInput()
		return turn, err
	}
	return turn, err
}

// A parked call keeps an input up to this size. It reads a larger one again when the wait is over.
const parkedInputBytes = 4 << 10

func dropLargeInput(turn *sessionv1.Turn) (dropped bool) {
	if dropped = len(turn.GetInput()) > parkedInputBytes; dropped {
		turn.Input = ""
	}
	return dropped
}

var turnPages = token.Kind[int64]{Field: "pageToken", Purpose: "one that ListTurns returned for this session"}

// ListTurns implements TurnService.
func (g *Gateway) ListTurns(ctx context.Context, req *sessionv1.ListTurnsRequest) (*sessionv1.ListTurnsResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	afterSeq, err := turnPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Enum("state", req.GetState()), check.Count("pageSize", req.GetPageSize()), err); err != nil {
		return nil, err
	}
	page, err := g.ledger.List(ctx, &idempotencyv1.ListRequest{
		SessionKey: key, State: req.GetState(), AfterSeq: afterSeq, Limit: pageSize(req.GetPageSize(), limits.DefaultPageSize),
	})
	if err == nil && len(page.GetEntries()) == 0 {
		_, err = existing(ctx, key, g.recordHead)
	}
	if err != nil {
		return nil, err
	}
	res := new(sessionv1.ListTurnsResponse)
	for _, entry := range page.GetEntries() {
		res.Turns, afterSeq = append(res.Turns, entry.GetTurn()), entry.GetSeq()
	}
	if page.GetMore() {
		res.NextPageToken = turnPages.Seal(key, afterSeq)
	}
	return res, nil
}
