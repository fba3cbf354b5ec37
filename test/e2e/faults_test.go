package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/grafana/dskit/backoff"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/services/gateway"
)

// An exchange is one unary call on its way. Its reply is filled in by forward.
type exchange struct {
	// name is the service and the method, such as "records.Write".
	name           string
	request, reply proto.Message
	forward        func() error
}

// A tamper stands between a gateway and its services, for the inner calls of chosen public requests alone.
// That is what lets scenarios share a gateway that is dead to one of them.
type tamper func(exchange) error

// A public request names its tamper in this header, which sessiond itself ignores.
const tamperHeader = "Test-Tamper"

var (
	tampers    sync.Map
	errDropped = errors.New("dropped by the test")
)

// tampered returns a peer whose requests have their inner calls go through a tamper.
func (p peer) tampered(with tamper) peer {
	name := rand.Text()
	tampers.Store(name, with)
	p.t.Cleanup(func() { tampers.Delete(name) })
	p.ctx = context.WithValue(p.ctx, tamperKey{}, name)
	return p
}

type tamperKey struct{}

// tamperInBackground covers the unary calls that serve no request, so it is for a gateway that is one test's alone.
func (n *node) tamperInBackground(with tamper) { n.background.Store(&with) }

// losingAll is a tamper that loses every call of that name.
func losingAll(name string) tamper {
	return func(e exchange) error {
		if e.name == name {
			return errDropped
		}
		return e.forward()
	}
}

func (n *node) withFaults(inner gateway.Transports, noBells bool) gateway.Transports {
	n.inner = inner
	faulty := gateway.Transports{}
	for service, transport := range inner {
		faulty[service] = faultyTransport{Transport: transport, node: n, service: service, noBells: noBells}
	}
	return faulty
}

type faultyTransport struct {
	connect.Transport
	node    *node
	service string
	noBells bool
}

func (f faultyTransport) NewClientStream(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
	name := f.service + "." + path.Base(spec.Procedure)
	if f.noBells && (name == "signal.Ring" || name == "signal.Watch") {
		return nil, errDropped
	}
	if with := f.tamperFor(ctx); with != nil && spec.StreamType == connect.StreamTypeUnary {
		return &tamperedCall{name: name, tamper: with, send: func(request, reply any) error {
			return connect.NewClient(f.Transport).CallUnary(ctx, spec, request, reply)
		}}, nil
	}
	return f.Transport.NewClientStream(ctx, spec)
}

func (f faultyTransport) tamperFor(ctx context.Context) tamper {
	// An inner call's context descends from that of the public request that it serves.
	if public, ok := connect.CallInfoForServerContext(ctx); ok {
		if with, ok := tampers.Load(public.RequestHeader().Get(tamperHeader)); ok {
			return with.(tamper)
		}
	} else if with := f.node.background.Load(); with != nil {
		return *with
	}
	return nil
}

// A tamperedCall keeps its request until the reply is asked for.
type tamperedCall struct {
	name     string
	tamper   tamper
	send     func(request, reply any) error
	request  proto.Message
	answered bool
}

func (c *tamperedCall) SendHeaders() error { return nil }
func (c *tamperedCall) CloseSend() error   { return nil }
func (c *tamperedCall) Close() error       { return nil }

func (c *tamperedCall) Send(request any) error {
	c.request = request.(proto.Message)
	return nil
}

func (c *tamperedCall) Receive(reply any) error {
	if c.answered {
		return io.EOF
	}
	c.answered = true
	err := c.tamper(exchange{c.name, c.request, reply.(proto.Message), func() error { return c.send(c.request, reply) }})
	if err != nil {
		proto.Reset(reply.(proto.Message))
	}
	return err
}

// A cut loses the nth inner call, counted from 1.
type cut struct {
	nth int32
	// replyOnly lets the service act first.
	replyOnly bool
	// fatal loses every later call too, as if the gateway had died.
	fatal bool

	calls atomic.Int32
	lost  atomic.Pointer[string]
}

func (c *cut) tamper(e exchange) error {
	switch n := c.calls.Add(1); {
	case n == c.nth:
		c.lost.Store(&e.name)
		if c.replyOnly {
			_ = e.forward() // Whatever it says is lost.
		}
		return errDropped
	case n > c.nth && c.fatal:
		return errDropped
	}
	return e.forward()
}

