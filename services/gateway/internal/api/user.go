package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// A user token is held by an end user's browser or phone. This file makes one, and keeps it to its owner's sessions.

// A token travels in a header, which proxies limit to a few kilobytes.
const maxUserTokenBytes = 4 << 10

// CreateUserToken implements AccessService.
func (s *Server) CreateUserToken(ctx context.Context, req *sessionv1.CreateUserTokenRequest) (*sessionv1.CreateUserTokenResponse, error) {
	ttl, minter := cmp.Or(req.GetTtl().AsDuration(), limits.DefaultUserTokenTTL), admit.CallOf(ctx).Identity
	err := cmp.Or(
		check.ID("owner", req.GetOwner()),
		check.That(len(req.GetAgents()) > 0, "agents is required: list those that the user may talk to"),
		check.That(ttl >= time.Second && ttl <= limits.MaxUserTokenTTL, "ttl must be from 1s to 24h"))
	for _, agent := range req.GetAgents() {
		err = cmp.Or(err, check.ID("a name in agents", agent))
	}
	if err != nil {
		return nil, err
	}
	if !minter.MayUseAll(req.GetAgents()) {
		return nil, errOutOfReach()
	}
	expiresAt := expiryAfter(ttl)
	token, err := s.Gate.Authenticator.MintUserToken(minter, req.GetOwner(), req.GetAgents(), expiresAt)
	if len(token) > maxUserTokenBytes {
		return nil, fault.TooLarge.Errorf("agents would make the token %d bytes, over the limit of %d", len(token), maxUserTokenBytes)
	}
	return &sessionv1.CreateUserTokenResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, err
}

// expiryAfter is in whole seconds, as a token has it.
func expiryAfter(ttl time.Duration) time.Time { return time.Now().Add(ttl).Round(time.Second) }

// errNotOwned is also what a user gets for a session that does not exist.
func errNotOwned(sessionID string) error {
	return fault.SessionNotFound.Errorf("there is no session %q", sessionID)
}

// allowUser notes the generation in which the session is the user's. The call's writes then require it, or the owner.
func (s *Server) allowUser(ctx context.Context, request any) error {
	user, sessionID := admit.CallOf(ctx), admit.SessionNamedBy(request)
	if agent, named := admit.AgentNamedBy(request); named && !user.MayUse(agent) {
		return errOutOfReach()
	}
	switch request.(type) {
	case *sessionv1.SubmitRequest, *sessionv1.CreateRecordRequest, *sessionv1.ListRecordsRequest, *sessionv1.GetIdentityRequest:
		if sessionID == "" {
			return nil // Their handlers go by the token's owner.
		}
	case *sessionv1.ListTurnsRequest:
		if sessionID == "" {
			return fault.PermissionDenied.Errorf("a user token can list the turns of one session only")
		}
	}
	if err := check.ID("sessionId", sessionID); err != nil {
		return err
	}
	record, err := s.Protocol.Owned(ctx, keyOf(ctx, sessionID), user.Owner)
	_, submits := request.(*sessionv1.SubmitRequest)
	_, deletes := request.(*sessionv1.DeleteRecordRequest)
	switch {
	case err != nil:
		return err
	case record != nil && user.MayUse(record.GetAgent()):
		user.NoteOwned(record.GetGeneration())
	case submits:
		return fault.SessionNotFound.Errorf("there is no session %q: to start one, a user token leaves sessionId out", sessionID)
	case !deletes:
		return errNotOwned(sessionID)
	}
	return nil
}

// allowRetry keeps a user from using an approval twice: they could stop the turn that acts on it, and its retry would get the same answers.
func (s *Server) allowRetry(ctx context.Context, key, turnID string) error {
	if turnID == "" || !admit.CallOf(ctx).IsUser() {
		return nil
	}
	view, err := s.Protocol.FindTurn(ctx, key, turnID)
	resumes := view.GetEntry().GetTurn().GetResumes()
	if err != nil || resumes == "" {
		return err
	}
	view, err = s.Protocol.ReadTurn(ctx, key, resumes)
	// A suspension without waits is one that the backend has resumed.
	if waits := view.GetEntry().GetTurn().GetWaits(); err == nil && (len(waits) == 0 || slices.ContainsFunc(waits, isApproval)) {
		return fault.NotRetryable.Errorf("turn %s acts on an answer that is not the user's, so a user token cannot retry it", turnID)
	}
	return err
}

// isApproval reports whether a wait has an answer that was given for it alone, and that the owner could not have given.
func isApproval(wait *sessionv1.Wait) bool {
	return modelproto.HasPersonsAnswer(wait) && !wait.GetForOwner()
}

// checkStillOwned follows a read for a user, during which the id may have gone to another owner.
func (s *Server) checkStillOwned(ctx context.Context, sessionID string) error {
	generation := admit.CallOf(ctx).IfGeneration()
	if generation == nil {
		return nil
	}
	record, err := s.Protocol.BriefRecord(ctx, keyOf(ctx, sessionID))
	if err == nil && record.GetGeneration() != *generation {
		return errNotOwned(sessionID)
	}
	return err
}

// ownerFor returns the owner that a request names, or else a user's own.
func ownerFor(ctx context.Context, named string) string {
	return cmp.Or(admit.CallOf(ctx).Owner, named)
}
