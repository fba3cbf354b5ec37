package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// A FileRange selects a part of a file. The zero value selects all.
type FileRange struct {
	// Offset is that of the first byte. Unless it is 0, the file must have that byte.
	Offset int64
	// Length is the most bytes to read. 0 means to the end.
	Length int64
}

// A FileReader streams a file. After a broken connection it goes on where it was, and
// fails with [ErrVersionMismatch] if the file has been replaced meanwhile. It is for one goroutine.
type FileReader struct {
	// Size and SHA256 are those of the whole file. Size is -1 if a proxy has dropped both the range and the length.
	Size   int64
	SHA256 string
	// ContentType is what a browser is told, which is not always what was uploaded. [Client.ListFiles] has that.
	ContentType string

	client    *Client
	reading   *scope
	window    windowFunc
	target    string
	next, end int64 // offsets
	err       error

	// The present connection, if there is one.
	body    io.ReadCloser
	attempt *scope
	stall   stallTimer
}

// OpenFile begins to read a file, or fails with [ErrFileNotFound]. ctx bounds the reading too. Close the result.
func (c *Client) OpenFile(ctx context.Context, sessionID, name string, part FileRange) (*FileReader, error) {
	return c.openFile(newScope(ctx), c.retryWindow, sessionID, name, part)
}

// OpenFile is [Client.OpenFile] for the turn's session.
func (t *RunningTurn) OpenFile(ctx context.Context, name string, part FileRange) (*FileReader, error) {
	return t.session.worker.client.openFile(newScopeUntil(ctx, t.active), fixedWindow(forever), t.SessionID, name, part)
}

func (c *Client) openFile(reading *scope, window windowFunc, sessionID, name string, part FileRange) (_ *FileReader, err error) {
	r := &FileReader{client: c, reading: reading, window: window, next: part.Offset, end: math.MaxInt64}
	if part.Offset < 0 || part.Length < 0 {
		err = refusal(fault.InvalidField, "the range's offset or length is negative")
	} else if r.target, err = fileURL(sessionID, name); err == nil {
		if part.Length > 0 {
			r.end = part.Offset + min(part.Length, math.MaxInt64-part.Offset)
		}
		err = retry(reading, "GetFile", window, r.connect)
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

func (r *FileReader) connect() error {
	r.disconnect()
	r.attempt = newScope(r.reading)
	r.stall = r.client.watchForStall(r.attempt)
	defer r.stall.pause()
	request, err := http.NewRequestWithContext(r.attempt, http.MethodGet, r.target, nil)
	if err != nil {
		return err
	}
	// Even the whole file is asked for as a range, whose reply tells the size if a proxy drops the length.
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.next, r.end-1))
	if r.SHA256 != "" {
		request.Header.Set("If-Range", `"`+r.SHA256+`"`) // Another file then comes whole, however short it is.
	}
	response, err := r.client.sendFileRequest(request) //nolint:bodyclose // disconnect closes it.
	if err != nil {
		return err
	}
	r.body = response.Body
	sum, size := strings.Trim(strings.TrimPrefix(response.Header.Get("ETag"), "W/"), `"`), response.ContentLength
	if response.StatusCode == http.StatusPartialContent {
		_, total, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
		if size, err = strconv.ParseInt(total, 10, 64); err != nil {
			return errNoFileRoute
		}
	}
	switch {
	case sum == "":
		return errNoFileRoute
	case r.SHA256 != "" && sum != r.SHA256:
		return refusal(fault.VersionMismatch, "the file was replaced while it was being read")
	case r.next > 0 && size >= 0 && r.next >= size: // The gateway ignores the range of an empty file.
		return errPastTheEnd
	}
	if r.Size, r.SHA256, r.ContentType = size, sum, response.Header.Get("Content-Type"); size >= 0 {
		r.end = min(r.end, size)
	}
	if response.StatusCode == http.StatusOK { // A proxy may ignore the range.
		if _, err := io.Copy(io.Discard, io.LimitReader(r.body, r.next)); err != nil {
			r.disconnect()
			return cutError(err)
		}
	}
	return nil
}

func (r *FileReader) Read(p []byte) (n int, _ error) {
	switch {
	case r.err != nil || len(p) == 0:
		return 0, r.err
	case r.next >= r.end:
		return 0, io.EOF
	}
	r.err = retry(r.reading, "GetFile", r.window, func() (err error) {
		if r.body == nil {
			if err := r.connect(); err != nil {
				return err
			}
		}
		r.stall.restart()
		defer r.stall.pause()
		n, err = r.body.Read(p[:min(int64(len(p)), r.end-r.next)])
		if r.next += int64(n); errors.Is(err, io.EOF) && r.Size < 0 {
			r.end = r.next
			return io.EOF
		} else if err != nil {
			if r.disconnect(); n == 0 {
				return cutError(err)
			}
		}
		return nil
	})
	return n, r.err
}

var errReaderClosed = errors.New("the file's reader is closed")

// Close ends the reading. It may be called again.
func (r *FileReader) Close() error {
	r.disconnect()
	r.reading.cancel(nil)
	r.err = errReaderClosed
	return nil
}

func (r *FileReader) disconnect() {
	if r.attempt != nil {
		r.attempt.cancel(nil)
	}
	if r.body != nil {
		_ = r.body.Close()
	}
	r.body, r.attempt = nil, nil
}
