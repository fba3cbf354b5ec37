package budget

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A meter takes room for a request's bytes before they are read.
type meter struct {
	call *Call
	// length is negative if it is unknown. The room then doubles as the bytes come.
	length int64
	// before is the room that the call had when the reading began.
	before, read, allowed int64
}

// allow cuts a buffer down to the bytes that there is room for.
func (m *meter) allow(into []byte) ([]byte, error) {
	c := m.call
	most := c.budget.config.MaxRequestBytes
	if m.read >= m.allowed && m.allowed < most && m.read != m.length {
		m.allowed = min(max(m.length, 2*m.allowed, SmallBytes), most)
		if !c.growRequest(m.before + m.allowed) {
			return nil, c.refuse()
		}
	}
	if left := m.allowed - m.read; left > 0 && left < int64(len(into)) {
		return into[:left], nil
	}
	return into, nil // What passes the limit of a request is not kept.
}

func (m *meter) count(n int, err error) {
	if m.read += int64(n); err == io.EOF { //nolint:errorlint // A reader does not wrap it.
		m.call.request.set(m.call.owner, m.before+min(m.read, m.allowed))
	}
}

func (c *Call) growRequest(bytes int64) bool {
	if bytes <= SmallBytes {
		return true
	}
	patience := c.budget.config.RequestWait
	if c.http.ProtoMajor > 1 {
		defer c.budget.unread.add(c.http.RemoteAddr, -1)
		if !c.budget.unread.add(c.http.RemoteAddr, 1) {
			patience = 0
		}
	}
	return c.request.grow(c.http.Context(), c.owner, bytes, patience)
}

type body struct {
	io.ReadCloser
	meter meter
	pace  pace
	// ended is set once ReadPiece has met the end.
	ended bool
}

func (b *body) Read(into []byte) (n int, err error) {
	c := b.meter.call
	if c.request.pool == nil {
		return b.ReadCloser.Read(into) // Connect looks whether a GET has a body.
	}
	if into, err = b.meter.allow(into); err != nil {
		return 0, err
	}
	n, err = b.pace.move((*http.ResponseController).SetReadDeadline, func() (int, error) { return b.ReadCloser.Read(into) })
	b.meter.count(n, err)
	return n, err
}

// Drain discards the rest of a refused request. Closing a connection that has unread bytes resets
// it, and a client that is still sending would see that and not the refusal.
func (c *Call) Drain() {
	if c == nil {
		return
	}
	c.request.close()
	c.reply.close()
	// A client that waits to be asked for its body sends none.
	if c.body.meter.read > 0 || c.http.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, c.body.ReadCloser, c.budget.config.MaxRequestBytes)
	}
}

// Inflate takes room for what a compressed request inflates to, as it is read.
func (c *Call) Inflate(inflated io.Reader) io.Reader {
	if c == nil {
		return inflated
	}
	return &inflation{inflated, meter{call: c, length: -1, before: c.request.bytes.Load()}}
}

type inflation struct {
	io.Reader
	meter meter
}

func (i *inflation) Read(into []byte) (n int, err error) {
	if into, err = i.meter.allow(into); err != nil {
		return 0, err
	}
	n, err = i.Reader.Read(into)
	i.meter.count(n, err)
	return n, err
}

type writer struct {
	http.ResponseWriter
	pace pace
}

func (w *writer) Write(text []byte) (total int, err error) {
	for piece := range slices.Chunk(text, paceBytes) {
		n, err := w.pace.move((*http.ResponseController).SetWriteDeadline, func() (int, error) { return w.ResponseWriter.Write(piece) })
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

func (w *writer) FlushError() error {
	_, err := w.pace.move((*http.ResponseController).SetWriteDeadline, func() (int, error) {
		return 0, http.NewResponseController(w.ResponseWriter).Flush()
	})
	return err
}

// Flush is what Connect calls. The next write reports a failure.
func (w *writer) Flush() { _ = w.FlushError() }

// While other calls wait for its room, a client must move paceBytes within paceTime.
const paceBytes = 256 << 10

// paceTime grows with the wait for room: a client need only be cut off before the calls that wait for its room give up.
func (c Config) paceTime() time.Duration { return max(c.RequestWait*2/5, 2*time.Second) }

// A pace cuts off a slow client that keeps others waiting.
type pace struct {
	call        *Call
	reservation *reservation
	// moved and spent count from the last full paceBytes. spent is the time for which the client was awaited.
	moved int
	spent time.Duration
	cut   bool
}

// blocksOthers also counts the results of a batch that wait to be sent.
func (p *pace) blocksOthers() bool {
	blocks := func(r *reservation) bool { return r.bytes.Load() > 0 && r.blocksOthers() }
	return blocks(p.reservation) || slices.ContainsFunc(p.call.parts, func(part *Call) bool { return blocks(&part.reply) })
}

// move runs a read or a write, which setDeadline can interrupt.
func (p *pace) move(setDeadline func(*http.ResponseController, time.Time) error, transfer func() (int, error)) (int, error) {
	switch {
	case p.cut:
		return 0, p.call.refuse()
	case p.reservation.bytes.Load() == 0 && len(p.call.parts) == 0:
		return transfer()
	}
	paceTime := p.call.budget.config.paceTime()
	// The lock keeps the timer from using the connection once the transfer has returned.
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	timer = time.AfterFunc(paceTime-p.spent, func() {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case timer == nil:
		case p.blocksOthers():
			p.cut = true
			p.call.budget.dropped.Add(1)
			// It fails only on a closed connection, and then so does the transfer.
			_ = setDeadline(http.NewResponseController(p.call.writer.ResponseWriter), time.Now())
		default:
			timer.Reset(paceTime / 8)
		}
	})
	mu.Unlock()

	began := time.Now()
	n, err := transfer()

	mu.Lock()
	defer mu.Unlock()
	timer.Stop()
	timer = nil
	if p.moved, p.spent = p.moved+n, p.spent+time.Since(began); p.moved >= paceBytes {
		p.moved, p.spent = 0, 0
	}
	if p.cut {
		return n, p.call.refuse()
	}
	return n, err
}
