package idempotency

import (
	"context"
	"slices"

	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// One erase is bounded, so that it ends within a call's time however large the turns are.
const (
	eraseBatch = 1000
	eraseBytes = 8 * service.PageBytes
)

// firstMeasure is how many entries are measured at first, where their texts count.
const firstMeasure = 16

// A span is the first entries of a query whose seq is at most throughSeq, and that start within maxBytes.
type span struct {
	store.Query
	throughSeq int64
	maxBytes   int
}

// cut returns the entries that are in the span, and whether the query has more.
func (s span) cut(entries []*store.Entry) (_ []*store.Entry, more bool) {
	entries = slices.DeleteFunc(entries, func(entry *store.Entry) bool { return entry.Seq > s.throughSeq })
	size := 0
	for i, entry := range entries {
		if i == s.Limit || size >= s.maxBytes {
			return entries[:i], true
		}
		if size += len(entry.Detail); s.Texts {
			size += entry.Size
		}
	}
	return entries, false
}

// measure returns a span without its texts. If those count, it asks for a few entries at first:
// a few large ones fill the span, and MongoDB reads all of an entry to tell its size.
func (h *handler) measure(ctx context.Context, sessionKey string, s span) ([]*store.Entry, bool, error) {
	query := store.Query{State: s.State, AfterSeq: s.AfterSeq, Limit: s.Limit + 1, Reverse: s.Reverse}
	if s.Texts {
		query.Limit = min(query.Limit, firstMeasure)
	}
	for ; ; query.Limit = min(8*query.Limit, s.Limit+1) {
		listed, err := h.store.List(ctx, sessionKey, query)
		if err != nil {
			return nil, false, err
		}
		if entries, more := s.cut(listed); len(entries) < query.Limit {
			return entries, more, nil
		}
	}
}

// page returns as many entries as fit in a reply, and never reads more texts than that.
func (h *handler) page(ctx context.Context, sessionKey string, query store.Query, throughSeq int64) ([]*store.Entry, bool, error) {
	query.Limit = max(query.Limit, 1)
	s := span{query, throughSeq, service.PageBytes}
	entries, more, err := h.measure(ctx, sessionKey, s)
	if !query.Texts || len(entries) == 0 {
		return entries, more, err
	}
	query.Limit = len(entries)
	if entries, err = h.store.List(ctx, sessionKey, query); err != nil {
		return nil, false, err
	}
	entries, grown := s.cut(entries) // Turns may have ended, and grown, between the two reads.
	return entries, more || grown, nil
}

// eraseSome removes a batch of the entries up to a seq, and reports whether none is left.
func (h *handler) eraseSome(ctx context.Context, sessionKey string, throughSeq int64) (done bool, err error) {
	entries, more, err := h.measure(ctx, sessionKey, span{store.Query{Limit: eraseBatch, Texts: true}, throughSeq, eraseBytes})
	if len(entries) > 0 {
		_, err = h.store.Erase(ctx, sessionKey, entries[len(entries)-1].Seq, eraseBatch)
	}
	return !more && err == nil, err
}
