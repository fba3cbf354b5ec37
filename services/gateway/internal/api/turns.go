package api

import (
	"cmp"
	"context"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

func checkSubmit(req *sessionv1.SubmitRequest) error {
	checkAgent, continues := check.ID, req.GetResumes() != "" || req.GetRetries() != ""
	if req.GetRetries() != "" && req.GetSessionId() != "" {
		checkAgent = check.OptionalID
	}
	return cmp.Or(
		checkCreation(req),
		check.That(req.GetSessionId() != "" || !continues && !req.GetMustExist(), "resumes, retries and mustExist need a sessionId"),
		checkAgent("agent", req.GetAgent()),
		check.Text("input", req.GetInput()),
		check.Enum("priority", req.GetPriority()),
		check.Enum("onBusy", req.GetOnBusy()),
		check.Attempts("maxAttempts", req.GetMaxAttempts()),
		check.OptionalID("resumes", req.GetResumes()),
		check.OptionalID("retries", req.GetRetries()),
		check.That(req.GetResumes() == "" || req.GetRetries() == "", "resumes cannot go with retries"),
		check.Duration("wait", req.GetWait()),
		check.Timeout("timeout", req.GetTimeout()),
		check.NotBefore(req.GetNotBefore(), time.Now()),
		check.That(req.GetNotBefore() == nil || !continues && req.GetOnBusy() <= sessionv1.OnBusy_ON_BUSY_ENQUEUE,
			"notBefore cannot go with resumes, retries, or an onBusy other than ON_BUSY_ENQUEUE"),
	)
}

// Submit implements TurnService.
func (s *Server) Submit(ctx context.Context, req *sessionv1.SubmitRequest) (*sessionv1.SubmitResponse, error) {
	req.Owner = ownerFor(ctx, req.GetOwner())
	if err := checkSubmit(req); err != nil {
		return nil, err
	}
	key := keyToCreate(ctx, req)
	if err := s.allowRetry(ctx, key, req.GetRetries()); err != nil {
		return nil, err
	}
	a := s.newAwaiter(key, sessionv1.Follow_FOLLOW_UNSPECIFIED, waitOf(req.GetWait()))
	defer a.endings.Close()
	view, err := s.Protocol.Submit(ctx, a.key, req, telemetry.Parent(ctx), admit.CallOf(ctx).IfGeneration())
	turn := view.GetEntry().GetTurn()
	if err == nil && !protocol.HasEnded(turn) && admit.Waits(req) {
		req.Input = "" // A parked call keeps nothing large.
		// The turn is accepted, so a failed wait only ends early. An error would have it submitted again.
		if latest, _, err := a.await(ctx, view); err == nil {
			turn = latest
		} else {
			s.logCutShort(ctx, "wait for the turn", err)
		}
	}
	return &sessionv1.SubmitResponse{Turn: turn}, err
}

// Interrupt implements TurnService.
func (s *Server) Interrupt(ctx context.Context, req *sessionv1.InterruptRequest) (*sessionv1.InterruptResponse, error) {
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.OptionalID("turnId", req.GetTurnId()),
		check.OptionalID("requestId", req.GetRequestId()),
		check.That(!req.GetReopen() || req.GetTurnId() != "" && !req.GetQueued(), "reopen needs a turnId, and cannot go with queued"),
	); err != nil {
		return nil, err
	}
	return s.Protocol.Interrupt(ctx, keyOf(ctx, req.GetSessionId()), admit.CallOf(ctx).Owner, req)
}

// GetTurn implements TurnService.
func (s *Server) GetTurn(ctx context.Context, req *sessionv1.GetTurnRequest) (*sessionv1.GetTurnResponse, error) {
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.ID("turnId", req.GetTurnId()),
		check.Duration("wait", req.GetWait()),
		check.Enum("follow", req.GetFollow()),
	); err != nil {
		return nil, err
	}
	a, follows := s.newAwaiter(keyOf(ctx, req.GetSessionId()), req.GetFollow(), waitOf(req.GetWait())), req.GetFollow() != sessionv1.Follow_FOLLOW_UNSPECIFIED
	defer a.endings.Close()
	view, err := s.Protocol.FindTurn(ctx, a.key, req.GetTurnId())
	if err == nil && follows {
		view, err = s.Protocol.Latest(ctx, a.key, view)
	}
	turn := view.GetEntry().GetTurn()
	done := isFollowed(ctx, turn, a.follow)
	if err == nil && !done && admit.Waits(req) {
		turn, done, err = a.await(ctx, view)
	}
	return &sessionv1.GetTurnResponse{Turn: turn, Followed: done && follows}, err
}
