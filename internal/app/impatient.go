package app

import (
	"net/http"
	"slices"
	"time"
)

// replyPiece is how much of a reply a client must take within the timeout. So a slow reader
// of a large reply is served, while one that has stopped cannot keep the reply in memory.
const replyPiece = 256 << 10

// dropStalledReaders does what http.Server.WriteTimeout cannot: its clock runs
// only while there is something to send, so a call may park and a stream may idle.
func dropStalledReaders(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		impatient := &impatientWriter{ResponseWriter: w, timeout: timeout}
		next.ServeHTTP(impatient, r)
		impatient.allow(0) // The server has yet to send what is buffered.
	})
}

type impatientWriter struct {
	http.ResponseWriter
	timeout time.Duration
	// since is when the deadline was set, or zero if there is none. sent counts the bytes from then on.
	since time.Time
	sent  int
}

func (w *impatientWriter) Write(text []byte) (total int, err error) {
	for piece := range slices.Chunk(text, replyPiece) {
		w.allow(len(piece))
		n, err := w.ResponseWriter.Write(piece)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

// FlushError stops the clock, since nothing is left to send.
func (w *impatientWriter) FlushError() error {
	w.allow(0)
	if err := http.NewResponseController(w.ResponseWriter).Flush(); err != nil {
		return err
	}
	w.since = time.Time{}
	return http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Time{})
}

// Flush is what Connect calls. The next write reports a failure.
func (w *impatientWriter) Flush() { _ = w.FlushError() }

// Unwrap lets a handler reach the connection's deadlines.
func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// allow sets the deadline for sending that many bytes. Over HTTP/2 that costs a message to
// the connection's goroutine, so small writes in quick succession share one deadline.
func (w *impatientWriter) allow(bytes int) {
	if w.sent += bytes; w.sent <= replyPiece && time.Since(w.since) < w.timeout/8 {
		return
	}
	w.since, w.sent = time.Now(), bytes
	// It fails only on a closed connection, and then so does the write.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(w.since.Add(w.timeout))
}
