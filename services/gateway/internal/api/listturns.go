package api

import (
	"cmp"
	"context"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var turnPages = token.Kind[int64]{Field: "pageToken", Purpose: "one that ListTurns returned for this session, in this order"}

// ListTurns implements TurnService.
func (s *Server) ListTurns(ctx context.Context, req *sessionv1.ListTurnsRequest) (*sessionv1.ListTurnsResponse, error) {
	if req.GetSessionId() == "" {
		return s.listTenantTurns(ctx, req)
	}
	key := keyOf(ctx, req.GetSessionId())
	filtered := req.GetAgent() != "" || req.GetOwner() != "" || req.GetWaiting() || req.GetSince() != nil || req.GetUntil() != nil || req.GetBrief()
	scope := key
	if req.GetReverse() {
		scope += keys.Separator + "reverse"
	}
	afterSeq, err := turnPages.OpenOptional(scope, req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Enum("state", req.GetState()), check.Count("pageSize", req.GetPageSize()), err,
		check.That(!filtered, "agent, owner, waiting, since, until and brief cannot go with sessionId")); err != nil {
		return nil, err
	}
	page, err := s.Ledger.List(ctx, &idempotencyv1.ListRequest{
		SessionKey: key, State: req.GetState(), AfterSeq: afterSeq, Limit: pageSize(req.GetPageSize(), limits.DefaultPageSize),
		Reverse: req.GetReverse(),
	})
	if err == nil && len(page.GetEntries()) == 0 {
		_, err = protocol.Existing(ctx, key, s.Protocol.BriefRecord)
	}
	if err != nil {
		return nil, err
	}
	res := new(sessionv1.ListTurnsResponse)
	for _, entry := range page.GetEntries() {
		res.Turns, afterSeq = append(res.Turns, entry.GetTurn()), entry.GetSeq()
	}
	if page.GetMore() {
		res.NextPageToken = turnPages.Seal(scope, afterSeq)
	}
	return res, nil
}

var tenantTurnPages = token.Kind[string]{Field: "pageToken", Purpose: "one that ListTurns returned without a session"}

func (s *Server) listTenantTurns(ctx context.Context, req *sessionv1.ListTurnsRequest) (*sessionv1.ListTurnsResponse, error) {
	after, err := tenantTurnPages.OpenOptional(tenantOf(ctx), req.GetPageToken())
	if err := cmp.Or(
		check.That(!req.GetReverse(), "reverse needs a sessionId"),
		check.Enum("state", req.GetState()),
		check.OptionalID("agent", req.GetAgent()),
		check.OptionalID("owner", req.GetOwner()),
		check.Time("since", req.GetSince()),
		check.Time("until", req.GetUntil()),
		check.Count("pageSize", req.GetPageSize()),
		err,
	); err != nil {
		return nil, err
	}
	caller := admit.CallOf(ctx)
	listed, next, err := listing[*idempotencyv1.ListedTurn, string]{
		read: func(after string, limit int32) ([]*idempotencyv1.ListedTurn, string, error) {
			page, err := s.Ledger.ListTenant(ctx, &idempotencyv1.ListTenantRequest{
				Tenant: tenantOf(ctx), After: after, Limit: limit, State: req.GetState(), Agent: agentToList(caller, req.GetAgent()), Owner: req.GetOwner(),
				Waiting: req.GetWaiting(), Since: req.GetSince(), Until: req.GetUntil(), Brief: req.GetBrief(),
			})
			return page.GetTurns(), page.GetNext(), err
		},
		reachable: func(turns []*idempotencyv1.ListedTurn) ([]*idempotencyv1.ListedTurn, error) {
			return slices.DeleteFunc(turns, func(listed *idempotencyv1.ListedTurn) bool { return !caller.MayUse(listed.GetTurn().GetAgent()) }), nil
		},
		positionOf: (*idempotencyv1.ListedTurn).GetPosition,
	}.page(ctx, after, pageSize(req.GetPageSize(), limits.DefaultPageSize))
	res := new(sessionv1.ListTurnsResponse)
	for _, one := range listed {
		res.Turns = append(res.Turns, one.GetTurn())
	}
	if next != "" {
		res.NextPageToken = tenantTurnPages.Seal(tenantOf(ctx), next)
	}
	return res, err
}
