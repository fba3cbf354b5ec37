package gateway

import (
	"cmp"
	"context"
	"slices"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var (
	transcriptPages = token.Kind[*recordsv1.TranscriptRange]{Field: "pageToken", Purpose: "one that ReadTranscript returned for this session"}
	recordPages     = token.Kind[string]{Field: "pageToken", Purpose: "one that ListRecords returned"}
)

// GetRecord implements RecordService.
func (g *Gateway) GetRecord(ctx context.Context, req *sessionv1.GetRecordRequest) (*sessionv1.GetRecordResponse, error) {
	if err := check.ID("sessionId", req.GetSessionId()); err != nil {
		return nil, err
	}
	record, err := existing(ctx, keyOf(ctx, req.GetSessionId()), g.wholeRecord)
	return &sessionv1.GetRecordResponse{Record: record.GetRecord()}, err
}

// ReadTranscript implements RecordService.
func (g *Gateway) ReadTranscript(ctx context.Context, req *sessionv1.ReadTranscriptRequest) (*sessionv1.ReadTranscriptResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	rest, err := transcriptPages.OpenOptional(key, req.GetPageToken())
	if err := cmp.Or(
		check.ID("sessionId", req.GetSessionId()),
		check.Count("last", req.GetLast()),
		check.Count("fromSeq", req.GetFromSeq()),
		check.Count("pageSize", req.GetPageSize()),
		err,
	); err != nil {
		return nil, err
	}
	page, err := g.records.ReadMessages(ctx, &recordsv1.ReadMessagesRequest{
		SessionKey: key, Last: req.GetLast(), FromSeq: req.GetFromSeq(), Rest: rest, Limit: pageSize(req.GetPageSize(), limits.PageSize),
		WithHead: req.GetWithRecord(),
	})
	res := &sessionv1.ReadTranscriptResponse{Entries: page.GetEntries(), Version: page.GetVersion(), Record: page.GetHead().GetRecord()}
	if page.GetHead().GetRecord().GetLastTurnId() != "" {
		res.LastTurn = lastTurnOf(page.GetHead()).GetTurn()
	}
	if page.GetRest() != nil {
		res.NextPageToken = transcriptPages.Seal(key, page.GetRest())
	}
	return res, err
}

// ListRecords implements RecordService.
func (g *Gateway) ListRecords(ctx context.Context, req *sessionv1.ListRecordsRequest) (*sessionv1.ListRecordsResponse, error) {
	after, err := recordPages.OpenOptional(tenantOf(ctx), req.GetPageToken())
	if err := cmp.Or(check.OptionalID("agent", req.GetAgent()), check.Labels(req.GetLabels()), check.Count("pageSize", req.GetPageSize()), err); err != nil {
		return nil, err
	}
	v, agent := visitOf(ctx), req.GetAgent()
	if len(v.Agents) == 1 {
		agent = v.Agents[0] // The store then skips the other agents' records.
	}
	records, next, err := listing[*sessionv1.SessionRecord]{
		read: func(after string, limit int32) ([]*sessionv1.SessionRecord, string, error) {
			page, err := g.records.List(ctx, &recordsv1.ListRequest{Tenant: tenantOf(ctx), Agent: agent, Labels: req.GetLabels(), After: after, Limit: limit})
			return page.GetRecords(), page.GetNext(), err
		},
		reachable: func(records []*sessionv1.SessionRecord) ([]*sessionv1.SessionRecord, error) {
			return slices.DeleteFunc(records, func(record *sessionv1.SessionRecord) bool { return !v.MayUse(record.GetAgent()) }), nil
		},
		idOf: (*sessionv1.SessionRecord).GetSessionId,
	}.page(ctx, after, pageSize(req.GetPageSize(), limits.DefaultPageSize))
	res := &sessionv1.ListRecordsResponse{Records: records}
	if next != "" {
		res.NextPageToken = recordPages.Seal(tenantOf(ctx), next)
	}
	return res, err
}

// GetStatus implements RecordService.
func (g *Gateway) GetStatus(ctx context.Context, req *sessionv1.GetStatusRequest) (*sessionv1.GetStatusResponse, error) {
	if err := check.ID("sessionId", req.GetSessionId()); err != nil {
		return nil, err
	}
	key := keyOf(ctx, req.GetSessionId())
	record, err := existing(ctx, key, g.recordHead)
	if err != nil {
		return nil, err
	}
	lease, err := g.liveLease(ctx, key)
	if err != nil {
		return nil, err
	}
	view, err := g.ledgerView(ctx, key, "")
	if run := view.GetHead().GetRunning(); run != nil {
		view, err = g.ledgerView(ctx, key, run.GetTurnId())
	}
	if err != nil {
		return nil, err
	}
	stream, err := g.signals.Stat(ctx, &signalv1.StatRequest{SessionKey: key})

	res := &sessionv1.GetStatusResponse{
		Holder: holderName(lease.GetHolderId()), LeaseExpiresAt: lease.GetExpiresAt(), Fence: record.GetStamp(),
		QueueDepth: view.GetHead().GetQueued(), LastEventAt: stream.GetLastEventAt(),
	}
	if turn := view.GetEntry().GetTurn(); turn.GetState() == sessionv1.TurnState_TURN_STATE_RUNNING {
		res.RunningTurn = turn
	}
	return res, err
}
