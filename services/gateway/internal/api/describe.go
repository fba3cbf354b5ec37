package api

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// A creation is a request that may create a session.
type creation interface {
	GetSessionId() string
	GetOwner() string
	GetTitle() string
	GetLabels() map[string]string
	GetIdempotencyKey() string
}

func checkCreation(req creation) error {
	checkID := check.ID
	if req.GetOwner() != "" {
		checkID = check.OptionalID
	}
	return cmp.Or(
		checkID("sessionId", req.GetSessionId()),
		check.OptionalID("owner", req.GetOwner()),
		check.Title("title", req.GetTitle()),
		check.Labels(req.GetLabels()),
		check.OptionalID("idempotencyKey", req.GetIdempotencyKey()),
	)
}

func keyToCreate(ctx context.Context, req creation) string {
	if req.GetSessionId() != "" {
		return keyOf(ctx, req.GetSessionId())
	}
	return keyOf(ctx, protocol.NewSessionID(req.GetOwner(), req.GetIdempotencyKey()))
}

// CreateRecord implements RecordService.
func (s *Server) CreateRecord(ctx context.Context, req *sessionv1.CreateRecordRequest) (*sessionv1.CreateRecordResponse, error) {
	req.Owner = ownerFor(ctx, req.GetOwner())
	if err := cmp.Or(checkCreation(req), check.ID("agent", req.GetAgent())); err != nil {
		return nil, err
	}
	record, err := s.Protocol.Create(ctx, keyToCreate(ctx, req), req)
	return &sessionv1.CreateRecordResponse{Record: record.GetRecord()}, err
}

// UpdateRecord implements RecordService.
func (s *Server) UpdateRecord(ctx context.Context, req *sessionv1.UpdateRecordRequest) (*sessionv1.UpdateRecordResponse, error) {
	err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Title("title", req.GetTitle()), check.Labels(req.GetLabels()))
	for _, name := range req.GetRemoveLabels() {
		_, set := req.GetLabels()[name]
		err = cmp.Or(err, check.ID("a name in removeLabels", name), check.That(!set, "label %q is in both labels and removeLabels", name))
	}
	if err != nil {
		return nil, err
	}
	res, err := s.Records.Update(ctx, &recordsv1.UpdateRequest{
		SessionKey: keyOf(ctx, req.GetSessionId()), IfGeneration: admit.CallOf(ctx).IfGeneration(),
		Title: req.Title, Labels: req.GetLabels(), RemoveLabels: req.GetRemoveLabels(),
	})
	if err == nil {
		s.Hub.Ring(&signalv1.Bell{Kind: bellkind.Changed, Key: keyOf(ctx, req.GetSessionId())})
	}
	return &sessionv1.UpdateRecordResponse{Record: res.GetHead().GetRecord()}, err
}
