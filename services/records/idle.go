package records

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// idleTenants is how many tenants one ListIdle may visit.
const idleTenants = 100

// An idleCursor without a Key is at the start of its tenant.
type idleCursor struct {
	Tenant   string `json:"tenant"`
	Key      string `json:"key"`
	ActiveAt int64  `json:"activeAt"`
}

// ListIdle reads each tenant's list by recency from the cutoff on. A record that was active
// after the cutoff has also changed since, so it is never read.
func (h *handler) ListIdle(ctx context.Context, req *recordsv1.ListIdleRequest) (*recordsv1.ListIdleResponse, error) {
	var at idleCursor
	if req.GetAfter() != "" && json.Unmarshal([]byte(req.GetAfter()), &at) != nil {
		return nil, fault.InvalidField.Errorf("after does not come from a list of idle records")
	}
	// No record has the empty key, so this only reads the database's clock.
	clock, err := h.store.Load(ctx, "", store.Brief)
	if err != nil {
		return nil, err
	}
	res, cutoff := new(recordsv1.ListIdleResponse), clock.Now.Add(-req.GetIdleFor().AsDuration())
	filter := store.Filter{Recent: true, Limit: limits.PageSize}
	for range idleTenants {
		if filter.Tenant, filter.AfterKey, filter.AfterActiveAt = at.Tenant, at.Key, time.UnixMicro(at.ActiveAt); at.Key == "" {
			filter.AfterActiveAt = cutoff.Add(time.Millisecond) // UpdatedAt is rounded down to that.
		}
		rows, err := h.store.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			at.Key, at.ActiveAt = row.Key, row.ActiveAt.UnixMicro()
			if state, err := decodeProtocol(row.Protocol); err == nil && !row.UpdatedAt.After(cutoff) {
				res.Records = append(res.Records, &recordsv1.IdleRecord{
					SessionKey: row.Key, Fence: state.Fence, Version: state.Version, ParentSessionId: state.Parent.SessionID, UpdatedAt: timestamppb.New(row.UpdatedAt),
				})
			}
		}
		if filter.Limit -= len(rows); filter.Limit == 0 {
			break
		}
		next, err := h.store.NextTenant(ctx, at.Tenant)
		if err != nil || next == "" {
			return res, err
		}
		at = idleCursor{Tenant: next}
	}
	next, err := json.Marshal(at)
	res.Next = string(next)
	return res, err
}
