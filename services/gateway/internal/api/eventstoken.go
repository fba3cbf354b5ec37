package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// An events token is held by an end user's browser. This file makes one, and lists what it may be told.

// CreateEventsToken implements TurnService.
func (s *Server) CreateEventsToken(ctx context.Context, req *sessionv1.CreateEventsTokenRequest) (*sessionv1.CreateEventsTokenResponse, error) {
	ttl := cmp.Or(req.GetTtl().AsDuration(), limits.DefaultEventsTokenTTL)
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.That(ttl >= time.Second && ttl <= limits.MaxEventsTokenTTL, "ttl must be from 1s to 1h"),
	); err != nil {
		return nil, err
	}
	generation, err := s.Protocol.Generation(ctx, keyOf(ctx, req.GetSessionId()))
	if err != nil {
		return nil, err
	}
	// A token's expiry is in whole seconds.
	expiresAt := time.Now().Add(ttl).Round(time.Second)
	token, err := s.Gate.Authenticator.MintEventsToken(admit.CallOf(ctx).Identity, req.GetSessionId(), generation, expiresAt)
	return &sessionv1.CreateEventsTokenResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, err
}

// checkGeneration keeps an events token from the sessions that follow its own under the same id.
func checkGeneration(who *auth.Identity, generation int64) error {
	if admit.IsEventsToken(who) && generation > who.Generation {
		return errSessionDeleted()
	}
	return nil
}

func errSessionDeleted() error {
	return fault.PermissionDenied.Errorf("the session that the token was made for has been deleted")
}

// turnFor gives an events token only the fields that are listed here, so a new field is private until it is added.
// An error's message is not among them: it is the text of a handler's exception, which can hold a password.
func turnFor(who *auth.Identity, turn *sessionv1.Turn) *sessionv1.Turn {
	if turn == nil || !admit.IsEventsToken(who) {
		return turn
	}
	shown := &sessionv1.Turn{
		SessionId: turn.GetSessionId(), TurnId: turn.GetTurnId(), State: turn.GetState(), Answer: turn.GetAnswer(),
		Attempt: turn.GetAttempt(), MaxAttempts: turn.GetMaxAttempts(), Priority: turn.GetPriority(), Resumes: turn.GetResumes(),
		CreatedAt: turn.GetCreatedAt(), StartedAt: turn.GetStartedAt(), EndedAt: turn.GetEndedAt(),
		ChainId: turn.GetChainId(), Retries: turn.GetRetries(), ContinuedBy: turn.GetContinuedBy(), Joined: turn.GetJoined(),
	}
	for _, wait := range turn.GetWaits() {
		if wait.GetForOwner() {
			shown.Waits = append(shown.Waits, &sessionv1.Wait{
				Name: wait.GetName(), Question: wait.GetQuestion(), Timeout: wait.GetTimeout(), ForOwner: true, State: wait.GetState(), EndedAt: wait.GetEndedAt(),
			})
		}
	}
	if turn.GetError() != nil {
		shown.Error = &sessionv1.TurnError{Reason: turn.GetError().GetReason()}
	}
	return shown
}
