package records

import (
	"cmp"
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// A file is stored as values:
//
//	group               name            body
//	"files"             the file's      a StoredFile, which has the content's id
//	"file/<content id>" "0", "1", ...   limits.FileChunkBytes of the content; the last is shorter, and none is empty
//
// Chunks never change. An upload's have no entry in "files", and their group expires. The save of the last one adds
// the entry and lifts the expiry, and the save that replaces or removes an entry removes its chunks too. So an
// entry has all its chunks, except during an import, when nobody reads it.
const (
	fileGroup        = "files"
	chunkGroupPrefix = "file/"
)

// files is what the record knows of its files.
type files struct {
	Count int   `json:"count,omitzero"`
	Bytes int64 `json:"bytes,omitzero"`
	// Removals rises whenever a file is replaced or deleted. While it stands, no file has lost a chunk.
	Removals int64    `json:"removals,omitzero"`
	Uploads  []upload `json:"uploads,omitempty"`
}

func chunkGroup(contentID string) string { return chunkGroupPrefix + contentID }

func chunkName(index int32) string { return strconv.Itoa(int(index)) }

func chunkCount(size int64) int32 {
	return int32((size + limits.FileChunkBytes - 1) / limits.FileChunkBytes)
}

// decodeFile returns nil if there is no entry.
func decodeFile(entry *store.Value) (*recordsv1.StoredFile, error) {
	if entry == nil {
		return nil, nil
	}
	stored := new(recordsv1.StoredFile)
	return stored, proto.Unmarshal(entry.Body, stored)
}

func (r *record) putChunk(contentID string, index int32, chunk []byte) {
	if len(chunk) > 0 {
		r.putValue(chunkGroup(contentID), chunkName(index), nil, chunk)
	}
}

func (r *record) removeChunks(contentID string, count int32) {
	for index := range count {
		r.pending.Removed = append(r.pending.Removed, store.ValueKey{Group: chunkGroup(contentID), Name: chunkName(index)})
	}
	r.changed = true
}

// putFile adds the entry of a file whose chunks are all there. replaced is the file that has its name, if any.
func (r *record) putFile(stored, replaced *recordsv1.StoredFile) error {
	if replaced != nil {
		r.removeContent(replaced)
	}
	file := stored.GetFile()
	r.Files.Count, r.Files.Bytes = r.Files.Count+1, r.Files.Bytes+file.GetSize()
	r.Files.noteReplaced(file.GetName(), new(file.GetSize()))
	body, err := proto.Marshal(stored)
	r.putValue(fileGroup, file.GetName(), nil, body)
	return err
}

func (r *record) removeFile(stored *recordsv1.StoredFile) {
	r.removeContent(stored)
	r.Files.noteReplaced(stored.GetFile().GetName(), nil)
	r.pending.Removed = append(r.pending.Removed, store.ValueKey{Group: fileGroup, Name: stored.GetFile().GetName()})
}

func (r *record) removeContent(stored *recordsv1.StoredFile) {
	size := stored.GetFile().GetSize()
	r.Files.Count, r.Files.Bytes, r.Files.Removals = r.Files.Count-1, r.Files.Bytes-size, r.Files.Removals+1
	r.removeChunks(stored.GetContentId(), chunkCount(size))
}

// checkScope fails unless the record is the session that a call about files means.
func (r *record) checkScope(scope *recordsv1.FileScope) error {
	return r.checkServed(cmp.Or(scope, new(recordsv1.FileScope)).IfGeneration)
}

func (h *handler) openScope(ctx context.Context, scope *recordsv1.FileScope) (*record, error) {
	r, err := h.open(ctx, scope.GetSessionKey(), store.Brief)
	if err != nil {
		return nil, err
	}
	return r, r.checkScope(scope)
}

// updateFile is an update that also loads the file of a name, which is nil if there is none.
func (h *handler) updateFile(ctx context.Context, scope *recordsv1.FileScope, name string, decide func(*record, *recordsv1.StoredFile) error) error {
	return h.updateValue(ctx, scope.GetSessionKey(), fileGroup, name, func(r *record, entry *store.Value) error {
		if err := r.checkScope(scope); err != nil {
			return err
		}
		// An entry that is newer than the row may belong to the session that has taken the id since.
		if entry != nil && entry.Position > r.LastPosition {
			return cas.ErrConflict
		}
		stored, err := decodeFile(entry)
		if err != nil {
			return r.unreadable(err)
		}
		return decide(r, stored)
	})
}

// DeleteFile scrubs even if there is no such file, since that may be where an earlier try failed.
func (h *handler) DeleteFile(ctx context.Context, req *recordsv1.DeleteFileRequest) (*recordsv1.DeleteFileResponse, error) {
	if err := h.updateFile(ctx, req.GetScope(), req.GetName(), func(r *record, stored *recordsv1.StoredFile) error {
		if stored != nil {
			r.removeFile(stored)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return &recordsv1.DeleteFileResponse{}, h.scrub(ctx)
}
