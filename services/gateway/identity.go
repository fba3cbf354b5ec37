package gateway

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/check"
	"aimon.example/sessiond.git/internal/limits"
)

// GetIdentity implements AccessService.
func (g *Gateway) GetIdentity(ctx context.Context, _ *sessionv1.GetIdentityRequest) (*sessionv1.GetIdentityResponse, error) {
	v := visitOf(ctx)
	res := &sessionv1.GetIdentityResponse{Tenant: v.Tenant, Agents: v.Agents, Subject: v.Subject}
	for _, role := range v.Roles {
		res.Roles = append(res.Roles, string(role))
	}
	return res, nil
}

// CreateEventsToken implements TurnService.
func (g *Gateway) CreateEventsToken(ctx context.Context, req *sessionv1.CreateEventsTokenRequest) (*sessionv1.CreateEventsTokenResponse, error) {
	ttl := cmp.Or(req.GetTtl().AsDuration(), limits.DefaultEventsTokenTTL)
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.That(ttl >= time.Second && ttl <= limits.MaxEventsTokenTTL, "ttl must be from 1s to 1h"),
	); err != nil {
		return nil, err
	}
	// A token's expiry is in whole seconds.
	expiresAt := time.Now().Add(ttl).Round(time.Second)
	token, err := g.authenticator.MintEventsToken(visitOf(ctx).Identity, req.GetSessionId(), expiresAt)
	return &sessionv1.CreateEventsTokenResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, err
}
