package budget

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A pool is a semaphore of bytes. A share may grow only while it stays below what is free, so one
// share gets about half of the pool, two get a third each, and a newcomer usually finds room at once.
//
// A call may wait while it holds bytes. If all holders wait, the largest goes on beyond the limit,
// since only its end frees anything. That also lets in a message that is larger than the pool.
type pool struct {
	size func() int64

	mu sync.Mutex
	tally
	// shares has those that hold or wait for bytes, and queued those that wait.
	shares, queued map[owner]*share
	tickets        uint64
}

type tally struct {
	used int64
	// running counts the reservations that have bytes and are not waiting for more.
	running int
}

// An owner is whom a share belongs to.
type owner struct {
	tenant string
	class  Class
	// procedure is set while loading, so that a tenant's large reads do not hold up its other calls.
	procedure string
}

type share struct {
	owner owner
	tally
	// queue has the largest holders first, and equals in the order of their arrival.
	queue []*reservation
}

// A reservation is the bytes that one call has in one pool.
type reservation struct {
	pool *pool
	// bytes is changed under the pool's lock.
	bytes  atomic.Int64
	share  *share
	wish   *wish
	closed atomic.Bool
}

type wish struct {
	bytes   int64
	ticket  uint64
	granted chan struct{}
}

func newPool(size func() int64) *pool {
	return &pool{size: size, shares: map[owner]*share{}, queued: map[owner]*share{}}
}

func (p *pool) usage() (bytes int64, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.queued {
		waiting += len(s.queue)
	}
	return p.used, waiting
}

// grow waits until the reservation has at least that many bytes, and reports whether it has. It keeps its owner while it has any.
func (r *reservation) grow(ctx context.Context, o owner, bytes int64, patience time.Duration) bool {
	if bytes <= max(r.bytes.Load(), SmallBytes) {
		return true
	}
	w := r.enqueue(o, bytes)
	if w == nil {
		return true
	}
	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	case <-time.After(patience):
	}
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.wish != w {
		return true
	}
	r.update(r.bytes.Load(), nil)
	p.grant()
	return false
}

// enqueue returns nil if there is nothing to wait for.
func (r *reservation) enqueue(o owner, bytes int64) *wish {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	// Work that a call leaves in the background may come after its end, or while it waits itself.
	if r.closed.Load() || r.wish != nil {
		return nil
	}
	p.tickets++
	r.join(o)
	r.update(r.bytes.Load(), &wish{bytes, p.tickets, make(chan struct{})})
	p.grant()
	return r.wish
}

// set never waits: it is for bytes that are in memory already, or no longer.
func (r *reservation) set(o owner, bytes int64) {
	if bytes <= SmallBytes {
		bytes = 0
	}
	if bytes == r.bytes.Load() {
		return
	}
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	if !r.closed.Load() {
		r.join(o)
		r.update(bytes, r.wish)
		r.pool.grant()
	}
}

func (r *reservation) close() {
	if r.pool == nil {
		return
	}
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	if r.closed.Store(true); r.share == nil {
		return
	}
	if r.wish != nil {
		close(r.wish.granted)
	}
	r.update(0, nil)
	r.pool.grant()
}

// blocksOthers reports whether a call is waiting that could use the reservation's bytes.
func (r *reservation) blocksOthers() bool {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.queued {
		if s == r.share || p.withinShare(s) {
			return true
		}
	}
	return false
}

func (r *reservation) join(o owner) {
	if r.share != nil {
		return
	}
	if r.share = r.pool.shares[o]; r.share == nil {
		r.share = &share{owner: o}
		r.pool.shares[o] = r.share
	}
}

// update is the only place where the counts and queues change.
func (r *reservation) update(bytes int64, w *wish) {
	p, s := r.pool, r.share
	r.count(-1)
	if r.wish != nil {
		at := slices.Index(s.queue, r)
		s.queue = slices.Delete(s.queue, at, at+1)
	}
	r.bytes.Store(bytes)
	if r.wish = w; w != nil {
		at := len(s.queue)
		for at > 0 && s.queue[at-1].bytes.Load() < bytes {
			at--
		}
		s.queue = slices.Insert(s.queue, at, r)
	}
	r.count(1)

	if bytes == 0 && w == nil {
		r.share = nil
	}
	if len(s.queue) > 0 {
		p.queued[s.owner] = s
		return
	}
	if delete(p.queued, s.owner); s.used == 0 {
		delete(p.shares, s.owner)
	}
}

func (r *reservation) count(sign int) {
	bytes := r.bytes.Load()
	for _, t := range [...]*tally{&r.pool.tally, &r.share.tally} {
		t.used += int64(sign) * bytes
		if bytes > 0 && r.wish == nil {
			t.running += sign
		}
	}
}

func (p *pool) grant() {
	for r := p.next(); r != nil; r = p.next() {
		close(r.wish.granted)
		r.update(max(r.wish.bytes, r.bytes.Load()), nil)
	}
}

// next returns the reservation that may grow now, if any. The smallest share goes first, and nobody overtakes it.
func (p *pool) next() *reservation {
	var first, largest *reservation
	for _, s := range p.queued {
		r := s.queue[0]
		if p.withinShare(s) && (first == nil || s.used < first.share.used || s.used == first.share.used && r.wish.ticket < first.wish.ticket) {
			first = r
		}
		if largest == nil || r.bytes.Load() > largest.bytes.Load() {
			largest = r
		}
	}
	switch {
	case first == nil || first.missing() <= p.size()-p.used:
		return first
	case p.running > 0:
		return nil
	case p.used == 0:
		return first
	default:
		return largest
	}
}

func (p *pool) withinShare(s *share) bool {
	return s.running == 0 || s.used+s.queue[0].missing() <= p.size()-p.used
}

func (r *reservation) missing() int64 { return r.wish.bytes - r.bytes.Load() }
