package gateway

import (
	"cmp"
	"context"

	"connectrpc.com/connect/v2"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func (g *Gateway) audit(ctx context.Context, procedure string, v *visit, err error) {
	outcome := "ok"
	if err != nil {
		outcome = cmp.Or(fault.ReasonOf(err), connect.CodeOf(err).String())
	}
	fields := []any{"action", procedure, "subject", v.Subject, "tenant", v.Tenant, "outcome", outcome}
	if id := cmp.Or(sessionNamedBy(v.request), taskNamedBy(v.request)); check.ID("", id) == nil {
		fields = append(fields, "target", id)
	}
	if yield, ok := v.request.(*sessionv1.RequestYieldRequest); ok {
		fields = append(fields, "force", yield.GetForce())
	}
	g.log.InfoContext(ctx, "audit", fields...)
}
