package records

import (
	"context"
	"maps"
	"time"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// These writes change how a session is listed. They need no claim, and leave the version alone, so a worker's copy stays good.

func (h *handler) Update(ctx context.Context, req *recordsv1.UpdateRequest) (*recordsv1.UpdateResponse, error) {
	r, err := h.update(ctx, req.GetSessionKey(), store.Brief, func(r *record) error {
		if err := r.checkServed(req.IfGeneration); err != nil {
			return err
		}
		if req.Title != nil && req.GetTitle() != r.Title {
			r.Title, r.changed = req.GetTitle(), true
		}
		for _, name := range req.GetRemoveLabels() {
			delete(r.labels, name)
		}
		r.changed = r.changed || !maps.Equal(r.labels, r.loadedLabels)
		return r.provision("", req.GetLabels())
	})
	if err != nil {
		return nil, err
	}
	return &recordsv1.UpdateResponse{Head: r.head()}, nil
}

func (h *handler) Touch(ctx context.Context, req *recordsv1.TouchRequest) (*recordsv1.TouchResponse, error) {
	_, err := h.update(ctx, req.GetSessionKey(), store.Brief, func(r *record) error {
		if r.checkServed(new(req.GetGeneration())) == nil {
			r.touch(req.GetAt().AsTime())
		}
		return nil
	})
	return &recordsv1.TouchResponse{}, err
}

// touch never moves a session back, so paging by recency cannot show it twice.
func (r *record) touch(at time.Time) {
	if at = at.UTC().Truncate(time.Microsecond); at.After(r.row.ActiveAt) {
		r.row.ActiveAt, r.changed = at, true
	}
}

// checkServed fails unless the record exists whole, and has the generation if one is given.
func (r *record) checkServed(ifGeneration *int64) error {
	switch {
	case !r.live || ifGeneration != nil && *ifGeneration != r.Generation:
		return r.notFound()
	case r.Importing != nil:
		return r.importing()
	}
	return nil
}
