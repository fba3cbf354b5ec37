package wake

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

const (
	// PageBytes bounds a shared page, which a slow reader may keep for long. A reader that is further behind reads for itself.
	PageBytes = 32 << 10
	// A shared read is for at most this many positions.
	readsTogether = 256
	// The next shared read waits this long for the one under way, and so grows, but is not held up by a slow one.
	maxReadWait = 20 * time.Millisecond
	maxReads    = 4
)

// Events reads new events once for all of a gateway's readers. It keeps none, so nothing outlives a delete.
type Events struct {
	signals signalv1.SignalServiceClient
	log     *slog.Logger
	anyDue  chan struct{}

	mu      sync.Mutex
	readers map[string]map[*Reader]struct{}
	// due has the readers that have asked for a page, and that may have new events.
	due map[*Reader]struct{}
}

// NewEvents returns an Events that does nothing until Run.
func NewEvents(signals signalv1.SignalServiceClient, log *slog.Logger) *Events {
	return &Events{signals: signals, log: log, anyDue: make(chan struct{}, 1), readers: map[string]map[*Reader]struct{}{}, due: map[*Reader]struct{}{}}
}

// A Page is the answer to Reader.Ask. It may be empty, and must not be changed. With More, the reader goes on by itself.
type Page = signalv1.ReadResponse

// A Reader follows one session's stream. It pulls, so a slow one holds up nobody else.
type Reader struct {
	events *Events
	key    string
	pages  chan *Page

	// These are guarded by events.mu. asked is nil unless the reader waits for a page.
	asked  *signalv1.ReadRequest
	reason reason
}

// A reason is why a reader's stream may have new events.
type reason int

const (
	none reason = iota
	polled
	rung
)

// Open returns a reader whose first page comes without a bell.
func (e *Events) Open(key string) *Reader {
	r := &Reader{events: e, key: key, pages: make(chan *Page, 1), reason: rung}
	e.mu.Lock()
	defer e.mu.Unlock()
	addTo(e.readers, key, r)
	return r
}

// Ask has one page sent to Pages, once the stream may have changed since the last was read.
func (r *Reader) Ask(after *signalv1.Position, turnID string) {
	r.events.mu.Lock()
	defer r.events.mu.Unlock()
	r.asked = &signalv1.ReadRequest{SessionKey: r.key, After: after, TurnId: turnID}
	r.mark(none)
}

// Pages yields the answers to Ask.
func (r *Reader) Pages() <-chan *Page { return r.pages }

// Close stops following.
func (r *Reader) Close() {
	r.events.mu.Lock()
	defer r.events.mu.Unlock()
	removeFrom(r.events.readers, r.key, r)
	delete(r.events.due, r)
}

// mark needs events.mu.
func (r *Reader) mark(why reason) {
	if r.reason = max(r.reason, why); r.reason != none && r.asked != nil {
		r.events.due[r] = struct{}{}
		nudge(r.events.anyDue)
	}
}

// Hear implements Subscriber.
func (e *Events) Hear(bells []*signalv1.Bell) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range bells {
		if b.GetKind() == bellkind.Event || b.GetKind() == bellkind.Evict {
			for r := range e.readers[b.GetKey()] {
				r.mark(rung)
			}
		}
	}
}

// Missed implements Subscriber. It is also the poll.
func (e *Events) Missed(context.Context) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, readers := range e.readers {
		for r := range readers {
			r.mark(polled)
		}
	}
}

// A sharedRead is one call to the signal service. Readers at the same position share one of its reads.
type sharedRead struct {
	reads   []*signalv1.ReadRequest
	waiters []waiter
}

type waiter struct {
	*Reader
	read int
	why  reason
}

// Run reads until ctx ends.
func (e *Events) Run(ctx context.Context) {
	var reads errgroup.Group
	reads.SetLimit(maxReads)
	for {
		select {
		case <-e.anyDue:
		case <-ctx.Done():
			_ = reads.Wait() // No read returns an error.
			return
		}
		if next := e.takeDue(); len(next.reads) > 0 {
			done := make(chan struct{})
			reads.Go(func() error {
				defer close(done)
				e.read(ctx, next)
				return nil
			})
			select {
			case <-done:
			case <-time.After(maxReadWait):
			}
		}
	}
}

func (e *Events) takeDue() (next sharedRead) {
	type position struct {
		key, turnID string
		epoch       uint64
		seq         int64
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	reads := make(map[position]int, min(len(e.due), readsTogether))
	for r := range e.due {
		at := position{r.key, r.asked.GetTurnId(), r.asked.GetAfter().GetEpoch(), r.asked.GetAfter().GetSeq()}
		read, shared := reads[at]
		if !shared {
			if read = len(next.reads); read == readsTogether {
				nudge(e.anyDue)
				break
			}
			reads[at], next.reads = read, append(next.reads, r.asked)
		}
		next.waiters = append(next.waiters, waiter{r, read, r.reason})
		r.asked, r.reason = nil, none
		delete(e.due, r)
	}
	return next
}

func (e *Events) read(ctx context.Context, shared sharedRead) {
	res, err := e.signals.ReadMany(ctx, &signalv1.ReadManyRequest{Reads: shared.reads, MaxBytes: PageBytes})
	if err != nil {
		e.log.WarnContext(ctx, "cannot read events", "error", err)
	}
	for _, w := range shared.waiters {
		switch {
		case err == nil:
			w.pages <- res.GetPages()[w.read]
		case w.why == polled:
			// Ending every quiet stream would have all their clients reconnect at once. The next poll tries again.
			w.pages <- &Page{Next: shared.reads[w.read].GetAfter()}
		default:
			// The fault may be one session's or one shard's, so each reader finds out for itself.
			w.pages <- &Page{More: true}
		}
	}
}
