package records

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func (h *handler) FindFile(ctx context.Context, req *recordsv1.FindFileRequest) (*recordsv1.FindFileResponse, error) {
	res := new(recordsv1.FindFileResponse)
	return res, h.updateFile(ctx, req.GetScope(), req.GetName(), func(r *record, stored *recordsv1.StoredFile) error {
		if stored == nil {
			return fault.FileNotFound.Errorf("session %q has no file %q", r.id(), req.GetName())
		}
		res.Stored, res.Generation = stored, r.Generation
		return nil
	})
}

// ReadChunk takes no turn among the session's updates, so a download never delays a write.
func (h *handler) ReadChunk(ctx context.Context, req *recordsv1.ReadChunkRequest) (*recordsv1.ReadChunkResponse, error) {
	found, chunk, err := h.store.LoadWithValue(ctx, req.GetScope().GetSessionKey(), chunkGroup(req.GetContentId()), chunkName(req.GetIndex()))
	if err != nil {
		return nil, err
	}
	r, err := decodeRecord(found)
	if err := cmp.Or(err, r.checkScope(req.GetScope())); err != nil {
		return nil, err
	}
	if r.unlessErased(chunk) == nil || chunk.Position > r.LastPosition {
		return nil, fault.FileNotFound.Errorf("the file has been replaced or deleted while it was being read")
	}
	return &recordsv1.ReadChunkResponse{Chunk: chunk.Body}, nil
}

func (h *handler) ListFiles(ctx context.Context, req *recordsv1.ListFilesRequest) (*recordsv1.ListFilesResponse, error) {
	r, err := h.openScope(ctx, req.GetScope())
	if err != nil {
		return nil, err
	}
	entries, more, err := h.store.ValuesByName(ctx, r.row.Key, store.NameQuery{
		Group: fileGroup, After: req.GetAfter(), AfterPosition: r.ErasedPosition,
		Limit: int(min(cmp.Or(max(req.GetLimit(), 0), limits.PageSize), limits.PageSize)), MaxBytes: service.PageBytes,
	})
	if err != nil {
		return nil, err
	}
	// The entries may belong to a session that has taken the id meanwhile.
	if _, err := h.openScope(ctx, &recordsv1.FileScope{SessionKey: r.row.Key, IfGeneration: &r.Generation}); err != nil {
		return nil, err
	}
	res := new(recordsv1.ListFilesResponse)
	for _, entry := range entries {
		stored, err := decodeFile(&entry)
		if err != nil {
			return nil, r.unreadable(err)
		}
		if res.Files = append(res.Files, stored.GetFile()); more {
			res.Next = entry.Name
		}
	}
	return res, nil
}
