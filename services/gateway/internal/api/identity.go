package api

import (
	"context"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// GetIdentity implements AccessService.
func (s *Server) GetIdentity(ctx context.Context, _ *sessionv1.GetIdentityRequest) (*sessionv1.GetIdentityResponse, error) {
	caller := admit.CallOf(ctx)
	res := &sessionv1.GetIdentityResponse{Tenant: caller.Tenant, Agents: caller.Agents, Subject: caller.Subject, Owner: caller.Owner}
	for _, role := range caller.Roles {
		res.Roles = append(res.Roles, string(role))
	}
	return res, nil
}
