package api

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectgzip"

	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/transport/budget"
)

// A few kilobytes of gzip inflate to a whole request, so inflating needs room in the call's budget. Connect gives
// the call's context to the codec alone. The compressor therefore only marks a message, and the codec inflates it.

// compressedMark can begin neither JSON nor protobuf.
const compressedMark = "\x00gzip"

var (
	// A reply keeps its room while it is compressed, which at the default level takes several times as long.
	gzipCompressor  = connectgzip.New(connectgzip.WithLevel(gzip.BestSpeed))
	errInflatesPast = errors.New("inflates past the limit")
)

type markingGzip struct{ connect.Compressor }

func (markingGzip) Decompress(src io.Reader) (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(strings.NewReader(compressedMark), src)), nil
}

// inflate returns a message that has no mark as it is.
func inflate(ctx context.Context, message []byte) ([]byte, error) {
	compressed, marked := bytes.CutPrefix(message, []byte(compressedMark))
	if !marked {
		return message, nil
	}
	reader, err := gzipCompressor.Decompress(bytes.NewReader(compressed))
	if err != nil {
		return nil, fmt.Errorf("decompress: %w", err)
	}
	defer reader.Close()
	message, err = io.ReadAll(budget.From(ctx).Inflate(io.LimitReader(reader, limits.RequestBytes+1)))
	switch {
	case err != nil:
		return nil, fmt.Errorf("decompress: %w", err)
	case len(message) > limits.RequestBytes:
		return nil, errInflatesPast
	}
	return message, nil
}
