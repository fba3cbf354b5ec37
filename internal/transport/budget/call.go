package budget

import (
	"context"
	"net/http"
	"path"
	"sync/atomic"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"
)

// A Call is the room that one HTTP request has. A nil Call bounds nothing.
type Call struct {
	budget *Budget
	http   *http.Request
	owner  owner
	pools  *pools
	body   body
	writer writer

	request, reply reservation
	// loaded is the size of the largest reply since the call last parked. A call keeps few at once.
	loaded atomic.Int64
	// refusal is set where Connect would wrap the error in one of its own.
	refusal error
	// parts has those of a batch. They count its results, so it takes no room for them itself.
	parts []*Call
}

type callKey struct{}

// Handler gives each request a Call, and frees its room at the end.
func (b *Budget) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &Call{budget: b}
		b.open.Add(1)
		defer b.open.Add(-1)
		defer c.request.close()
		defer c.reply.close()
		c.body = body{ReadCloser: r.Body, meter: meter{call: c, length: r.ContentLength}, pace: pace{call: c, reservation: &c.request}}
		c.writer = writer{ResponseWriter: w, pace: pace{call: c, reservation: &c.reply}}
		c.http = r.WithContext(context.WithValue(r.Context(), callKey{}, c))
		c.http.Body = &c.body
		next.ServeHTTP(&c.writer, c.http)
	})
}

// WithPart returns a context for one call of a batch, which has room of its own until free is called.
// The goroutine that writes the batch's reply must make all its parts first.
func WithPart(ctx context.Context) (_ context.Context, free func()) {
	batch := From(ctx)
	if batch == nil {
		return ctx, func() {}
	}
	part := &Call{budget: batch.budget, http: batch.http}
	batch.parts = append(batch.parts, part)
	return context.WithValue(ctx, callKey{}, part), part.reply.close
}

// From returns the Call of the request that ctx descends from, if any.
func From(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// Begin says whose call it is. It comes before the body is read.
func (c *Call) Begin(tenant string, class Class) {
	if c == nil {
		return
	}
	if c.pools = c.budget.ordinary; class == Finishing {
		c.pools = c.budget.finishing
	}
	c.owner, c.request.pool, c.reply.pool = owner{tenant: tenant, class: class}, c.pools.requests, c.pools.replies
}

// Owner returns what Begin was given.
func (c *Call) Owner() (tenant string, class Class) {
	if c == nil {
		return "", New
	}
	return c.owner.tenant, c.owner.class
}

// HasOwnConnection reports whether the call keeps a connection to itself, as over HTTP/1.
func (c *Call) HasOwnConnection() bool { return c != nil && c.http.ProtoMajor < 2 }

// Expect waits for room to load the reply to an inner call. Unless it fails, done must be called
// once, with nil if no reply came. If done fails, there is no room to keep the reply.
//
// A call that already has a reply must not wait for room for loading, since the calls that have that
// room may be waiting for its reply's. If none is free at once, it waits for more room for replies.
func (c *Call) Expect(ctx context.Context, spec connect.Spec, request any) (done func(reply any) error, err error) {
	large := largeReplyBytes(spec, request)
	if c == nil || large == 0 {
		return func(any) error { return nil }, nil
	}
	patience, loading := c.budget.config.ReplyWait, &reservation{pool: c.pools.loadingFrom(path.Dir(spec.Procedure), c.budget.bytes)}
	loader := owner{c.owner.tenant, c.owner.class, spec.Procedure}
	if c.reply.bytes.Load() == 0 {
		if !loading.grow(ctx, loader, large, patience) {
			return nil, errTooManyLoading()
		}
	} else if !loading.grow(ctx, loader, large, 0) && !c.reply.grow(ctx, c.owner, large, patience) {
		return nil, errNoRoom()
	}
	return func(reply any) error {
		defer loading.close()
		message, ok := reply.(proto.Message)
		if !ok {
			c.keep(0)
		} else if !c.takeReply(ctx, int64(proto.Size(message))) {
			return errNoRoom()
		}
		return nil
	}, nil
}

// takeReply waits for room for a reply, and reports whether it has found any.
func (c *Call) takeReply(ctx context.Context, bytes int64) bool {
	// A reply that repeats the request is bounded with it, and refusing it would hide an effect.
	if bytes > c.request.bytes.Load()+SmallBytes && !c.reply.grow(ctx, c.owner, bytes, c.budget.config.ReplyWait) {
		return false
	}
	c.keep(bytes)
	return true
}

func (c *Call) keep(bytes int64) {
	bytes = max(bytes, c.loaded.Load())
	c.loaded.Store(bytes)
	c.reply.set(c.owner, bytes)
}

// Encode waits for room to encode a reply of that size. Many calls may be answering with the same message.
func (c *Call) Encode(ctx context.Context, size int) error {
	if c == nil || size <= SmallBytes || len(c.parts) > 0 || c.takeReply(ctx, int64(size)) {
		return nil
	}
	return c.refuse()
}

// Park frees the room of a call that is about to wait, and that keeps nothing large but what is left of its request.
func (c *Call) Park(request any) {
	if c == nil {
		return
	}
	c.loaded.Store(0)
	c.reply.set(c.owner, 0)
	if message, ok := request.(proto.Message); ok && c.request.bytes.Load() > 0 {
		c.request.set(c.owner, int64(proto.Size(message)))
	}
}

func (c *Call) refuse() error {
	c.refusal = errNoRoom()
	return c.refusal
}

// Explain returns the call's refusal in place of the error that Connect has made of it.
func (c *Call) Explain(err error) error {
	if c != nil && err != nil && c.refusal != nil {
		return c.refusal
	}
	return err
}
