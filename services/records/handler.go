package records

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/records/internal/store"
)

type handler struct {
	config Config
	store  store.Store
	loop   cas.Loop
	scrub  func(context.Context) error
}

func (h *handler) Provision(ctx context.Context, req *recordsv1.ProvisionRequest) (*recordsv1.ProvisionResponse, error) {
	if terms := req.GetImport(); terms != nil {
		return h.provisionImport(ctx, req.GetSessionKey(), terms)
	}
	r, err := h.update(ctx, req.GetSessionKey(), store.Brief, func(r *record) error {
		if req.GetParent() != nil {
			return r.provisionChild(req)
		}
		if (req.GetMustExist() && !r.live) || (req.IfGeneration != nil && (!r.live || req.GetIfGeneration() != r.Generation)) {
			return r.notFound()
		}
		if req.GetMinGeneration() > r.Generation {
			r.Generation = req.GetMinGeneration()
			r.raiseFence("")
		}
		if err := r.bindOwner(req.GetOwner(), req.GetTitle()); err != nil {
			return err
		}
		if req.GetLabelsIfNew() && r.live {
			_, err := r.labelsWith(req.GetLabels())
			return cmp.Or(r.provision(req.GetAgent(), nil), err)
		}
		return r.provision(req.GetAgent(), req.GetLabels())
	})
	if err != nil {
		return nil, err
	}
	return &recordsv1.ProvisionResponse{Head: r.head(), Created: !r.loaded.Stored || r.loaded.Erased}, nil
}

func (h *handler) RaiseFence(ctx context.Context, req *recordsv1.RaiseFenceRequest) (*recordsv1.RaiseFenceResponse, error) {
	r, err := h.update(ctx, req.GetSessionKey(), store.Full, func(r *record) error {
		if req.GetAgent() == "" && !r.live {
			return r.notFound()
		}
		if err := cmp.Or(r.bindOwner(req.GetOwner(), ""), r.provision(req.GetAgent(), req.GetLabels())); err != nil {
			return err
		}
		// A claim that stalled after proving its lease must not fence off the claim that followed it.
		if req.GetIfFence() != r.Fence {
			return fault.VersionMismatch.Errorf("the record's fence is %d, not %d", r.Fence, req.GetIfFence())
		}
		if err := r.checkLastTurn(*cmp.Or(req.IfLastTurnId, &r.LastTurn.ID)); err != nil {
			return err
		}
		if req.IfIdleVersion != nil {
			if err := r.checkVersion(req.IfIdleVersion); err != nil {
				return err
			}
			r.keptUpdatedAt = r.row.UpdatedAt
		}
		r.Fence = max(r.Fence, req.GetBeyond())
		r.raiseFence(req.GetHolderId())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &recordsv1.RaiseFenceResponse{Head: r.head()}, nil
}

func (h *handler) Load(ctx context.Context, req *recordsv1.LoadRequest) (*recordsv1.LoadResponse, error) {
	detail := store.Full
	if req.GetBrief() {
		detail = store.Brief
	}
	r, err := h.open(ctx, req.GetSessionKey(), detail)
	if err != nil {
		return nil, err
	}
	res := &recordsv1.LoadResponse{Head: r.head()}
	if req.GetForExport() {
		res.Chains, res.Values = r.beginExport()
	}
	return res, nil
}

// Erase decodes only the counters, so it also works on a record that cannot be opened.
func (h *handler) Erase(ctx context.Context, req *recordsv1.EraseRequest) (*recordsv1.EraseResponse, error) {
	var erasedPosition int64
	err := h.loop.Do(ctx, req.GetSessionKey(), func() error {
		found, err := h.store.Load(ctx, req.GetSessionKey(), store.Brief)
		if err != nil {
			return err
		}
		was, err := decodeProtocol(found.Protocol)
		// A repeated or delayed Erase must spare the session that has taken the id since.
		if erasedPosition = was.ErasedPosition; err != nil || was.Generation > req.GetGeneration() {
			return err
		}
		erasedPosition = was.LastPosition
		left, err := protocol{
			Generation: req.GetGeneration() + 1, Fence: was.Fence + 1, Version: was.Version + 1, Rewrites: was.Rewrites + was.Summaries + 1,
			LastPosition: erasedPosition, ErasedPosition: erasedPosition,
		}.encode()
		if err != nil {
			return err
		}
		return h.store.Save(ctx, store.Update{
			Row:        store.Row{Key: found.Key, Stored: found.Stored, Revision: found.Revision, Erased: true, UpdatedAt: found.Now, Protocol: left},
			Texts:      store.Texts{SystemPrompt: []byte{}, State: []byte{}, LastResult: []byte{}},
			Transcript: new(""),
			Drop:       was.MessageCount,
		})
	})
	res := new(recordsv1.EraseResponse)
	if err == nil && erasedPosition > 0 {
		res.More, err = h.store.EraseValues(ctx, req.GetSessionKey(), erasedPosition)
	}
	if err != nil || res.GetMore() {
		return res, err
	}
	// A repeat scrubs too, since that may be where the first try failed.
	return res, h.scrub(ctx)
}
