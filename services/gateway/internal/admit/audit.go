package admit

import (
	"cmp"
	"context"

	"connectrpc.com/connect/v2"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func (g *Gate) audit(ctx context.Context, procedure string, c *Call, err error) {
	outcome := "ok"
	if err != nil {
		outcome = cmp.Or(fault.ReasonOf(err), connect.CodeOf(err).String())
	}
	fields := []any{"action", procedure, "subject", c.Subject, "tenant", c.Tenant, "outcome", outcome}
	addID := func(name, id string) {
		if check.ID("", id) == nil {
			fields = append(fields, name, id)
		}
	}
	addID("target", cmp.Or(SessionNamedBy(c.request), TaskNamedBy(c.request)))
	switch request := c.request.(type) {
	case *sessionv1.RequestYieldRequest:
		fields = append(fields, "force", request.GetForce())
	case *sessionv1.AnswerRequest:
		addID("turn", request.GetTurnId())
		addID("wait", request.GetName())
		addID("on_behalf_of", request.GetOnBehalfOf())
		fields = append(fields, "remember", request.GetRemember().String())
	case *sessionv1.DeleteOwnerRequest:
		addID("owner", request.GetOwner())
	case *sessionv1.CreateUserTokenRequest:
		addID("owner", request.GetOwner())
	case *sessionv1.RevokeGrantRequest:
		addID("agent", request.GetAgent())
		addID("grant", request.GetGrant())
	case *sessionv1.ImportGrantRequest:
		addID("agent", request.GetAgent())
		addID("grant", request.GetGrant().GetName())
	}
	g.Log.InfoContext(ctx, "audit", fields...)
}
