package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// An events token is held by an end user's browser. This file makes one.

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
	minter, expiresAt := admit.CallOf(ctx), expiryAfter(ttl)
	if minter.IsUser() {
		if generation = *minter.IfGeneration(); minter.ExpiresAt.Before(expiresAt) {
			expiresAt = minter.ExpiresAt
		}
	}
	token, err := s.Gate.Authenticator.MintEventsToken(minter.Identity, req.GetSessionId(), generation, expiresAt)
	return &sessionv1.CreateEventsTokenResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, err
}

// checkGeneration keeps an end user from the sessions that follow their own under the same id.
func checkGeneration(reader *admit.Call, generation int64) error {
	if own := reader.IfGeneration(); own != nil && generation > *own {
		return errSessionDeleted()
	}
	return nil
}

func errSessionDeleted() error {
	return fault.PermissionDenied.Errorf("the session that the token was made for has been deleted")
}
