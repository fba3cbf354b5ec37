// Package connlimit bounds the connections of an HTTP server. At the limit, a new connection takes the place of the
// one that has been unused for longest. Only an admitted call counts as use, so strangers cannot lock others out.
package connlimit

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"aimon.example/sessiond.git/internal/telemetry"
)

// grace is how long a connection has to send its request, or to take the end of its reply, before it may be closed.
const grace = time.Second

// A Limiter belongs to one http.Server, as its ConnContext and ConnState.
type Limiter struct {
	max     int
	stopped chan struct{}
	// changed wakes the accept loop.
	changed chan struct{}

	mu   sync.Mutex
	open map[net.Conn]*connection
	// unused has the connections with no call, the longest unused first.
	unused  list.List
	evicted int64
}

type connection struct {
	net.Conn
	limiter *Limiter
	calls   int
	since   time.Time
	// place is nil while the connection is in use, and once it is closed.
	place *list.Element
}

type connectionKey struct{}

// New returns a Limiter, which reports its metrics under the listener's name.
func New(maxConnections int, meter telemetry.Meter, listener string) *Limiter {
	l := &Limiter{max: maxConnections, stopped: make(chan struct{}), changed: make(chan struct{}, 1), open: map[net.Conn]*connection{}}
	meter, labels := meter.Under("connections"), telemetry.Labels("listener", listener)
	open := meter.Gauge("open", "Connections that are open.")
	most := meter.Gauge("max", "The most connections that may be open.")
	evicted := meter.Total("evicted_total", "Unused connections that were closed to make room for new ones.")
	meter.Observe(func(to metric.Observer) {
		l.mu.Lock()
		defer l.mu.Unlock()
		to.ObserveFloat64(open, float64(len(l.open)), labels)
		to.ObserveFloat64(most, float64(l.max), labels)
		to.ObserveInt64(evicted, l.evicted, labels)
	}, open, most, evicted)
	return l
}

// ConnContext waits for room. The server calls it between two accepts, so further clients wait in the kernel's queue.
func (l *Limiter) ConnContext(ctx context.Context, conn net.Conn) context.Context {
	c := &connection{Conn: conn, limiter: l}
	for {
		wait := l.add(c)
		if wait == 0 {
			return context.WithValue(ctx, connectionKey{}, c)
		}
		select {
		case <-l.changed:
		case <-time.After(wait):
		case <-l.stopped:
			return ctx
		}
	}
}

// add returns 0 if it has found room, and otherwise when to try again.
func (l *Limiter) add(c *connection) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.max {
		if l.unused.Len() == 0 {
			return grace
		}
		oldest, _ := l.unused.Front().Value.(*connection)
		if wait = grace - time.Since(oldest.since); wait > 0 {
			return wait
		}
		l.remove(oldest)
		l.evicted++
		socket := oldest.Conn
		if secure, ok := socket.(*tls.Conn); ok {
			socket = secure.NetConn() // Closing TLS would wait to send an alert.
		}
		_ = socket.Close()
	}
	l.open[c.Conn] = c
	c.since, c.place = time.Now(), l.unused.PushBack(c)
	return 0
}

func (l *Limiter) remove(c *connection) {
	delete(l.open, c.Conn)
	c.unlist()
}

func (c *connection) unlist() {
	if c.place != nil {
		c.limiter.unused.Remove(c.place)
		c.place = nil
	}
}

// ConnState frees the place of a connection that has ended.
func (l *Limiter) ConnState(conn net.Conn, state http.ConnState) {
	if state != http.StateClosed {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c, ok := l.open[conn]; ok {
		l.remove(c)
	}
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Stop must come before the server's Shutdown, which waits for the accept loop.
func (l *Limiter) Stop() { close(l.stopped) }

// Use keeps the connection of a request open until done is called.
func Use(ctx context.Context) (done func()) {
	c, ok := ctx.Value(connectionKey{}).(*connection)
	if !ok {
		return func() {}
	}
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	c.calls++
	c.unlist()
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if c.calls--; c.calls == 0 && l.open[c.Conn] == c {
			c.since, c.place = time.Now(), l.unused.PushBack(c)
		}
	}
}
