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
		if err := decide(r); err != nil || !r.changed {
			return err
		}
		r.row.UpdatedAt = cmp.Or(r.importedUpdatedAt, r.now)
		update, err := r.encode()
		if err != nil {
			return err
		}
		return h.store.Save(ctx, update)
	})
	return r, err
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
