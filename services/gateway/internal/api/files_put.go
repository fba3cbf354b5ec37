package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

func (s *Server) servePutFile(w http.ResponseWriter, r *http.Request) {
	var stored *sessionv1.File
	err := s.admitFile(r, admit.PutFileProcedure, func(ctx context.Context, scope *recordsv1.FileScope, name string) (err error) {
		contentType := cmp.Or(r.Header.Get("Content-Type"), opaqueType)
		if err := cmp.Or(checkFileSize(r.ContentLength), check.ContentType("Content-Type", contentType), checkPlainPut(r.Header)); err != nil {
			return err
		}
		u := upload{store: s.Files, scope: scope, contentID: rand.Text(), name: name, contentType: contentType}
		if stored, err = u.receive(ctx, r.ContentLength); err != nil {
			// If this fails too, the upload lapses and its chunks expire.
			_, abortErr := s.Files.AbortUpload(ctx, &recordsv1.AbortUploadRequest{Scope: scope, ContentId: u.contentID})
			s.logCutShort(ctx, "abort the upload", abortErr)
		}
		return err
	})
	if err != nil {
		refuseFile(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("ETag", etagOf(stored))
	_ = sseCodec.MarshalWrite(r.Context(), w, stored) // Nothing is left to tell a client that cannot be written to.
}

func checkFileSize(size int64) error {
	if size > limits.FileBytes {
		return fault.TooLarge.Errorf("the file is over the limit of %d bytes", limits.FileBytes)
	}
	return nil
}

// checkPlainPut refuses the headers that would make a PUT mean something else than "store these bytes".
func checkPlainPut(header http.Header) error {
	for _, name := range []string{"Content-Encoding", "Content-Range", "If-Match", "If-None-Match"} {
		if header.Get(name) != "" {
			return fault.InvalidField.Errorf("a PUT stores its body as the whole file, whatever was there: leave out %s", name)
		}
	}
	return nil
}

// An upload passes a request's body to the records service, a chunk at a time.
type upload struct {
	store                        FileStore
	scope                        *recordsv1.FileScope
	contentID, name, contentType string
}

// receive takes a length of -1 for one that is unknown, and then reserves each chunk as it comes.
func (u upload) receive(ctx context.Context, length int64) (*sessionv1.File, error) {
	if err := u.reserve(ctx, max(length, 0), true); err != nil {
		return nil, err
	}
	hash, size := sha256.New(), int64(0)
	for index := int32(0); ; index++ {
		chunk, last, err := readChunk(ctx)
		size += int64(len(chunk))
		if err = cmp.Or(err, checkFileSize(size)); err == nil && length < 0 && len(chunk) > 0 {
			err = u.reserve(ctx, size, false)
		}
		if err != nil {
			return nil, err
		}
		hash.Write(chunk)
		write := &recordsv1.WriteUploadRequest{Scope: u.scope, ContentId: u.contentID, Index: index, Chunk: chunk}
		if last {
			write.File = &sessionv1.File{Name: u.name, ContentType: u.contentType, Size: size, Sha256: hex.EncodeToString(hash.Sum(nil))}
		}
		if written, err := u.store.WriteUpload(ctx, write); err != nil || last {
			return written.GetFile(), err
		}
	}
}

// reserve also ties the calls that follow to the session's generation.
func (u upload) reserve(ctx context.Context, size int64, begin bool) error {
	reserved, err := u.store.ReserveUpload(ctx, &recordsv1.ReserveUploadRequest{Scope: u.scope, ContentId: u.contentID, Name: u.name, Size: size, Begin: begin})
	if err == nil {
		u.scope.IfGeneration = new(reserved.GetGeneration())
	}
	return err
}

func readChunk(ctx context.Context) (chunk []byte, last bool, err error) {
	defer admit.CallOf(ctx).AwaitClient(ctx)()
	chunk, last, err = budget.From(ctx).ReadPiece(limits.FileChunkBytes)
	if err != nil && fault.ReasonOf(err) == "" {
		err = fault.InvalidField.Errorf("the request's body broke off or stalled, so nothing is stored")
	}
	return chunk, last, err
}
