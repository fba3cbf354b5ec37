package gateway

import (
	"io"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectgzip"
)

// A few kilobytes of gzip inflate to a whole request, so only a few requests at once may inflate far.
const (
	inflateFreelyBytes = 256 << 10
	largeInflations    = 2
)

type rationedGzip struct {
	connect.Compressor
	places chan struct{}
}

func newRationedGzip() rationedGzip {
	return rationedGzip{connectgzip.New(), make(chan struct{}, largeInflations)}
}

// Decompress gets a message that is all in memory, so a slow client cannot keep a place.
func (g rationedGzip) Decompress(src io.Reader) (io.ReadCloser, error) {
	reader, err := g.Compressor.Decompress(src)
	return &inflation{ReadCloser: reader, places: g.places}, err
}

type inflation struct {
	io.ReadCloser
	places chan struct{}
	bytes  int
	placed bool
}

func (i *inflation) Read(into []byte) (int, error) {
	if i.bytes > inflateFreelyBytes && !i.placed {
		i.places <- struct{}{}
		i.placed = true
	}
	n, err := i.ReadCloser.Read(into)
	i.bytes += n
	return n, err
}

func (i *inflation) Close() error {
	if i.placed {
		<-i.places
	}
	return i.ReadCloser.Close()
}
