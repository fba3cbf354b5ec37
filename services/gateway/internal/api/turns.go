package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
	"aimon.example/sessiond.git/services/gateway/internal/wake"
)

// Submit implements TurnService.
func (s *Server) Submit(ctx context.Context, req *sessionv1.SubmitRequest) (*sessionv1.SubmitResponse, error) {
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.ID("agent", req.GetAgent()),
		check.Text("input", req.GetInput()),
		check.OptionalID("idempotencyKey", req.GetIdempotencyKey()),
		check.Enum("priority", req.GetPriority()),
		check.Enum("onBusy", req.GetOnBusy()),
		check.That(req.GetMaxAttempts() >= 0 && req.GetMaxAttempts() <= limits.Attempts, "maxAttempts must be from 1 to %d", limits.Attempts),
		check.Labels(req.GetLabels()),
		check.OptionalID("resumes", req.GetResumes()),
		check.Duration("wait", req.GetWait()),
	); err != nil {
		return nil, err
	}
	key, until := keyOf(ctx, req.GetSessionId()), time.Now().Add(waitOf(req.GetWait()))
	endings := s.listenForEndings(key)
	defer endings.Close()
	view, err := s.Protocol.Submit(ctx, key, req, telemetry.Parent(ctx))
	turn := view.GetEntry().GetTurn()
	if err == nil && !protocol.HasEnded(turn) && admit.Waits(req) {
		req.Input = "" // A parked call keeps nothing large.
		// The turn is accepted, so a failed wait only ends early. An error would have it submitted again.
		if latest, err := s.awaitEnd(ctx, key, endings, view, until); err == nil {
			turn = latest
		} else {
			s.logCutShort(ctx, "wait for the turn", err)
		}
	}
	return &sessionv1.SubmitResponse{Turn: turn}, err
}

// Interrupt implements TurnService.
func (s *Server) Interrupt(ctx context.Context, req *sessionv1.InterruptRequest) (*sessionv1.InterruptResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.OptionalID("turnId", req.GetTurnId())); err != nil {
		return nil, err
	}
	turn, err := s.Protocol.Interrupt(ctx, keyOf(ctx, req.GetSessionId()), req.GetTurnId())
	return &sessionv1.InterruptResponse{Turn: turn}, err
}

// GetTurn implements TurnService.
func (s *Server) GetTurn(ctx context.Context, req *sessionv1.GetTurnRequest) (*sessionv1.GetTurnResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.ID("turnId", req.GetTurnId()), check.Duration("wait", req.GetWait())); err != nil {
		return nil, err
	}
	key, until := keyOf(ctx, req.GetSessionId()), time.Now().Add(waitOf(req.GetWait()))
	endings := s.listenForEndings(key)
	defer endings.Close()
	view, err := s.Protocol.FindTurn(ctx, key, req.GetTurnId())
	turn := view.GetEntry().GetTurn()
	if err == nil && !protocol.HasEnded(turn) && admit.Waits(req) {
		turn, err = s.awaitEnd(ctx, key, endings, view, until)
	}
	return &sessionv1.GetTurnResponse{Turn: turn}, err
}

func (s *Server) listenForEndings(key string) *wake.Listener {
	return s.Hub.Listen(key, bellkind.Result, bellkind.Evict, bellkind.LedgerChanged)
}

// awaitEnd parks until the turn in `seen` ends, and returns it as it then is. The listener is older than `seen`.
func (s *Server) awaitEnd(ctx context.Context, key string, endings *wake.Listener, seen *idempotencyv1.View, until time.Time) (*sessionv1.Turn, error) {
	turn, justSeen := seen.GetEntry().GetTurn(), true
	dropped := dropLargeInput(turn)
	err := endings.Wait(ctx, time.Until(until), func() (done bool, _ time.Duration, err error) {
		if !justSeen {
			turn, err = s.readAgain(ctx, key, turn, seen.GetHead().GetGeneration())
			dropped = !protocol.HasEnded(turn) && (dropLargeInput(turn) || dropped)
		}
		justSeen = false
		return protocol.HasEnded(turn), 0, err
	})
	if err == nil && dropped {
		view, err := s.Protocol.ReadTurn(ctx, key, turn.GetTurnId())
		turn.Input = view.GetEntry().GetTurn().GetInput()
		return turn, err
	}
	return turn, err
}

// readAgain shows a turn that a delete has erased as interrupted.
func (s *Server) readAgain(ctx context.Context, key string, turn *sessionv1.Turn, generation int64) (*sessionv1.Turn, error) {
	view, err := s.Protocol.ReadTurn(ctx, key, turn.GetTurnId())
	if head := view.GetHead(); err == nil && view.GetEntry() == nil {
		if head.GetClosedAt() != nil || head.GetGeneration() > generation {
			turn.State, turn.EndedAt = sessionv1.TurnState_TURN_STATE_INTERRUPTED, timestamppb.Now()
			turn.Error = &sessionv1.TurnError{Reason: "SESSION_DELETED", Message: "the session was deleted"}
			return turn, nil
		}
		view, err = s.Protocol.FindTurn(ctx, key, turn.GetTurnId())
	}
	return cmp.Or(view.GetEntry().GetTurn(), turn), err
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
func (s *Server) ListTurns(ctx context.Context, req *sessionv1.ListTurnsRequest) (*sessionv1.ListTurnsResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	afterSeq, err := turnPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Enum("state", req.GetState()), check.Count("pageSize", req.GetPageSize()), err); err != nil {
		return nil, err
	}
	page, err := s.Ledger.List(ctx, &idempotencyv1.ListRequest{
		SessionKey: key, State: req.GetState(), AfterSeq: afterSeq, Limit: pageSize(req.GetPageSize(), limits.DefaultPageSize),
	})
	if err == nil && len(page.GetEntries()) == 0 {
		_, err = protocol.Existing(ctx, key, s.Protocol.BriefRecord)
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
