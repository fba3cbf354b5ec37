package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// A recordPosition is the last record of a page. ActiveAt is in microseconds, and counts only in ORDER_RECENT.
type recordPosition struct {
	SessionID string `json:"s"`
	ActiveAt  int64  `json:"t,omitempty"`
}

var recordPages = token.Kind[recordPosition]{Field: "pageToken", Purpose: "one that ListRecords returned in this order"}

// ListRecords implements RecordService.
func (s *Server) ListRecords(ctx context.Context, req *sessionv1.ListRecordsRequest) (*sessionv1.ListRecordsResponse, error) {
	scope := keyOf(ctx, req.GetOrder().String())
	after, err := recordPages.OpenOptional(scope, req.GetPageToken())
	if err := cmp.Or(
		check.OptionalID("agent", req.GetAgent()),
		check.OptionalID("owner", req.GetOwner()),
		check.Labels(req.GetLabels()),
		check.Enum("order", req.GetOrder()),
		check.Count("pageSize", req.GetPageSize()),
		check.Time("pageToken", timestamppb.New(time.UnixMicro(after.ActiveAt))),
		err,
	); err != nil {
		return nil, err
	}
	caller := admit.CallOf(ctx)
	records, next, err := listing[*sessionv1.SessionRecord, recordPosition]{
		read: func(after recordPosition, limit int32) ([]*sessionv1.SessionRecord, recordPosition, error) {
			list := &recordsv1.ListRequest{
				Tenant: tenantOf(ctx), Agent: agentToList(caller, req.GetAgent()), Owner: ownerFor(ctx, req.GetOwner()), Labels: req.GetLabels(),
				Order: req.GetOrder(), After: after.SessionID, Limit: limit,
			}
			if after.SessionID != "" && req.GetOrder() == sessionv1.Order_ORDER_RECENT {
				list.AfterActiveAt = timestamppb.New(time.UnixMicro(after.ActiveAt))
			}
			page, err := s.Records.List(ctx, list)
			return page.GetRecords(), recordPosition{page.GetNext(), page.GetNextActiveAt().AsTime().UnixMicro()}, err
		},
		reachable: func(records []*sessionv1.SessionRecord) ([]*sessionv1.SessionRecord, error) {
			return slices.DeleteFunc(records, func(record *sessionv1.SessionRecord) bool { return !caller.MayUse(record.GetAgent()) }), nil
		},
		positionOf: func(record *sessionv1.SessionRecord) recordPosition {
			return recordPosition{record.GetSessionId(), record.GetActiveAt().AsTime().UnixMicro()}
		},
	}.page(ctx, after, pageSize(req.GetPageSize(), limits.DefaultPageSize))
	if err != nil {
		return nil, err
	}
	// The list is of use without it, so an outage of the ledger only leaves it out.
	s.logCutShort(ctx, "read the activity", s.addActivity(ctx, records))
	res := &sessionv1.ListRecordsResponse{Records: records}
	if next.SessionID != "" {
		res.NextPageToken = recordPages.Seal(scope, next)
	}
	return res, nil
}

func (s *Server) addActivity(ctx context.Context, records []*sessionv1.SessionRecord) error {
	if len(records) == 0 {
		return nil
	}
	sessionKeys := make([]string, len(records))
	for i, record := range records {
		sessionKeys[i] = keyOf(ctx, record.GetSessionId())
	}
	found, err := s.Ledger.FindActivity(ctx, &idempotencyv1.FindActivityRequest{SessionKeys: sessionKeys})
	for i := 0; i < len(records) && err == nil; i++ {
		records[i].Activity = cmp.Or(found.GetActivities()[sessionKeys[i]], sessionv1.Activity_ACTIVITY_IDLE)
	}
	return err
}
