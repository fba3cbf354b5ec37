package wiretest

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// ErrCut is the error of a connection that a hook has cut.
var ErrCut = errors.New("the test cut the connection")

// Fail ends each call with err, without sending it.
func Fail(err error) Hook {
	return func(*http.Request, Sender) (*http.Response, error) { return nil, err }
}

// InTurn applies each hook to one call, and then lets calls through.
func InTurn(hooks ...Hook) Hook {
	var calls atomic.Int64
	return func(request *http.Request, send Sender) (*http.Response, error) {
		if i := int(calls.Add(1)) - 1; i < len(hooks) {
			return hooks[i](request, send)
		}
		return send()
	}
}

// Pass lets a call through.
func Pass(_ *http.Request, send Sender) (*http.Response, error) { return send() }

// DropRequest loses a call before it has any effect.
func DropRequest(*http.Request, Sender) (*http.Response, error) { return nil, ErrCut }

// DropReplyAfter lets the call have its effect, runs meanwhile, and loses the reply.
func DropReplyAfter(meanwhile func()) Hook {
	return func(_ *http.Request, send Sender) (*http.Response, error) {
		if response, err := send(); err == nil {
			_ = response.Body.Close()
		}
		meanwhile()
		return nil, ErrCut
	}
}

// DropReply loses the reply of a call that has had its effect.
var DropReply = DropReplyAfter(func() {})

// Hang keeps a call from the server until its client gives up.
func Hang(request *http.Request, _ Sender) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

// HoldReply lets calls through until one has a reply with content. It announces that
// one on held, and delivers it when release closes, unless the call ends first.
func HoldReply(held chan<- struct{}, release <-chan struct{}) Hook {
	var taken atomic.Bool
	return func(request *http.Request, send Sender) (*http.Response, error) {
		response, err := send()
		if err != nil || response.ContentLength == 0 || taken.Swap(true) {
			return response, err
		}
		close(held)
		select {
		case <-release:
			return response, nil
		case <-request.Context().Done():
			_ = response.Body.Close()
			return nil, request.Context().Err()
		}
	}
}

// CutReply ends the reply's body with err after n bytes.
func CutReply(n int, err error) Hook {
	return func(_ *http.Request, send Sender) (*http.Response, error) {
		response, sendErr := send()
		if sendErr == nil {
			response.Body = &cutBody{response.Body, n, err}
		}
		return response, sendErr
	}
}

type cutBody struct {
	io.ReadCloser
	left int
	err  error
}

func (b *cutBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, b.err
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), b.left)])
	b.left -= n
	return n, err
}
