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
	// running counts the holds that have bytes and are not waiting for more.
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
	queue []*hold
}

// A hold is the bytes that one call has in one pool.
type hold struct {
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

// grow waits until the hold has at least that many bytes, and reports whether it has. It keeps its owner while it has any.
func (h *hold) grow(ctx context.Context, o owner, bytes int64, patience time.Duration) bool {
	if bytes <= max(h.bytes.Load(), SmallBytes) {
		return true
	}
	w := h.enqueue(o, bytes)
	if w == nil {
		return true
	}
	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	case <-time.After(patience):
	}
	p := h.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if h.wish != w {
		return true
	}
	h.update(h.bytes.Load(), nil)
	p.grant()
	return false
}

// enqueue returns nil if there is nothing to wait for.
func (h *hold) enqueue(o owner, bytes int64) *wish {
	p := h.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	// Work that a call leaves in the background may come after its end, or while it waits itself.
	if h.closed.Load() || h.wish != nil {
		return nil
	}
	p.tickets++
	h.join(o)
	h.update(h.bytes.Load(), &wish{bytes, p.tickets, make(chan struct{})})
	p.grant()
	return h.wish
}

// set never waits: it is for bytes that are in memory already, or no longer.
func (h *hold) set(o owner, bytes int64) {
	if bytes <= SmallBytes {
		bytes = 0
	}
	if bytes == h.bytes.Load() {
		return
	}
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if !h.closed.Load() {
		h.join(o)
		h.update(bytes, h.wish)
		h.pool.grant()
	}
}

func (h *hold) close() {
	if h.pool == nil {
		return
	}
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.closed.Store(true); h.share == nil {
		return
	}
	if h.wish != nil {
		close(h.wish.granted)
	}
	h.update(0, nil)
	h.pool.grant()
}

// blocksOthers reports whether a call is waiting that could use the hold's bytes.
func (h *hold) blocksOthers() bool {
	p := h.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.queued {
		if s == h.share || p.withinShare(s) {
			return true
		}
	}
	return false
}

func (h *hold) join(o owner) {
	if h.share != nil {
		return
	}
	if h.share = h.pool.shares[o]; h.share == nil {
		h.share = &share{owner: o}
		h.pool.shares[o] = h.share
	}
}

// update is the only place where the counts and queues change.
func (h *hold) update(bytes int64, w *wish) {
	p, s := h.pool, h.share
	h.count(-1)
	if h.wish != nil {
		at := slices.Index(s.queue, h)
		s.queue = slices.Delete(s.queue, at, at+1)
	}
	h.bytes.Store(bytes)
	if h.wish = w; w != nil {
		at := len(s.queue)
		for at > 0 && s.queue[at-1].bytes.Load() < bytes {
			at--
		}
		s.queue = slices.Insert(s.queue, at, h)
	}
	h.count(1)

	if bytes == 0 && w == nil {
		h.share = nil
	}
	if len(s.queue) > 0 {
		p.queued[s.owner] = s
		return
	}
	if delete(p.queued, s.owner); s.used == 0 {
		delete(p.shares, s.owner)
	}
}

func (h *hold) count(sign int) {
	bytes := h.bytes.Load()
	for _, t := range [...]*tally{&h.pool.tally, &h.share.tally} {
		t.used += int64(sign) * bytes
		if bytes > 0 && h.wish == nil {
			t.running += sign
		}
	}
}

func (p *pool) grant() {
	for h := p.next(); h != nil; h = p.next() {
		close(h.wish.granted)
		h.update(max(h.wish.bytes, h.bytes.Load()), nil)
	}
}

// next returns the hold that may grow now, if any. The smallest share goes first, and nobody overtakes it.
func (p *pool) next() *hold {
	var first, largest *hold
	for _, s := range p.queued {
		h := s.queue[0]
		if p.withinShare(s) && (first == nil || s.used < first.share.used || s.used == first.share.used && h.wish.ticket < first.wish.ticket) {
			first = h
		}
		if largest == nil || h.bytes.Load() > largest.bytes.Load() {
			largest = h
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

func (h *hold) missing() int64 { return h.wish.bytes - h.bytes.Load() }
