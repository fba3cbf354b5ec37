package api

import (
	"context"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/transport/budget"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// serveGetFile serves HEAD too.
func (s *Server) serveGetFile(w http.ResponseWriter, r *http.Request) {
	// Each of many small ranges could cost a chunk. HTTP allows the whole file in their place.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	reply := new(heldReply)
	err := s.admitFile(r, admit.GetFileProcedure, func(ctx context.Context, scope *recordsv1.FileScope, name string) error {
		for tried := ""; ; {
			found, err := s.Files.FindFile(ctx, &recordsv1.FindFileRequest{Scope: scope, Name: name})
			if err != nil {
				return err
			}
			stored := found.GetStored()
			if stored.GetContentId() == tried {
				return fault.Internal.Errorf("the store has lost a part of the file")
			}
			tried, scope.IfGeneration = stored.GetContentId(), new(found.GetGeneration())

			reply = &heldReply{ctx: ctx, to: w, header: w.Header().Clone()}
			describeFile(reply.header, stored.GetFile())
			content := &chunkReader{ctx: ctx, store: s.Files, scope: scope, contentID: stored.GetContentId()}
			// With no time, only the ETag can validate a range. A date could not tell two versions within a second apart.
			http.ServeContent(reply, r, "", time.Time{}, io.NewSectionReader(content, 0, stored.GetFile().GetSize()))
			switch {
			case content.err == nil:
				reply.begin()
				return reply.err
			case reply.begun || !fault.FileNotFound.Is(content.err):
				return content.err
			}
			// The file was replaced before its first byte was sent.
		}
	})
	switch {
	case err != nil && reply.begun:
		panic(http.ErrAbortHandler) // It breaks the connection or stream, so that the body cannot pass for whole.
	case err != nil:
		refuseFile(w, r, err)
	}
}

// A chunkReader reads one version of a file, and has one chunk of it in memory.
type chunkReader struct {
	ctx       context.Context
	store     FileStore
	scope     *recordsv1.FileScope
	contentID string

	index int32
	chunk []byte
	// err keeps what ServeContent drops.
	err error
}

// ReadAt is never asked for bytes past the file's end.
func (c *chunkReader) ReadAt(into []byte, offset int64) (total int, _ error) {
	for total < len(into) {
		at := offset + int64(total)
		if c.err = c.load(int32(at / limits.FileChunkBytes)); c.err != nil {
			return total, c.err
		}
		start := int(at % limits.FileChunkBytes)
		if start >= len(c.chunk) {
			c.err = fault.Internal.Errorf("chunk %d of the file is too short", c.index)
			return total, c.err
		}
		total += copy(into[total:], c.chunk[start:])
	}
	return total, nil
}

func (c *chunkReader) load(index int32) error {
	if c.chunk != nil && c.index == index {
		return nil
	}
	c.chunk = nil
	budget.From(c.ctx).Park(nil)
	read, err := c.store.ReadChunk(c.ctx, &recordsv1.ReadChunkRequest{Scope: c.scope, ContentId: c.contentID, Index: index})
	c.index, c.chunk = index, read.GetChunk()
	return err
}

// A heldReply keeps its status and headers back until there is content, so that a failure before then can still be told.
type heldReply struct {
	ctx    context.Context
	to     http.ResponseWriter
	header http.Header
	status int
	begun  bool
	// err keeps what ServeContent drops.
	err error
}

func (w *heldReply) Header() http.Header { return w.header }

func (w *heldReply) WriteHeader(status int) { w.status = status }

func (w *heldReply) Write(content []byte) (n int, _ error) {
	defer admit.CallOf(w.ctx).AwaitClient(w.ctx)()
	w.begin()
	if n, w.err = w.to.Write(content); w.err != nil {
		w.err = context.Canceled // The client has gone, or is too slow.
	}
	return n, w.err
}

func (w *heldReply) begin() {
	if !w.begun {
		w.begun = true
		maps.Copy(w.to.Header(), w.header)
		w.to.WriteHeader(w.status)
	}
}
