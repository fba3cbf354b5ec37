// Package budget bounds the bytes of the requests and replies that a server has in memory, fairly among tenants.
//
// A call takes room for its request before reading it. A reply's size is known only once it is in memory, so an inner
// call first takes room for a large reply, and afterwards exchanges that for what the reply needs. A call waits
// briefly for room, and is then refused with RATE_LIMITED. Small messages need none. Two rules prevent a deadlock:
// requests, loading and replies have separate pools, which a call uses in that order, and the calls that finish a
// worker's turn have pools of their own.
package budget

import (
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/telemetry"
)

// SmallBytes is the size up to which a message takes no room. The open call itself costs about as much.
const SmallBytes = 32 << 10

const retryDelay = 250 * time.Millisecond

// A Class says how urgent a call is.
type Class string

// The classes. Advancing calls have a share of their own, since new work may be waiting for them.
const (
	New       Class = "new"
	Advancing Class = "advancing"
	Finishing Class = "finishing"
)

// Config describes a Budget.
type Config struct {
	// Bytes is the size of the pools of requests and replies together, and of each service's pool for loading.
	Bytes int64
	// Calls is how many open calls would fill the memory by themselves. The pools shrink as that is approached.
	Calls int64
	// MaxRequestBytes is the most that the server reads of one request.
	MaxRequestBytes int64
	// RequestWait and ReplyWait are how long a call waits for room.
	RequestWait, ReplyWait time.Duration
	// PieceTimeout is how long a client may take to send each piece of a body that is read in pieces.
	PieceTimeout time.Duration
}

// A Budget belongs to one listener.
type Budget struct {
	config              Config
	ordinary, finishing *pools
	unread              unreadStreams
	open, dropped       atomic.Int64
}

type pools struct {
	requests, replies *pool
	// loading has a pool for each inner service, so that a database that hangs blocks no other.
	loading sync.Map
}

func (p *pools) loadingFrom(service string, size func() int64) *pool {
	found, ok := p.loading.Load(service)
	if !ok {
		found, _ = p.loading.LoadOrStore(service, newPool(size))
	}
	loading, _ := found.(*pool)
	return loading
}

func (p *pools) byName() map[string][]*pool {
	var loading []*pool
	for _, each := range p.loading.Range {
		one, _ := each.(*pool)
		loading = append(loading, one)
	}
	return map[string][]*pool{"requests": {p.requests}, "loading": loading, "replies": {p.replies}}
}

// NewBudget returns an empty Budget, which reports its metrics under the listener's name.
func NewBudget(config Config, meter telemetry.Meter, listener string) *Budget {
	b := &Budget{config: config, unread: unreadStreams{byConnection: map[string]int{}}}
	eighths := func(n int64) *pool { return newPool(func() int64 { return b.bytes() / 8 * n }) }
	b.ordinary, b.finishing = &pools{requests: eighths(2), replies: eighths(4)}, &pools{requests: eighths(1), replies: eighths(1)}
	b.report(meter.Under("budget"), listener)
	return b
}

// bytes is what the open calls leave of the budget, in steps of an eighth. The last eighth always stays.
func (b *Budget) bytes() int64 {
	return b.config.Bytes / 8 * max(8-8*b.open.Load()/max(b.config.Calls, 1), 1)
}

func (b *Budget) report(meter telemetry.Meter, listener string) {
	used := meter.Gauge("used_bytes", "Bytes of requests and replies that are in flight, or that room is kept for.")
	size := meter.Gauge("max_bytes", "The bytes that may be in flight.")
	waiting := meter.Gauge("waiting_calls", "Calls that are waiting for room.")
	dropped := meter.Total("slow_clients_total", "Slow transfers that were cut off because other calls needed their room.")
	meter.Observe(func(to metric.Observer) {
		for prefix, group := range map[string]*pools{"": b.ordinary, "finishing_": b.finishing} {
			for name, members := range group.byName() {
				var allBytes, allSizes, allCalls int64
				for _, p := range members {
					bytes, calls := p.usage()
					allBytes, allSizes, allCalls = allBytes+bytes, allSizes+p.size(), allCalls+int64(calls)
				}
				labels := telemetry.Labels("listener", listener, "pool", prefix+name)
				to.ObserveFloat64(used, float64(allBytes), labels)
				to.ObserveFloat64(size, float64(allSizes), labels)
				to.ObserveFloat64(waiting, float64(allCalls), labels)
			}
		}
		to.ObserveInt64(dropped, b.dropped.Load(), telemetry.Labels("listener", listener))
	}, used, size, waiting, dropped)
}

func errTooManyLoading() error {
	return fault.RetryAfter(fault.RateLimited.Errorf("too many calls are waiting for the database"), retryDelay)
}

func errNoRoom() error {
	return fault.RetryAfter(fault.RateLimited.Errorf("the server has too many large requests and replies in flight"), retryDelay)
}

// An HTTP/2 request that waits for room keeps up to a stream's window of its body in memory, and out of the
// connection's window. With half of that left, the connection's other calls still get through.
const (
	StreamWindowBytes     = 256 << 10
	ConnectionWindowBytes = 4<<20 - 1

	maxUnreadPerConnection = ConnectionWindowBytes / 2 / StreamWindowBytes
	maxUnread              = 128
)

// unreadStreams counts the HTTP/2 requests that are waiting for room.
type unreadStreams struct {
	mu           sync.Mutex
	all          int
	byConnection map[string]int
}

// add changes the count, and reports whether it is within the limits.
func (u *unreadStreams) add(connection string, streams int) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.all += streams
	if u.byConnection[connection] += streams; u.byConnection[connection] == 0 {
		delete(u.byConnection, connection)
	}
	return u.all <= maxUnread && u.byConnection[connection] <= maxUnreadPerConnection
}
