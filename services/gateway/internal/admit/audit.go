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
	if id := cmp.Or(SessionNamedBy(c.request), TaskNamedBy(c.request)); check.ID("", id) == nil {
		fields = append(fields, "target", id)
	}
	if yield, ok := c.request.(*sessionv1.RequestYieldRequest); ok {
		fields = append(fields, "force", yield.GetForce())
	}
	g.Log.InfoContext(ctx, "audit", fields...)
}
