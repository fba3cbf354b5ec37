package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"aimon.example/sessiond.git/internal/transport/budget"
)

func (c binaryCodec) MarshalWrite(ctx context.Context, dst io.Writer, message any) error {
	// Every procedure is generated from protobuf.
	if err := budget.From(ctx).Encode(ctx, proto.Size(message.(proto.Message))); err != nil {
		return err
	}
	return c.BinaryCodec.MarshalWrite(ctx, dst, message)
}

func (c jsonCodec) MarshalWrite(ctx context.Context, dst io.Writer, message any) error {
	size := jsonSize(message.(proto.Message))
	if err := budget.From(ctx).Encode(ctx, size); err != nil {
		return err
	}
	// A buffer that grows as it is written is copied many times.
	if buffer, ok := dst.(*bytes.Buffer); ok {
		buffer.Grow(size)
	}
	return c.JSONCodec.MarshalWrite(ctx, dst, message)
}

// maxEscapeBytes is what JSON takes to spell a control character.
const maxEscapeBytes = len(`\u0001`)

// jsonSize is a little over the size of a large message in JSON. For a small one it is only a first guess.
func jsonSize(message proto.Message) int {
	const nameAndPunctuationBytes = 24
	size := proto.Size(message)
	if size*maxEscapeBytes <= budget.SmallBytes {
		return size
	}
	// It fails only if the function does.
	_ = protorange.Range(message.ProtoReflect(), func(path protopath.Values) error {
		text, _ := path.Index(-1).Value.Interface().(string)
		size += nameAndPunctuationBytes + escapeBytes(text)
		return nil
	})
	return size
}

func escapeBytes(text string) (extra int) {
	for i := range len(text) {
		switch b := text[i]; {
		case b > '"' && b != '\\':
		case b == '"' || b == '\\' || b == '\n' || b == '\r' || b == '\t':
			extra++
		case b < ' ':
			extra += maxEscapeBytes - 1
		}
	}
	return extra
}

// declareLengths gives each unary reply over HTTP/1.0, which nginx speaks, a Content-Length. Such a reply otherwise
// ends with its connection, so one that is cut short looks whole, and protobuf may even decode it.
func declareLengths(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.ProtoAtLeast(1, 1) {
			w = lengthWriter{w}
		}
		next.ServeHTTP(w, r)
	})
}

type lengthWriter struct{ http.ResponseWriter }

// Write gets a unary reply whole.
func (w lengthWriter) Write(text []byte) (int, error) {
	if kind := w.Header().Get("Content-Type"); kind == "application/proto" || strings.HasPrefix(kind, "application/json") {
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	}
	return w.ResponseWriter.Write(text)
}

// Flush is what Connect calls. The next write reports a failure.
func (w lengthWriter) Flush() { _ = w.FlushError() }

func (w lengthWriter) FlushError() error { return http.NewResponseController(w.ResponseWriter).Flush() }