// dyingAt returns a peer whose gateway is dead from the first inner call of that name on.
func (p peer) dyingAt(name string) peer {
	var dead atomic.Bool
	return p.tampered(func(e exchange) error {
		if e.name == name || dead.Load() {
			dead.Store(true)
			return errDropped
		}
		return e.forward()
	})
}

// A future is the outcome of a call that runs beside the test.
type future[R any] struct {
	p     peer
	done  chan struct{}
	reply R
	err   error
}

func begin[Q, R any](p peer, method rpc[Q, R], request Q) *future[R] {
	f := &future[R]{p: p, done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.reply, f.err = method(p.ctx, request)
	}()
	return f
}

func (f *future[R]) outcome() (R, error) {
	<-f.done
	return f.reply, f.err
}

func (f *future[R]) get() R {
	f.p.t.Helper()
	reply, err := f.outcome()
	f.p.must.NoError(err)
	return reply
}

func (f *future[R]) refused(reason string) {
	f.p.t.Helper()
	_, err := f.outcome()
	f.p.hasReason(err, reason)
}

func (f *future[R]) runningAt(reached <-chan struct{}, name string) {
	f.p.t.Helper()
	select {
	case <-reached:
	case <-f.done:
		f.p.t.Fatalf("the call ended before %s: %v, %v", name, f.reply, f.err)
	}
}

// stall begins a call, and holds its first inner call of that name at a gate. Resume opens the gate.
func stall[Q, R any](p peer, name string, method rpc[Q, R], request Q) (f *future[R], resume func()) {
	p.t.Helper()
	reached, gate := make(chan struct{}), make(chan struct{})
	resume = sync.OnceFunc(func() { close(gate) })
	p.t.Cleanup(resume)
	var held atomic.Bool
	f = begin(p.tampered(func(e exchange) error {
		if e.name == name && !held.Swap(true) {
			close(reached)
			<-gate
		}
		return e.forward()
	}), method, request)
	f.runningAt(reached, name)
	return f, resume
}

// A lastCall is the inner call with which a parking RPC last finds that there is nothing for it.
type lastCall string

const (
	submitLastCall     lastCall = "inbox.Deliver"
	heldSubmitLastCall lastCall = "lease.FindHolder"
	getTurnLastCall    lastCall = "idempotency.Find"
	claimLastCall      lastCall = "lease.FindHolder"
	claimNextLastCall  lastCall = "inbox.TakeReady"
	renewLastCall      lastCall = "idempotency.Find"
	nextTurnLastCall   lastCall = "idempotency.Start"
	peekLastCall       lastCall = "idempotency.Find"
	deleteLastCall     lastCall = "lease.FindHolder"
)

func (p peer) watching(last lastCall) (watched peer, looked <-chan struct{}) {
	reached := make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	return p.tampered(func(e exchange) error {
		err := e.forward()
		// ClaimNext may first pass over sessions that have found a holder.
		if taken, _ := e.reply.(*inboxv1.TakeReadyResponse); lastCall(e.name) == last && taken.GetSessionKey() == "" {
			reach()
		}
		return err
	}), reached
}

// park begins a call, and returns once only a bell or a poll can tell it of a change.
func park[Q, R any](p peer, last lastCall, method rpc[Q, R], request Q) *future[R] {
	p.t.Helper()
	p, looked := p.watching(last)
	f := begin(p, method, request)
	f.runningAt(looked, string(last))
	return f
}

// retrying repeats calls that are unavailable, as the clients do. After an outage, a process
// that is ready may still have a connection or a route that it has not yet found to be dead.
func (p peer) retrying() peer {
	p.http = &http.Client{Transport: retrier{p.http.Transport}}
	return p.through(p.node)
}

type retrier struct{ http.RoundTripper }

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil || request.Header.Get("Content-Type") != "application/proto" {
		return r.RoundTripper.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	if err := errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	for pause := backoff.New(request.Context(), backoff.Config{MinBackoff: 10 * time.Millisecond, MaxBackoff: time.Second, MaxRetries: 20}); ; pause.Wait() {
		again := request.Clone(request.Context())
		again.Body = io.NopCloser(bytes.NewReader(body))
		response, err := r.RoundTripper.RoundTrip(again)
		if err != nil || response.StatusCode != http.StatusServiceUnavailable || !pause.Ongoing() {
			return response, err
		}
		_ = response.Body.Close()
	}
}
