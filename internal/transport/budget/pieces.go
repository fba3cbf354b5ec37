package budget

import (
	"io"
	"net/http"
	"time"
)

// maxDiscardBytes bounds what is read of a refused upload, so that its sender gets to see the refusal.
const maxDiscardBytes = 256 << 20

// resetDelay is how long an HTTP/2 client has to take a refusal before its stream is reset. curl drops one that comes
// with the reset. It is short, since Go's client stops sending, and waits for the stream's end.
const resetDelay = 250 * time.Millisecond

// ReadPiece reads the next size bytes of a body that is never in memory as a whole. Only the last piece may be
// shorter. The call has room for one piece, so the caller must be done with the one before.
func (c *Call) ReadPiece(size int64) (piece []byte, last bool, err error) {
	b := &c.body
	if b.meter.length >= 0 {
		size = min(size, b.meter.length-b.meter.read)
	}
	// Each piece queues anew, so that long uploads cannot keep the pool to themselves.
	if c.request.set(c.owner, 0); !c.growRequest(size) {
		return nil, false, c.refuse()
	}
	c.allowReading()
	// io.ReadFull would report a body that is cut like one that ends.
	for piece = make([]byte, 0, size); len(piece) < cap(piece) && err == nil; {
		var n int
		n, err = b.pace.move((*http.ResponseController).SetReadDeadline, func() (int, error) { return b.ReadCloser.Read(piece[len(piece):cap(piece)]) })
		piece, b.meter.read = piece[:len(piece)+n], b.meter.read+int64(n)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A reader does not wrap it.
		return nil, false, err
	}
	b.ended = err != nil
	c.allowReading() // The time that the server takes over the piece is not the client's.
	return piece, !b.hasMore(), nil
}

func (b *body) hasMore() bool { return !b.ended && b.meter.read != b.meter.length }

// allowReading replaces the listener's deadline for the whole body. Past the end of the body, a deadline would cancel the call.
func (c *Call) allowReading() {
	if c.body.hasMore() {
		// It fails only on a closed connection, and then so does the read.
		_ = http.NewResponseController(c.writer.ResponseWriter).SetReadDeadline(time.Now().Add(c.budget.config.PieceTimeout))
	}
}

// RefuseBody answers a request whose body is read by ReadPiece. reply must set a Content-Length.
//
// The reply goes at once, for a client that reads while it sends. The rest of the body is then discarded, since
// leaving it unread resets the connection or stream, and a client that is still sending may see only that.
func (c *Call) RefuseBody(reply func()) {
	c.request.close()
	c.reply.close()
	if !c.body.hasMore() {
		reply()
		return
	}
	control := http.NewResponseController(c.writer.ResponseWriter)
	if c.HasOwnConnection() {
		_ = control.EnableFullDuplex() // HTTP/1 has it.
		c.writer.Header().Set("Connection", "close")
	}
	reply()
	// It fails only on a closed connection, and then so does the read.
	_ = control.SetReadDeadline(time.Now().Add(resetDelay))
	for err, left := control.Flush(), maxDiscardBytes; err == nil && left > 0 && !c.body.pace.cut; left -= paceBytes {
		if c.HasOwnConnection() {
			c.allowReading()
		}
		_, err = io.CopyN(io.Discard, c.body.ReadCloser, paceBytes)
	}
}
