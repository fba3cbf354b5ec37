package api

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// One DeleteOwner deletes so many sessions, side by side, so that it waits for their holders only once.
const deletesAtOnce = 32

// DeleteRecord implements RecordService.
func (s *Server) DeleteRecord(ctx context.Context, req *sessionv1.DeleteRecordRequest) (*sessionv1.DeleteRecordResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Count("ifGeneration", req.GetIfGeneration())); err != nil {
		return nil, err
	}
	caller := admit.CallOf(ctx)
	ifGeneration := cmp.Or(req.IfGeneration, caller.IfGeneration())
	if own := caller.IfGeneration(); caller.IsUser() && (own == nil || *own != *ifGeneration) {
		return &sessionv1.DeleteRecordResponse{}, nil // To a user, another's session is a missing one.
	}
	return &sessionv1.DeleteRecordResponse{}, s.Protocol.Delete(ctx, keyOf(ctx, req.GetSessionId()), ifGeneration)
}

// DeleteOwner implements RecordService.
func (s *Server) DeleteOwner(ctx context.Context, req *sessionv1.DeleteOwnerRequest) (*sessionv1.DeleteOwnerResponse, error) {
	if err := check.ID("owner", req.GetOwner()); err != nil {
		return nil, err
	}
	if len(admit.CallOf(ctx).Agents) > 0 {
		return nil, fault.PermissionDenied.Errorf("only a token for all agents can delete an owner")
	}
	next, err := s.Protocol.NextOfOwner(ctx, tenantOf(ctx), req.GetOwner(), deletesAtOnce)
	if err != nil || len(next) > 0 {
		return &sessionv1.DeleteOwnerResponse{Deleted: int32(len(next))}, cmp.Or(err, sideBySide(ctx, next, s.Protocol.DeleteFound))
	}
	// An earlier call may have been cut off in the middle of a session.
	begun, err := s.Protocol.UnfinishedDeletions(ctx, tenantOf(ctx))
	return &sessionv1.DeleteOwnerResponse{Done: true}, cmp.Or(err, sideBySide(ctx, begun, s.Protocol.FinishDeletion))
}

func sideBySide(ctx context.Context, deletions []protocol.Deletion, do func(context.Context, protocol.Deletion) error) error {
	var all errgroup.Group
	all.SetLimit(deletesAtOnce)
	for _, d := range deletions {
		all.Go(admit.Aside(ctx, func(ctx context.Context) error { return do(ctx, d) }))
	}
	return all.Wait()
}
