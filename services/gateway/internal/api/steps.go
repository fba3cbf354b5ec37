package api

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var stepPages = token.Kind[int64]{Field: "pageToken", Purpose: "one that came with steps of this session"}

func stepPageToken(key string, next int64) string {
	if next == 0 {
		return ""
	}
	return stepPages.Seal(key, next)
}

// BeginStep implements HolderService.
func (s *Server) BeginStep(ctx context.Context, req *sessionv1.BeginStepRequest) (*sessionv1.BeginStepResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(), check.ID("turnId", req.GetTurnId()), check.ID("name", req.GetName()))
	if err == nil {
		err = s.Protocol.Prove(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	step, err := s.Protocol.WriteStep(ctx, c, &recordsv1.WriteStepRequest{TurnId: req.GetTurnId(), Name: req.GetName()})
	return &sessionv1.BeginStepResponse{Step: step}, err
}

// EndStep implements HolderService. Like each of that service's calls, it fails under a lease that has run out.
func (s *Server) EndStep(ctx context.Context, req *sessionv1.EndStepRequest) (*sessionv1.EndStepResponse, error) {
	c, err := openClaim(ctx, req.GetClaim())
	if err == nil {
		err = s.Protocol.Prove(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return s.endStepByFence(ctx, req)
}

func (s *Server) endStepByFence(ctx context.Context, req *sessionv1.EndStepRequest) (*sessionv1.EndStepResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(),
		check.ID("turnId", req.GetTurnId()),
		check.ID("name", req.GetName()),
		check.Result("result", req.GetResult()),
		check.TurnError(req.GetError()),
		check.That(req.GetResult() == "" || req.GetError() == nil, "result cannot go with error"),
		check.Elapsed("duration", req.GetDuration()),
		check.Counts("usage", req.GetUsage()))
	if err != nil {
		return nil, err
	}
	step, err := s.Protocol.WriteStep(ctx, c, &recordsv1.WriteStepRequest{
		TurnId: req.GetTurnId(), Name: req.GetName(), End: true, Result: req.GetResult(), Error: req.GetError(), Usage: req.GetUsage(), Duration: req.GetDuration(),
	})
	return &sessionv1.EndStepResponse{Step: step}, err
}

// ListSteps implements TurnService.
func (s *Server) ListSteps(ctx context.Context, req *sessionv1.ListStepsRequest) (*sessionv1.ListStepsResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	after, err := stepPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.ID("turnId", req.GetTurnId()), check.Count("pageSize", req.GetPageSize()), err); err != nil {
		return nil, err
	}
	page, err := s.Protocol.ListSteps(ctx, key, req.GetTurnId(), after, pageSize(req.GetPageSize(), limits.PageSize))
	return &sessionv1.ListStepsResponse{Steps: page.GetSteps(), NextPageToken: stepPageToken(key, page.GetNext())}, err
}

// TakeInput implements HolderService.
func (s *Server) TakeInput(ctx context.Context, req *sessionv1.TakeInputRequest) (*sessionv1.TakeInputResponse, error) {
	c, err := openClaim(ctx, req.GetClaim(), check.ID("turnId", req.GetTurnId()))
	if err != nil {
		return nil, err
	}
	turns, err := s.Protocol.TakeInput(ctx, c, req.GetTurnId())
	return &sessionv1.TakeInputResponse{Turns: turns}, err
}

// sealStarted returns a turn and its run's token, as a worker gets them.
func sealStarted(c protocol.Claim, started *protocol.Started) (turn *sessionv1.Turn, run string) {
	if journal := started.Turn.GetJournal(); journal != nil {
		journal.NextPageToken = stepPageToken(c.SessionKey, started.JournalNext)
	}
	return started.Turn, runTokens.Seal(runScope(c), &started.Run)
}
