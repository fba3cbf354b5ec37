package records

import (
	"cmp"
	"context"
	"maps"
	"slices"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// This group has the values that workers put, each named by its key.
const userValueGroup = "values"

func (h *handler) changeUserValues(ctx context.Context, r *record, change *recordsv1.Change) error {
	put := slices.Sorted(maps.Keys(change.GetValues()))
	named := slices.Concat(put, change.GetRemoveValues())
	if len(named) == 0 {
		return nil
	}
	before := r.ValueBytes
	if before > 0 {
		stored, err := h.store.StatValues(ctx, r.row.Key, userValueGroup, named)
		if err != nil {
			return err
		}
		for _, key := range named {
			if stat := stored[key]; stat.Position > r.ErasedPosition {
				r.ValueBytes -= limits.ValueBytes(key, stat.Size)
				r.removeValue(userValueGroup, key)
			}
		}
	}
	for _, key := range put {
		r.addUserValue(key, change.GetValues()[key])
	}
	// A session that is over the limit already can still shrink.
	if r.ValueBytes <= before {
		return nil
	}
	return h.checkValueBytes(r.ValueBytes)
}

// addUserValue expects the key to be free.
func (r *record) addUserValue(key string, value []byte) {
	r.ValueBytes += limits.ValueBytes(key, int64(len(value)))
	r.putValue(userValueGroup, key, nil, append([]byte{}, value...))
}

func (h *handler) checkValueBytes(bytes int64) error {
	if limit := h.config.MaxValueBytes; bytes > int64(limit) {
		return fault.QuotaExceeded.Errorf("the session's values would be %d bytes, over the limit of %s: remove some, or raise --max-value-bytes", bytes, limit)
	}
	return nil
}

func (h *handler) ListValues(ctx context.Context, req *recordsv1.ListValuesRequest) (*recordsv1.ListValuesResponse, error) {
	query := store.NameQuery{
		Group: userValueGroup, Prefix: req.GetPrefix(), After: req.GetAfter(), Reverse: req.GetReverse(),
		Limit: int(min(cmp.Or(max(req.GetLimit(), 0), limits.PageSize), limits.PageSize)), MaxBytes: service.PageBytes,
	}
	for {
		values, more, err := h.store.ValuesByName(ctx, req.GetSessionKey(), query)
		if err != nil {
			return nil, err
		}
		// The record is read second, so that it knows of a delete.
		r, err := h.open(ctx, req.GetSessionKey(), store.Brief)
		if err == nil {
			err = r.checkServed(nil)
		}
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(values, func(v store.Value) bool { return r.unlessErased(&v) == nil }) {
			query.AfterPosition = r.ErasedPosition
			continue
		}
		res := &recordsv1.ListValuesResponse{More: more}
		for _, value := range values {
			res.Values = append(res.Values, &sessionv1.Value{Key: value.Name, Value: value.Body})
		}
		return res, nil
	}
}
