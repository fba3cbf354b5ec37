package api

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var grantPages = token.Kind[int64]{Field: "pageToken", Purpose: "one that ListGrants returned for this session or agent"}

// Answer implements TurnService.
func (s *Server) Answer(ctx context.Context, req *sessionv1.AnswerRequest) (*sessionv1.AnswerResponse, error) {
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.ID("turnId", req.GetTurnId()),
		check.ID("name", req.GetName()),
		check.Text("answer", req.GetAnswer()),
		check.Enum("remember", req.GetRemember()),
		check.OptionalID("onBehalfOf", req.GetOnBehalfOf()),
	); err != nil {
		return nil, err
	}
	if req.GetRemember() == sessionv1.Scope_SCOPE_SESSION && len(admit.CallOf(ctx).Agents) > 0 {
		if _, err := s.granteeOf(ctx, req.GetSessionId(), ""); err != nil {
			return nil, err
		}
	}
	caller := admit.CallOf(ctx)
	turn, err := s.Protocol.Answer(ctx, keyOf(ctx, req.GetSessionId()), req.GetTurnId(), caller.Owner, &sessionv1.Wait{
		Name: req.GetName(), Answer: req.GetAnswer(), Remember: req.GetRemember(), AnsweredBy: caller.Subject, OnBehalfOf: req.GetOnBehalfOf(), ByOwner: caller.IsUser(),
	})
	return &sessionv1.AnswerResponse{Turn: turn}, err
}

func (s *Server) granteeOf(ctx context.Context, sessionID, agent string) (*recordsv1.Grantee, error) {
	if err := cmp.Or(
		check.That((sessionID == "") != (agent == ""), "set either sessionId or agent"),
		check.OptionalID("sessionId", sessionID),
		check.OptionalID("agent", agent),
	); err != nil {
		return nil, err
	}
	if agent != "" {
		return &recordsv1.Grantee{Key: keyOf(ctx, agent), Scope: sessionv1.Scope_SCOPE_AGENT}, nil
	}
	grantee, err := s.Protocol.SessionGrantee(ctx, keyOf(ctx, sessionID))
	// A sub-agent's grants are those of its root session, which may be another agent's.
	if _, rootID := keys.Split(grantee.GetKey()); err == nil && rootID != sessionID {
		if admit.CallOf(ctx).IsUser() {
			return nil, errNotOwned(sessionID)
		}
		if reached, err := s.reaches(ctx, rootID); !reached {
			return nil, cmp.Or(err, errOutOfReach())
		}
	}
	return grantee, err
}

// ListGrants implements TurnService.
func (s *Server) ListGrants(ctx context.Context, req *sessionv1.ListGrantsRequest) (*sessionv1.ListGrantsResponse, error) {
	grantee, err := s.granteeOf(ctx, req.GetSessionId(), req.GetAgent())
	after, tokenErr := grantPages.OpenOptional(grantee.GetKey(), req.GetPageToken())
	if err := cmp.Or(err, tokenErr); err != nil {
		return nil, err
	}
	page, err := s.Records.ListGrants(ctx, &recordsv1.ListGrantsRequest{Grantee: grantee, After: after})
	res := &sessionv1.ListGrantsResponse{Grants: page.GetGrants()}
	if page.GetNext() != 0 {
		res.NextPageToken = grantPages.Seal(grantee.GetKey(), page.GetNext())
	}
	return res, err
}

// RevokeGrant implements TurnService.
func (s *Server) RevokeGrant(ctx context.Context, req *sessionv1.RevokeGrantRequest) (*sessionv1.RevokeGrantResponse, error) {
	grantee, err := s.granteeOf(ctx, req.GetSessionId(), req.GetAgent())
	if err := cmp.Or(check.ID("grant", req.GetGrant()), err); err != nil {
		return nil, err
	}
	_, err = s.Records.RevokeGrant(ctx, &recordsv1.RevokeGrantRequest{Grantee: grantee, Name: req.GetGrant(), OwnerGeneration: admit.CallOf(ctx).IfGeneration()})
	return &sessionv1.RevokeGrantResponse{}, err
}
