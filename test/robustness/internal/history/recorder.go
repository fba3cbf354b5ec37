package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

// A line is a request, a piece of a stream, or the end of a call. Bodies stay as they were on the wire, so recording costs little.
type line struct {
	ID   int64
	At   Time
	Body []byte `json:",omitempty"`

	Tenant string `json:",omitempty"`
	Path   string `json:",omitempty"`

	Piece  bool   `json:",omitempty"`
	Status int    `json:",omitempty"`
	Error  string `json:",omitempty"`
}

const fileSuffix = ".calls.jsonl"

// A Recorder writes one process's calls. A nil Recorder records nothing.
type Recorder struct {
	file   *os.File
	lastID atomic.Int64
}

// NewRecorder starts a file in dir.
func NewRecorder(dir, process string) (*Recorder, error) {
	name := process + "." + strconv.Itoa(os.Getpid()) + fileSuffix
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	return &Recorder{file: file}, err
}

// Close ends the file. Later calls fail without being sent.
func (r *Recorder) Close() error { return r.file.Close() }

func (r *Recorder) write(l line) error {
	l.At = Now()
	return json.NewEncoder(r.file).Encode(l)
}

// Transport records the Connect calls, in protobuf and uncompressed, that a tenant sends through next.
func (r *Recorder) Transport(tenant string, next http.RoundTripper) http.RoundTripper {
	if r == nil {
		return next
	}
	return recording{r, tenant, next}
}

type recording struct {
	*Recorder
	tenant string
	next   http.RoundTripper
}

func (r recording) RoundTrip(request *http.Request) (*http.Response, error) {
	id := r.lastID.Add(1)
	body, err := io.ReadAll(request.Body)
	if err = errors.Join(err, request.Body.Close()); err == nil {
		err = r.write(line{ID: id, Tenant: r.tenant, Path: request.URL.Path, Body: body})
	}
	if err != nil {
		return nil, err
	}
	request = request.WithContext(request.Context())
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

	response, err := r.next.RoundTrip(request)
	if err == nil && strings.HasPrefix(response.Header.Get("Content-Type"), "application/connect+") {
		response.Body = &streamBody{response.Body, r.Recorder, id}
		return response, nil
	}
	if err == nil {
		body, err = io.ReadAll(response.Body)
		err = errors.Join(err, response.Body.Close())
	}
	if err != nil {
		return nil, errors.Join(err, r.write(line{ID: id, Error: err.Error()}))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err := r.write(line{ID: id, Status: response.StatusCode, Body: body}); err != nil {
		return nil, err
	}
	return response, nil
}

// A streamBody records each piece that is read of it, and when it is closed.
type streamBody struct {
	io.ReadCloser
	recorder *Recorder
	id       int64
}

func (s *streamBody) Read(into []byte) (int, error) {
	n, err := s.ReadCloser.Read(into)
	if n > 0 {
		if err := s.recorder.write(line{ID: s.id, Piece: true, Body: into[:n]}); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (s *streamBody) Close() error {
	return errors.Join(s.ReadCloser.Close(), s.recorder.write(line{ID: s.id, Status: http.StatusOK}))
}
