// Package wiretest lets a test count, delay, refuse and lose a client's calls by the name of
// their method, whether they travel alone or inside WorkerService.Batch. It knows the Connect
// protocol with binary messages and no compression, as the SDKs speak it.
package wiretest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
)

// A Sender passes a call on to the server.
type Sender func() (*http.Response, error)

// A Hook decides what becomes of one call. A *connect.Error refuses the call, and any other error cuts its
// connection. A call inside a batch looks like a plain one, but its reply can only be passed on, not changed.
type Hook func(request *http.Request, send Sender) (*http.Response, error)

// A Wire is an http.RoundTripper that counts calls and applies hooks to them.
type Wire struct {
	Transport http.Transport

	mu     sync.Mutex
	counts map[string]int
	hooks  map[string]Hook
	others func(method string) Hook
	until  context.Context
}

// New returns a wire that lets every call through.
func New(t testing.TB) *Wire {
	w := &Wire{counts: map[string]int{}, hooks: map[string]Hook{}}
	w.Transport.MaxIdleConnsPerHost = 256 // The hooked calls of a batch each take a connection.
	t.Cleanup(w.Transport.CloseIdleConnections)
	return w
}

// Proxy returns the URL of a reverse proxy whose calls to upstreamURL cross the wire.
func (w *Wire) Proxy(t testing.TB, upstreamURL string) string {
	upstream, err := url.Parse(upstreamURL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = w, -1, log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

// On replaces the hook of a method, such as "CompleteTurn".
func (w *Wire) On(method string, hook Hook) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hooks[method] = hook
}

// OnOthers has choose give the hook, or nil, for each call whose method has no hook of its own.
func (w *Wire) OnOthers(choose func(method string) Hook) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.others = choose
}

// SendUntil makes a call that a hook has sent go on until ctx ends, even if its client gives up.
func (w *Wire) SendUntil(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.until = ctx
}

func (w *Wire) sendHooked(request *http.Request) (*http.Response, error) {
	w.mu.Lock()
	if w.until != nil {
		request = request.WithContext(w.until)
	}
	w.mu.Unlock()
	return w.Transport.RoundTrip(request)
}

// Count returns how many calls of a method have been made.
func (w *Wire) Count(method string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts[method]
}

func (w *Wire) note(method string) Hook {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts[method]++
	if w.hooks[method] == nil && w.others != nil {
		return w.others(method)
	}
	return w.hooks[method]
}

// RoundTrip implements http.RoundTripper.
func (w *Wire) RoundTrip(request *http.Request) (*http.Response, error) {
	method := path.Base(request.URL.Path)
	hook := w.note(method)
	if hook == nil && method != "Batch" {
		return w.Transport.RoundTrip(request)
	}
	// Connect reuses a request's buffer once the call has ended, which a hook may outlast.
	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		if err := errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
	}
	request = withBody(request, body)
	send := func() (*http.Response, error) { return w.sendHooked(request) }
	if method == "Batch" {
		send = func() (*http.Response, error) { return w.sendBatch(request, body) }
	}
	if hook == nil {
		return send()
	}
	response, err := hook(request, send)
	if refusal, ok := errors.AsType[*connect.Error](err); ok {
		reply := httptest.NewRecorder()
		err := connecthttp.NewErrorWriter().Write(reply, request, refusal)
		return reply.Result(), err
	}
	return response, err
}

func withBody(request *http.Request, body []byte) *http.Request {
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength, request.TransferEncoding = int64(len(body)), nil
	return request
}

// Decode returns the message of a unary call that a hook was given.
func Decode[M proto.Message](t testing.TB, request *http.Request, message M) M {
	body, _ := request.GetBody()
	data, _ := io.ReadAll(body)
	assert.NoError(t, proto.Unmarshal(data, message))
	return message
}

// DecodeReply returns the message of a unary call's reply, which can still be passed on, and whether there is one.
func DecodeReply[M proto.Message](response *http.Response, message M) (M, bool) {
	data, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(data))
	return message, err == nil && response.StatusCode == http.StatusOK && proto.Unmarshal(data, message) == nil
}
