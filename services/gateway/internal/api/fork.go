package api

import (
	"cmp"
	"context"
	"crypto/rand"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// ForkRecord implements RecordService.
func (s *Server) ForkRecord(ctx context.Context, req *sessionv1.ForkRecordRequest) (*sessionv1.ForkRecordResponse, error) {
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.OptionalID("newSessionId", req.GetNewSessionId()),
		check.That(req.GetNewSessionId() != req.GetSessionId(), "newSessionId must differ from sessionId"),
		check.Count("throughSeq", req.GetThroughSeq()),
		check.Enum("view", req.GetView()),
		check.Title("title", req.GetTitle()),
		check.OptionalID("idempotencyKey", req.GetIdempotencyKey()),
	); err != nil {
		return nil, err
	}
	caller := admit.CallOf(ctx)
	id := cmp.Or(req.GetNewSessionId(), protocol.ForkID(req.GetSessionId(), caller.Owner, cmp.Or(req.GetIdempotencyKey(), rand.Text())))
	record, err := s.Protocol.Fork(ctx, protocol.Fork{
		ForkRecordRequest: req, SourceKey: keyOf(ctx, req.GetSessionId()), Key: keyOf(ctx, id), IfGeneration: caller.IfGeneration(),
		Allow: func(record *sessionv1.SessionRecord) error {
			if !caller.MayUse(record.GetAgent()) || caller.Owner != "" && caller.Owner != record.GetOwner() {
				return errOutOfReach()
			}
			return nil
		},
	})
	return &sessionv1.ForkRecordResponse{Record: record}, err
}
