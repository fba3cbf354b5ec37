package records

import (
	"context"
	"fmt"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// A worker's values and the files are exported in the order of their names. One that is replaced gets a new position,
// and would be left out with those that are new. So their ranges are void after a removal, until they have been read.

func (r *record) hasRemovedFrom(rest *recordsv1.ValueRange) bool {
	return rest.GetUserValues() != nil && rest.GetUserValues().GetRemovals() != r.Removals ||
		rest.GetFiles() != nil && rest.GetFiles().GetRemovals() != r.Files.Removals
}

// readUserValues reads a page, and moves rest on.
func (h *handler) readUserValues(ctx context.Context, r *record, rest *recordsv1.ValueRange) (page []*sessionv1.ExportedValue, _ error) {
	values, more, err := h.store.ValuesByName(ctx, r.row.Key, store.NameQuery{
		Group: userValueGroup, After: rest.GetUserValues().GetAfter(), AfterPosition: r.ErasedPosition, Limit: limits.PageSize, MaxBytes: service.PageBytes,
	})
	for _, value := range values {
		if rest.UserValues.After = value.Name; value.Position <= rest.GetThroughPosition() {
			page = append(page, &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_Value{Value: &sessionv1.Value{Key: value.Name, Value: value.Body}}})
		}
	}
	if !more {
		rest.UserValues = nil
	}
	return page, err
}

// readFiles reads a page, which may end within a file, and moves rest on.
func (h *handler) readFiles(ctx context.Context, r *record, rest *recordsv1.ValueRange) (page []*sessionv1.ExportedValue, _ error) {
	left, room := rest.GetFiles(), int64(service.PageBytes)
	if left == nil {
		return nil, nil
	}
	entries, more, err := h.store.ValuesByName(ctx, r.row.Key, store.NameQuery{
		Group: fileGroup, After: left.GetAfter(), AfterPosition: r.ErasedPosition, Limit: groupsPerExport, MaxBytes: room,
	})
	for _, entry := range entries {
		if room <= 0 {
			return page, nil
		}
		if entry.Position > rest.GetThroughPosition() {
			left.After = entry.Name
			continue
		}
		stored, err := decodeFile(&entry)
		if err != nil {
			return nil, r.unreadable(err)
		}
		if left.GetChunks() == 0 {
			page = append(page, &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_File{File: stored.GetFile()}})
		}
		chunks, err := h.readChunks(ctx, r, stored, left, room)
		for _, chunk := range chunks {
			page, room = append(page, &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_FileContent{FileContent: chunk}}), room-int64(len(chunk))
		}
		if err != nil || left.GetChunks() < chunkCount(stored.GetFile().GetSize()) {
			return page, err
		}
		left.After, left.Chunks, left.ChunkPosition = entry.Name, 0, 0
	}
	if !more {
		rest.Files = nil
	}
	return page, err
}

// readChunks reads at least one of a file's next chunks, unless it is empty, and moves left on.
func (h *handler) readChunks(ctx context.Context, r *record, stored *recordsv1.StoredFile, left *recordsv1.NameRange, room int64) (chunks [][]byte, _ error) {
	count := chunkCount(stored.GetFile().GetSize())
	if count == 0 {
		return nil, nil
	}
	if left.GetChunks() < 0 || left.GetChunks() >= count {
		return nil, errForeignRange()
	}
	values, _, err := h.store.Values(ctx, r.row.Key, store.ValueQuery{
		Group: chunkGroup(stored.GetContentId()), AfterPosition: left.GetChunkPosition(), Limit: int(count - left.GetChunks()), MaxBytes: room,
	})
	for _, value := range values {
		if value.Name == chunkName(left.GetChunks()) {
			chunks, left.Chunks, left.ChunkPosition = append(chunks, value.Body), left.GetChunks()+1, value.Position
		}
	}
	if err == nil && len(chunks) == 0 {
		err = fmt.Errorf("chunk %d of file %q of session %q is missing from the database", left.GetChunks(), stored.GetFile().GetName(), r.row.Key)
	}
	return chunks, err
}
