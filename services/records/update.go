package records

import (
	"cmp"
	"context"

	"aimon.example/sessiond.git/services/records/internal/store"
)

// update lets decide change the record, and saves it unless decide fails or changes nothing.
// The save applies only to the revision that decide saw; otherwise decide runs again.
func (h *handler) update(ctx context.Context, key string, detail store.Detail, decide func(*record) error) (r *record, err error) {
	err = h.loop.Do(ctx, key, func() error {
		if r, err = h.open(ctx, key, detail); err != nil {
			return err
		}
		if err := decide(r); err != nil {
			return err
		}
		return h.save(ctx, r)
	})
	return r, err
}

// updateValue is a brief update that also loads one value, which is nil if there is none.
func (h *handler) updateValue(ctx context.Context, key, group, name string, decide func(*record, *store.Value) error) error {
	return h.loop.Do(ctx, key, func() error {
		found, value, err := h.store.LoadWithValue(ctx, key, group, name)
		if err != nil {
			return err
		}
		r, err := decodeRecord(found)
		if found.Foreign() {
			r, err = h.open(ctx, key, store.Brief)
		}
		if err == nil {
			err = decide(r, r.unlessErased(value))
		}
		if err != nil {
			return err
		}
		return h.save(ctx, r)
	})
}

func (h *handler) save(ctx context.Context, r *record) error {
	if !r.changed {
		return nil
	}
	r.row.UpdatedAt = cmp.Or(r.keptUpdatedAt, r.now)
	update, err := r.encode()
	if err != nil {
		return err
	}
	return h.store.Save(ctx, update)
}

// open adopts a record first, if another implementation wrote it.
func (h *handler) open(ctx context.Context, key string, detail store.Detail) (*record, error) {
	for {
		found, err := h.store.Load(ctx, key, detail)
		if err != nil {
			return nil, err
		}
		r, err := decodeRecord(found)
		if err != nil || !found.Foreign() {
			return r, err
		}
		if err := h.adopt(ctx, r, found.Transcript); err != nil {
			return nil, err
		}
	}
}
