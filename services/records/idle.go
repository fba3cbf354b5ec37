package records

import (
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// ListIdle reads every row. An index on the time of the last change would make that
// cheaper, and every turn dearer.
func (h *handler) ListIdle(ctx context.Context, req *recordsv1.ListIdleRequest) (*recordsv1.ListIdleResponse, error) {
	// No record has the empty key, so this only reads the database's clock.
	clock, err := h.store.Load(ctx, "", store.Brief)
	if err != nil {
		return nil, err
	}
	rows, err := h.store.List(ctx, store.Filter{AllTenants: true, AfterKey: req.GetAfter(), Limit: limits.PageSize})
	if err != nil {
		return nil, err
	}
	res := new(recordsv1.ListIdleResponse)
	for _, row := range rows {
		if state, err := decodeProtocol(row.Protocol); err == nil && clock.Now.Sub(row.UpdatedAt) >= req.GetIdleFor().AsDuration() {
			res.Records = append(res.Records, &recordsv1.IdleRecord{SessionKey: row.Key, Fence: state.Fence, Version: state.Version, ParentSessionId: state.Parent.SessionID})
		}
	}
	if len(rows) == limits.PageSize {
		res.Next = rows[len(rows)-1].Key
	}
	return res, nil
}
