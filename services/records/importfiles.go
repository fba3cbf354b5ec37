package records

import (
	"cmp"
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// An unfinished import has all its Files.Bytes from its mark on, so the quotas refuse it before any is copied.

// arrivingFile is the file whose content an import is getting.
type arrivingFile struct {
	ContentID string `json:"contentId"`
	Chunks    int32  `json:"chunks,omitzero"`
}

// checkImportSizes compares what an import announces with the limits. It would take the place of what r has, which may be nothing.
func (h *handler) checkImportSizes(ctx context.Context, r *record, terms *recordsv1.ImportTerms) error {
	whole := &record{row: store.Row{Key: r.row.Key, Owner: terms.GetOwner()}}
	whole.Files = files{Count: int(terms.GetFileCount()), Bytes: terms.GetFileBytes()}
	err := cmp.Or(h.checkTranscriptSize(terms.GetTranscriptBytes()), h.checkValueBytes(terms.GetValueBytes()), h.checkSessionFiles(whole, whole.Files.usage()))
	added := terms.GetFileBytes()
	if r.owner() == terms.GetOwner() {
		added -= r.row.FileBytes
	}
	if err != nil || added <= 0 {
		return err
	}
	return h.checkOwnerFilesWith(ctx, whole, added)
}

// importFile stores the entry before the chunks. Nobody reads either until the import is complete.
func (h *handler) importFile(r *record, file *sessionv1.File) error {
	// No position repeats, and the id of an upload's content has no such prefix.
	r.Importing.File = arrivingFile{ContentID: "import-" + strconv.FormatInt(r.LastPosition, 10)}
	body, err := proto.Marshal(&recordsv1.StoredFile{File: file, ContentId: r.Importing.File.ContentID})
	r.putValue(fileGroup, file.GetName(), nil, body)
	r.Files.Count++
	return cmp.Or(err, h.checkSessionFiles(r, fileUsage{files: 1}))
}

func (r *record) importFileContent(content []byte) {
	r.putChunk(r.Importing.File.ContentID, r.Importing.File.Chunks, content)
	r.Importing.File.Chunks++
}
