package gateway

import (
	"context"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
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
