package records

import (
	"cmp"
	"context"
	"time"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// update lets decide change the record, and saves it unless decide fails or changes nothing.
// The save applies only to the revision that decide saw; otherwise decide runs again.
func (h *handler) update(ctx context.Context, key string, detail store.Detail, decide func(*record) error) (r *record, err error) {
	err = h.rows.Do(ctx, key, cas.Update[store.Snapshot]{
		Load: func() (store.Snapshot, time.Time, error) {
			found, err := h.load(ctx, key, detail)
			return found, found.Now, err
		},
		// A brief update seldom changes anything.
		Suffices: func(store.Snapshot) bool { return detail == store.Full },
		Decide: func(found store.Snapshot, now time.Time) (_ cas.Save[store.Snapshot], err error) {
			found.Now = now
			if r, err = decodeRecord(found); err != nil {
				return nil, err
			}
			if err := decide(r); err != nil || !r.changed {
				return nil, err
			}
			r.row.UpdatedAt = cmp.Or(r.importedUpdatedAt, r.now)
			update, err := r.encode()
			return func() (*store.Snapshot, error) {
				if err := h.store.Save(ctx, update); err != nil || detail != store.Full {
					return nil, err
				}
				return memorable(found.Texts, update), nil
			}, err
		},
	})
	return r, err
}

// memorable returns what an update has stored, unless that is large.
func memorable(before store.Texts, update store.Update) *store.Snapshot {
	size := len(update.Row.Labels)
	latest := func(was, written []byte) []byte {
		if written == nil {
			written = was
		}
		size += len(written)
		return written
	}
	saved := &store.Snapshot{Row: update.Row, Texts: store.Texts{
		SystemPrompt: latest(before.SystemPrompt, update.Texts.SystemPrompt),
		State:        latest(before.State, update.Texts.State),
		LastResult:   latest(before.LastResult, update.Texts.LastResult),
	}}
	if size > cas.MemorableBytes {
		return nil
	}
	saved.Stored, saved.Revision = true, saved.Revision+1
	return saved
}

func (h *handler) open(ctx context.Context, key string, detail store.Detail) (*record, error) {
	found, err := h.load(ctx, key, detail)
	if err != nil {
		return nil, err
	}
	return decodeRecord(found)
}

// load adopts a record first, if another implementation wrote it.
func (h *handler) load(ctx context.Context, key string, detail store.Detail) (store.Snapshot, error) {
	for {
		found, err := h.store.Load(ctx, key, detail)
		if err != nil || !found.Foreign() {
			return found, err
		}
		r, err := decodeRecord(found)
		if err == nil {
			err = h.adopt(ctx, r, found.Transcript)
		}
		if err != nil {
			return found, err
		}
	}
}
