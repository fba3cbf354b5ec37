package api

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var (
	transcriptPages = token.Kind[*recordsv1.TranscriptRange]{Field: "pageToken", Purpose: "one that ReadTranscript returned for this session"}
	exportPages     = token.Kind[*protocol.ExportRest]{Field: "pageToken", Purpose: "one that ExportRecord returned for this session"}
)

// GetRecord implements RecordService.
func (s *Server) GetRecord(ctx context.Context, req *sessionv1.GetRecordRequest) (*sessionv1.GetRecordResponse, error) {
	if err := check.ID("sessionId", req.GetSessionId()); err != nil {
		return nil, err
	}
	record, err := protocol.Existing(ctx, keyOf(ctx, req.GetSessionId()), s.Protocol.WholeRecord)
	return &sessionv1.GetRecordResponse{Record: record.GetRecord()}, err
}

// ReadTranscript implements RecordService.
func (s *Server) ReadTranscript(ctx context.Context, req *sessionv1.ReadTranscriptRequest) (*sessionv1.ReadTranscriptResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	rest, err := transcriptPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.Enum("view", req.GetView()),
		check.Count("last", req.GetLast()),
		check.Count("fromSeq", req.GetFromSeq()),
		check.Count("pageSize", req.GetPageSize()),
		err,
	); err != nil {
		return nil, err
	}
	return s.readTranscript(ctx, &recordsv1.ReadMessagesRequest{
		SessionKey: key, Last: req.GetLast(), FromSeq: req.GetFromSeq(), Rest: rest, Limit: pageSize(req.GetPageSize(), limits.PageSize),
		WithHead: req.GetWithRecord(), View: req.GetView(),
	})
}

func (s *Server) readTranscript(ctx context.Context, req *recordsv1.ReadMessagesRequest) (*sessionv1.ReadTranscriptResponse, error) {
	page, err := s.Records.ReadMessages(ctx, req)
	res := &sessionv1.ReadTranscriptResponse{Entries: page.GetEntries(), Version: page.GetVersion(), Record: page.GetHead().GetRecord()}
	if page.GetHead().GetRecord().GetLastTurnId() != "" {
		res.LastTurn = protocol.LastTurnOf(page.GetHead())
	}
	if page.GetRest() != nil {
		res.NextPageToken = transcriptPages.Seal(req.GetSessionKey(), page.GetRest())
	}
	return res, err
}

// ListValues implements RecordService.
func (s *Server) ListValues(ctx context.Context, req *sessionv1.ListValuesRequest) (*sessionv1.ListValuesResponse, error) {
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.OptionalKey("prefix", req.GetPrefix()),
		check.OptionalKey("after", req.GetAfter()),
		check.Count("pageSize", req.GetPageSize()),
	); err != nil {
		return nil, err
	}
	page, err := s.Records.ListValues(ctx, &recordsv1.ListValuesRequest{
		SessionKey: keyOf(ctx, req.GetSessionId()), Prefix: req.GetPrefix(), After: req.GetAfter(), Reverse: req.GetReverse(), Limit: req.GetPageSize(),
	})
	return &sessionv1.ListValuesResponse{Values: page.GetValues(), More: page.GetMore()}, err
}

// GetStatus implements RecordService.
func (s *Server) GetStatus(ctx context.Context, req *sessionv1.GetStatusRequest) (*sessionv1.GetStatusResponse, error) {
	if err := check.ID("sessionId", req.GetSessionId()); err != nil {
		return nil, err
	}
	return s.Protocol.Status(ctx, keyOf(ctx, req.GetSessionId()))
}

// RequestYield implements RecordService.
func (s *Server) RequestYield(ctx context.Context, req *sessionv1.RequestYieldRequest) (*sessionv1.RequestYieldResponse, error) {
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), check.Count("ifFence", req.GetIfFence())); err != nil {
		return nil, err
	}
	return &sessionv1.RequestYieldResponse{}, s.Protocol.RequestYield(ctx, keyOf(ctx, req.GetSessionId()), req.IfFence, req.GetForce())
}

// ExportRecord implements RecordService.
func (s *Server) ExportRecord(ctx context.Context, req *sessionv1.ExportRecordRequest) (*sessionv1.ExportRecordResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	rest, err := exportPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(check.ID("sessionId", req.GetSessionId()), err); err != nil {
		return nil, err
	}
	res, rest, err := s.Protocol.Export(ctx, key, rest)
	if rest != nil {
		res.NextPageToken = exportPages.Seal(key, rest)
	}
	return res, err
}

// ImportRecord implements RecordService.
func (s *Server) ImportRecord(ctx context.Context, req *sessionv1.ImportRecordRequest) (*sessionv1.ImportRecordResponse, error) {
	if err := check.Import(req); err != nil {
		return nil, err
	}
	// A sub-agent uses the grants of the root session that it names.
	if parent := req.GetRecord().GetParent(); parent != nil {
		if reached, err := s.reaches(ctx, parent.GetRootSessionId()); !reached {
			return nil, cmp.Or(err, errOutOfReach())
		}
	}
	return s.Protocol.Import(ctx, keyOf(ctx, req.GetSessionId()), req)
}

// ImportGrant implements RecordService.
func (s *Server) ImportGrant(ctx context.Context, req *sessionv1.ImportGrantRequest) (*sessionv1.ImportGrantResponse, error) {
	if err := cmp.Or(check.ID("agent", req.GetAgent()), check.ImportedGrant("grant", req.GetGrant())); err != nil {
		return nil, err
	}
	return &sessionv1.ImportGrantResponse{}, s.Protocol.ImportGrant(ctx, keyOf(ctx, req.GetAgent()), req.GetGrant())
}
