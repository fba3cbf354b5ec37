package records

import (
	"cmp"
	"context"
	"slices"
	"time"

	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// Values are stored beside the record, so a save costs the same however many it has. They change only with
// its revision. A delete voids them all in its save, by their positions, and removes them afterwards.

func (r *record) unlessErased(value *store.Value) *store.Value {
	if value == nil || value.Position <= r.ErasedPosition {
		return nil
	}
	return value
}

// value returns nil if there is none.
func (h *handler) value(ctx context.Context, r *record, group, name string) (*store.Value, error) {
	_, value, err := h.store.LoadWithValue(ctx, r.row.Key, group, name)
	return r.unlessErased(value), err
}

// putValue gives a value the next position, or that of the one that it replaces.
func (r *record) putValue(group, name string, replaced *store.Value, body []byte) {
	value := store.Value{Group: group, Name: name, Body: body}
	if replaced != nil {
		value.Position = replaced.Position
	} else {
		r.LastPosition++
		value.Position = r.LastPosition
	}
	r.forgetPending(store.ValueKey{Group: group, Name: name})
	r.pending.Values, r.changed = append(r.pending.Values, value), true
}

func (r *record) removeValue(group, name string) {
	key := store.ValueKey{Group: group, Name: name}
	r.forgetPending(key)
	r.Removals++
	r.pending.Removed, r.changed = append(r.pending.Removed, key), true
}

// forgetPending lets the last change to a value stand alone.
func (r *record) forgetPending(key store.ValueKey) {
	r.pending.Values = slices.DeleteFunc(r.pending.Values, func(v store.Value) bool { return v.Name == key.Name && v.Group == key.Group })
	r.pending.Removed = slices.DeleteFunc(r.pending.Removed, func(removed store.ValueKey) bool { return removed == key })
}

// expireGroup adds a value with no name, which no listing shows.
func (r *record) expireGroup(group string, at time.Time) {
	r.putValue(group, "", nil, []byte{})
	r.pending.Values[len(r.pending.Values)-1].ExpiresAt = at
}

// listValues returns a page of a group, and the position to go on from, or 0.
func (h *handler) listValues(ctx context.Context, key, group string, after int64, limit int32) (r *record, values []store.Value, next int64, err error) {
	query := store.ValueQuery{Group: group, AfterPosition: after, Limit: int(min(cmp.Or(max(limit, 0), limits.PageSize), limits.PageSize)), MaxBytes: service.PageBytes}
	values, more, err := h.store.Values(ctx, key, query)
	if err != nil || len(values) == 0 {
		return nil, nil, 0, err
	}
	if more {
		next = values[len(values)-1].Position
	}
	// The record is read second, so that it knows of the attempt that wrote each value, and of a delete.
	if r, err = h.open(ctx, key, store.Brief); err != nil {
		return nil, nil, 0, err
	}
	return r, slices.DeleteFunc(values, func(v store.Value) bool { return v.Name == "" || r.unlessErased(&v) == nil }), next, nil
}
